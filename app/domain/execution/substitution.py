"""Puts a changed prompt in the place of the committed one, in a recorded request.

The values that filled the prompt's variables are read from the request. Where they could be read
in two ways, the prompt counts as not found.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import regex

from app.conversations import ChatMessage, Role, ToolDefinition, object_at, string
from app.domain.datasets import RecordedRequests, RequestSetup
from app.domain.secrets import Masker
from app.slots import Prompt, SlotRole, Template, instruction

# A shorter prompt could stand in a longer message by chance.
_SHORTEST_PART = 12
_Span = tuple[int, int]


@dataclass(frozen=True)
class _Filled:
    """Where a prompt stands in a text, and each variable with its value there."""

    start: int
    end: int
    values: list[tuple[str, str]]


@dataclass(frozen=True)
class Substitution:
    """One slot's text before and after a change."""

    address: str
    template: Template
    old: str
    new: str
    role: SlotRole

    def applied(self, text: str) -> str | None:
        """Return the text with the new prompt for the old, or None if it lacks the old."""
        found = next(filter(None, (self._find(text, *form) for form in self._forms)), None)
        if found is None or self.old == self.new:
            return text if found else None
        literals, names = _split(self.new, self.template)
        left, parts = list(found.values), [literals[0]]
        for name, literal in zip(names, literals[1:], strict=True):
            # A positional variable takes the next value each time, and a named one the same.
            fitting = [each for each in left if each[0] == name]
            if not fitting:
                return None
            if len(fitting) > 1:
                left.remove(fitting[0])
            parts += [fitting[0][1], literal]
        return text[: found.start] + "".join(parts) + text[found.end :]

    @cached_property
    def _forms(self) -> list[tuple[list[str], list[str]]]:
        """The old prompt's literals and variables: as they are, and as a case's mask left them."""
        literals, names = _split(self.old, self.template)
        masked = list(map(Masker(), literals))
        return [(literals, names), *([(masked, names)] if masked != literals else [])]

    def _find(self, text: str, literals: list[str], names: list[str]) -> _Filled | None:
        size = len("".join(literals).strip())
        if not size or not all(literals[1:-1]):
            return None
        may_be_part = size >= _SHORTEST_PART or self.role.is_description
        for is_whole in (True, False) if may_be_part else (True,):
            patterns = _patterns(literals, is_whole)
            if spans := _placed(patterns, text, backwards=False):
                if names and spans != _placed(patterns, text, backwards=True):
                    return None
                values = [text[spans[at][1] : spans[at + 1][0]] for at in range(len(names))]
                return _Filled(spans[0][0], spans[-1][1], list(zip(names, values, strict=True)))
        return None


def substitutions(
    address: str, template: Template, old: Prompt, new: Prompt, role: SlotRole
) -> list[Substitution]:
    """Return a slot's substitutions. A chat prompt has one for each of its messages."""
    pairs = [(instruction(old), instruction(new))]
    if not isinstance(old, str) and not isinstance(new, str) and len(old) == len(new):
        pairs = [(was.content, now.content) for was, now in zip(old, new, strict=True)]
    return [Substitution(address, template, was, now, role) for was, now in pairs]


def substituted(
    requests: RecordedRequests, changes: Sequence[Substitution]
) -> tuple[RecordedRequests, set[str]]:
    """Return the requests with the changes in them, and the addresses of the slots found there."""
    found: set[str] = set()

    def changed(text: str, tool: str | None = None, parameter: str | None = None) -> str:
        for change in changes:
            role = change.role
            place = (role.tool, role.parameter) if role.is_description else (None, None)
            if place == (tool, parameter) and (new := change.applied(text)) is not None:
                found.add(change.address)
                text = new
        return text

    def changed_tool(tool: ToolDefinition) -> ToolDefinition:
        parameters = tool.parameters
        if properties := object_at(parameters, "properties"):
            described = {
                name: {**each, "description": changed(text, tool.name, name)}
                for name, each in properties.items()
                if (text := string(object_at(each).get("description")))
            }
            parameters = {**parameters, "properties": {**properties, **described}}
        return ToolDefinition(tool.name, changed(tool.description, tool.name), parameters)

    def changed_message(message: ChatMessage) -> ChatMessage:
        is_result = message.role is Role.TOOL
        return message if is_result else replace(message, text=changed(message.text))

    setups = tuple(
        RequestSetup(tuple(map(changed, each.instructions)), tuple(map(changed_tool, each.tools)))
        for each in requests.setups
    )
    turns = tuple(
        replace(turn, messages=tuple(map(changed_message, turn.messages)))
        for turn in requests.turns
    )
    return replace(requests, setups=setups, turns=turns), found


def _split(text: str, template: Template) -> tuple[list[str], list[str]]:
    """Return the text around the variables, as a model gets it, and the variables between."""
    literals, names = [""], []
    for piece, name in _pieces(text.strip(), template):
        if name:
            literals.append("")
            names.append(name)
        else:
            literals[-1] += piece
    return literals, names


def _pieces(text: str, template: Template) -> Iterator[tuple[str, str | None]]:
    # Line by line as well, since the whole text names each variable in one spelling only.
    variables = {name for part in (text, *text.splitlines()) for name in template.variables(part)}
    doubled: Mapping[str, str] = {each * 2: each for each in template.doubled}
    marks = sorted([*variables, *doubled], key=len, reverse=True)
    pieces = regex.split(f"({'|'.join(map(regex.escape, marks))})", text) if marks else [text]
    for piece in pieces:
        yield doubled.get(piece, piece), "".join(piece.split()) if piece in variables else None


def _patterns(literals: Sequence[str], is_whole: bool) -> list[str]:
    """Return a pattern for each literal, which allows other spacing, as after a dedent."""
    patterns = []
    for literal in literals:
        words = r"\s+".join(map(regex.escape, literal.split()))
        before = r"\s*(?<=\s)" if literal[:1].isspace() else ""
        after = r"(?=\s)\s*" if literal[-1:].isspace() else ""
        patterns.append(before + words + after if words else r"\s+" if literal else "")
    # A variable at either end takes all the text up to that end.
    if is_whole or not literals[0]:
        patterns[0] = rf"(?<=\A\s*){patterns[0]}" if literals[0] else r"\A"
    if is_whole or not literals[-1]:
        patterns[-1] = rf"{patterns[-1]}(?=\s*\Z)" if literals[-1] else r"\Z"
    return patterns


def _placed(patterns: Sequence[str], text: str, backwards: bool) -> list[_Span] | None:
    """Return where the patterns match in order, each as early or as late as it can."""
    spans: list[_Span] = []
    for pattern in reversed(patterns) if backwards else patterns:
        edge = spans[-1][0 if backwards else 1] if spans else len(text) if backwards else 0
        matches = regex.finditer(f"(?r){pattern}" if backwards else pattern, text)
        fits = (
            each for each in matches if (each.end() <= edge if backwards else each.start() >= edge)
        )
        if (match := next(fits, None)) is None:
            return None
        spans.append(match.span())
    return spans[::-1] if backwards else spans
