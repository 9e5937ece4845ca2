"""Recognises the columns of a case file by their usual names, or as the user chose them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.core.errors import InvalidInput
from app.core.text import normalise, shorten

# The first name of each is the proper one, and wins over the others.
_USUAL = {
    "input": (
        "input", "inputs", "input text", "user input", "text", "question", "query", "prompt",
        "message", "ticket", "request", "utterance", "sentence",
    ),
    "expected": (
        "expected", "expected output", "expected answer", "label", "answer", "output", "outputs",
        "target", "reference", "ground truth", "gold", "ideal", "category", "class", "intent",
        "queue",
    ),
    "group": ("group", "group id"),
}  # fmt: skip
_HOLDS = {"input": "the agent's input", "expected": "the expected answer", "group": "the group"}
# As a choice for `expected` or `group`: no column holds it.
NO_COLUMN = "none"
# What Ratchet's exports add. The first says how a row's cells were made safe.
STORED_AS = "stored_as"
EXPORTED = (STORED_AS, "split", "source", "origin", "model_labelled", "production_answer")

HeaderTest = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class ColumnChoice:
    """Several inputs, as in "question,context", reach the agent as one object."""

    input: str | None = None
    expected: str | None = None
    group: str | None = None


class AmbiguousColumns(InvalidInput):
    def __init__(self, role: str, candidates: list[str], problem: str) -> None:
        self.role, self.candidates = role, candidates
        self.question = f"{problem} Which column holds {_HOLDS[role]}?"
        or_none = f", or say `{NO_COLUMN}`" if NO_COLUMN in candidates else ""
        super().__init__(
            f"{self.question} Name it `{role}` in the file, or choose it with `{role}_column` "
            f"(--{role}-column){or_none}."
        )


@dataclass(frozen=True)
class Columns:
    names: list[str]
    inputs: list[int]
    expected: int | None
    group: int | None

    @property
    def is_export(self) -> bool:
        return STORED_AS in self.names

    def remarks(self, file_name: str) -> list[str]:
        """An unused column may be context that the agent should have had."""
        unused = _others(self.names, [*self.inputs, self.expected, self.group])
        if not unused:
            return []
        used = [self.names[index] for index in self.inputs]
        return [
            f"The agent gets only `{'`, `'.join(used)}` from {file_name}, and not "
            f"{shorten(', '.join(unused), 160)}. For more, choose several input columns, as in "
            f'--input-column "{used[0]},{shorten(unused[0], 40)}".'
        ]


def header_tests(choice: ColumnChoice) -> list[HeaderTest]:
    """The surest first, since a title may hold one of the usual names."""

    def has(role: str) -> HeaderTest:
        chosen = getattr(choice, role)
        wanted = {*map(_plain, [chosen, *chosen.split(",")])} if chosen else {*_USUAL[role]}
        return lambda names: not wanted.isdisjoint(map(_plain, names))

    has_input, has_expected = has("input"), has("expected")
    return [lambda names: has_input(names) and has_expected(names), has_input, has_expected]


def recognise(header: Sequence[str], where: str, choice: ColumnChoice) -> Columns:
    names = [name.strip() for name in header]
    inputs, expected, group = (_chosen(names, getattr(choice, role), where) for role in _USUAL)
    taken = [*inputs, *expected, *group]
    inputs = inputs or _usual(names, "input", taken, where)
    expected = expected if choice.expected else _usual(names, "expected", taken, where)
    group = group if choice.group else _usual(names, "group", taken, where)
    if expected[1:] or group[1:] or {*inputs} & {*expected}:
        raise InvalidInput("Choose one column each for the answer and the group, beside the input.")
    others = _others(names, [*inputs, *expected, *group])
    listed = f"It has: {shorten(', '.join(filter(None, names)), 160)}."
    if not inputs:
        problem = f"{where} has no column named `input`, `text` or `question`. {listed}"
        raise AmbiguousColumns("input", others, problem) if others else InvalidInput(problem)
    if not expected and not choice.expected and others:
        problem = f"{where} has no column named `expected`, `label` or `answer`. {listed}"
        raise AmbiguousColumns("expected", [*others, NO_COLUMN], problem)
    return Columns(names, inputs, next(iter(expected), None), next(iter(group), None))


def _chosen(names: list[str], chosen: str | None, where: str) -> list[int]:
    plain = [_plain(name) for name in names]
    if not chosen or (chosen == NO_COLUMN and NO_COLUMN not in plain):
        return []
    found = []
    for name in [chosen] if chosen in names else chosen.split(","):
        matches = [index for index, each in enumerate(names) if each == name] or [
            index for index, each in enumerate(plain) if each and each == _plain(name)
        ]
        if len(matches) != 1:
            raise InvalidInput(
                f"{where} has {'several columns' if matches else 'no column'} named "
                f"`{shorten(name.strip(), 60)}`. It has: {shorten(', '.join(names), 160)}."
            )
        found += matches
    return found


def _usual(names: list[str], role: str, taken: list[int], where: str) -> list[int]:
    plain = {index: _plain(name) for index, name in enumerate(names) if index not in taken}
    usual = [index for index, name in plain.items() if name in _USUAL[role]]
    matches = [index for index in usual if plain[index].startswith(role)] or usual
    if len(matches) > 1:
        rivals = [names[index] for index in matches]
        problem = f"{where} has `{'` and `'.join(rivals)}`."
        if len(set(rivals)) < len(rivals):
            raise InvalidInput(f"{problem} Give each column a name of its own.")
        raise AmbiguousColumns(role, rivals, problem)
    return matches


def _others(names: list[str], used: list[int | None]) -> list[str]:
    ignored = ("", "id", *map(_plain, EXPORTED if STORED_AS in names else ()))
    return [
        name
        for index, name in enumerate(names)
        if index not in used and _plain(name) not in ignored
    ]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", " ", normalise(name)).strip()
