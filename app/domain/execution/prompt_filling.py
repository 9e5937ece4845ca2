"""Turns prompt slots and a case's input into the messages of a prompt-only call."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from app.conversations import JsonObject, object_at, text_of
from app.core.errors import InvalidInput
from app.core.text import as_text
from app.integrations.brains import Message
from app.slots import Prompt, Template, full_text, is_chat

_NAME = re.compile(r"(?:\$?\{+-?\s*|\$|%\()([^\W\d][\w.]*)\s*(?:![rsa])?(?:-?\}+|\)[sdrf])?")
_POSITIONAL = ("{}", "{0}", "%s", "%d")
# As the value of a variable in `prompt_values`, it stands for the case's input.
THE_INPUT = "{input}"
_NAMED_LIKE_INPUT = re.compile(
    r"((user|customer|human|input|raw)_?)?(input|text|q|query|question|message|msg|request"
    r"|prompt|ticket|review|utterance|sentence|problem)(_?(text|body))?",
    re.IGNORECASE,
)

_Prompts = Sequence[tuple[Prompt, Template]]
_DATA_URL = re.compile(r"data:image/[\w.+-]+;base64,")
_TEXT_PARTS = ("text", "input_text", "output_text")
# The types of OpenAI's and Anthropic's parts, each with the keys that may hold its data.
_ATTACHED_PARTS = {
    "image_url": ("image_url",),
    "input_image": ("image_url", "file_id"),
    "image": ("source",),
    "input_audio": ("input_audio",),
    "file": ("file",),
    "input_file": ("file_data", "file_id", "file_url"),
    "document": ("source",),
}
_PLACEHOLDER = "(attached)"


def messages_for(
    prompts: _Prompts, case_input: Any, stated: Mapping[str, str] | None = None
) -> list[Message]:
    """Fill the prompts' variables. What no variable takes follows as the user's message.

    `stated` is `prompt_values` of ratchet.toml.
    """
    text_input, attached = split_attachments(case_input)
    values, rest, missing = _values(prompts, text_input, stated or {})
    if missing:
        raise InvalidInput(
            f"its prompt needs {', '.join(name or '{}' for name in missing)}, which the case's "
            "input does not have. Make the input an object with a key for each variable, or give "
            "their text under `prompt_values` in ratchet.toml"
        )
    messages: list[Message] = []
    for prompt, template in prompts:
        turns = (
            [("system", prompt)]
            if isinstance(prompt, str)
            else [(m.role, m.content) for m in prompt]
        )
        messages += [
            {"role": role, "content": _filled(text, template, values)} for role, text in turns
        ]
    if is_chat(rest):
        return [*messages, *(Message(role=m["role"], content=m["content"]) for m in case_input)]
    if rest is not None:
        messages.append({"role": "user", "content": as_text(rest)})
    elif not any(message["role"] == "user" for message in messages):
        messages[-1]["role"] = "user"
    if attached:
        last = next(message for message in reversed(messages) if message["role"] == "user")
        texts = [{"type": "text", "text": last["content"]}] if last["content"] else []
        last["content"] = [*texts, *attached]
    return messages


def conversation_messages(
    prompts: _Prompts, history: Sequence[JsonObject], message: Any, stated: Mapping[str, str]
) -> list[Message]:
    """Return the request for a turn. The first turn fills the prompts, and the others follow."""
    said = [Message(role=each["role"], content=each["content"]) for each in history]
    first = next((at for at, each in enumerate(said) if each["role"] == "user"), len(said))
    opening = said[first]["content"] if said[first:] else message
    with suppress(ValueError, TypeError):
        # The history holds an object as its JSON.
        opening = object_at(json.loads(opening)) or opening
    *start, question = messages_for(prompts, opening, stated)
    later = [*said[first + 1 :], *messages_for([], message)] if said[first:] else []
    return [*start, *said[:first], question, *later]


def _name_of(variable: str) -> str:
    if variable in _POSITIONAL:
        return ""
    if named := _NAME.fullmatch(variable):
        return named[1]
    raise InvalidInput(f"its prompt holds {variable}, which only the application can fill")


def unfilled_variables(prompts: _Prompts, case_input: Any, stated: Mapping[str, str]) -> list[str]:
    """Return the prompts' variables that neither the input nor `prompt_values` fills."""
    return _values(prompts, case_input, stated)[2]


