"""Turns prompt slots and a case's input into the messages of a prompt-only call."""

import re
from collections.abc import Sequence
from typing import Any

from app.core.errors import InvalidInput
from app.core.text import as_text
from app.integrations.brains.reply import Message
from app.scanner.slots.data_files import is_chat
from app.scanner.slots.prompt import Prompt, full_text
from app.scanner.slots.template import Template

_NAME = re.compile(r"(?:\$?\{+-?\s*|\$|%\()([^\W\d][\w.]*)\s*(?:![rsa])?(?:-?\}+|\)[sdrf])?")
_POSITIONAL = ("{}", "{0}", "%s", "%d")


def messages_for(prompts: Sequence[tuple[Prompt, Template]], case_input: Any) -> list[Message]:
    """An object fills variables by name, and other input fills the only variable there is.

    What no variable takes follows as the user's message.
    """
    written = [each for prompt, form in prompts for each in form.variables(full_text(prompt))]
    names = list(dict.fromkeys(map(_name_of, written)))
    values, rest = _values(names, case_input)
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
        return [*messages, *({"role": m["role"], "content": m["content"]} for m in rest)]
    if rest is not None:
        return [*messages, {"role": "user", "content": as_text(rest)}]
    if not any(message["role"] == "user" for message in messages):
        messages[-1]["role"] = "user"
    return messages


def _name_of(variable: str) -> str:
    if variable in _POSITIONAL:
        return ""
    if named := _NAME.fullmatch(variable):
        return named[1]
    raise InvalidInput(f"its prompt holds {variable}, which only the application can fill")


def _values(names: list[str], case_input: Any) -> tuple[dict[str, Any], Any]:
    """Each variable's value, and what is left of the input."""
    if not names:
        return {}, case_input
    fields = case_input if isinstance(case_input, dict) else {}
    # A case's `question` also fills {self.question}.
    keys = {name: name if name in fields else name.rpartition(".")[2] for name in names}
    missing = [name for name, key in keys.items() if key not in fields]
    if not missing:
        rest = {key: value for key, value in fields.items() if key not in keys.values()}
        return {name: fields[key] for name, key in keys.items()}, rest or None
    if len(names) == 1:
        return {names[0]: case_input}, None
    raise InvalidInput(
        f"its prompt needs {', '.join(name or '{}' for name in missing)}, which the case's input "
        "does not have. Make the input an object with a key for each variable"
    )


def _filled(text: str, template: Template, values: dict[str, Any]) -> str:
    """In one pass, so that a case's own braces stay text."""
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