def _values(
    prompts: _Prompts, case_input: Any, stated: Mapping[str, str]
) -> tuple[dict[str, Any], Any, list[str]]:
    """Return each variable's value, what is left of the input, and the variables without one."""
    written = [each for prompt, form in prompts for each in form.variables(full_text(prompt))]
    names = list(dict.fromkeys(map(_name_of, written)))
    fields = case_input if isinstance(case_input, dict) else {}
    # A case's `question` also fills {self.question}.
    keys = {name: name if name in fields else name.rpartition(".")[2] for name in names}
    values = {name: fields[key] for name, key in keys.items() if key in fields}
    rest = case_input
    if values:
        rest = {key: value for key, value in fields.items() if key not in keys.values()} or None
    unknown = [name for name in names if name not in values and name not in stated]
    takers = [name for name in names if name not in values and stated.get(name) == THE_INPUT]
    if not values and not takers:
        plain = [name for name in unknown if _is_plainly_the_input(name, names, prompts)]
        takers = plain if len(plain) == 1 else []
    fixed = {name: stated[name] for name in names if name in stated}
    values = fixed | values | dict.fromkeys(takers, case_input)
    return values, None if takers else rest, [name for name in unknown if name not in takers]


def _is_plainly_the_input(name: str, names: list[str], prompts: _Prompts) -> bool:
    """Return whether a variable takes the input: by name, or as a whole user's message."""
    if _NAMED_LIKE_INPUT.fullmatch(name.rpartition(".")[2]) or names == [""]:
        return True
    return any(
        turn.role == "user" and _name_of(variable) == name and variable == turn.content.strip()
        for prompt, template in prompts
        if not isinstance(prompt, str)
        for turn in prompt
        for variable in template.variables(turn.content)
    )


def _filled(text: str, template: Template, values: dict[str, Any]) -> str:
    """Return the text with its variables filled in one pass, so that a case's braces stay text."""
    meanings = {each * 2: each for each in template.doubled}
    # Line by line as well, since the whole text names each variable in one spelling only.
    for part in (text, *text.splitlines()):
        for variable in template.variables(part):
            if (name := _name_of(variable)) in values:
                meanings[variable] = as_text(values[name])
    if not meanings:
        return text
    pattern = "|".join(map(re.escape, sorted(meanings, key=len, reverse=True)))
    return re.sub(pattern, lambda found: meanings[found[0]], text)


def _is_attachment(value: Any) -> bool:
    """Return whether a value is a message's part that holds an image, audio or a file."""
    part = object_at(value)
    keys = _ATTACHED_PARTS.get(str(part.get("type")), ())
    # Other data may have a `type` of "image" and a `source` too, but not Anthropic's object.
    return any(part.get(key) and (key != "source" or object_at(part, key)) for key in keys)


def split_attachments(value: Any) -> tuple[Any, list[JsonObject]]:
    """Return the input with each list of parts as its text, and the parts that are not text."""
    if _is_attachment(value):
        return _PLACEHOLDER, [value]
    if isinstance(value, str) and _DATA_URL.match(value):
        return _PLACEHOLDER, [{"type": "image_url", "image_url": {"url": value}}]
    if (
        isinstance(value, list)
        and value
        and all(_is_attachment(it) or _is_text(it) for it in value)
    ):
        return text_of(list(filter(_is_text, value))), list(filter(_is_attachment, value))
    if not isinstance(value, dict | list):
        return value, []
    split = list(map(split_attachments, value.values() if isinstance(value, dict) else value))
    rest, attached = [each for each, _ in split], [part for _, parts in split for part in parts]
    return dict(zip(value, rest, strict=True)) if isinstance(value, dict) else rest, attached


def _is_text(value: Any) -> bool:
    part = object_at(value)
    return part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str)
