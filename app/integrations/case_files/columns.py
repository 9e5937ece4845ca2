"""Recognises the columns of a case file by their usual names, or as the user chose them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache

from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.text import normalise, shorten

ROLES = ("input", "expected", "group")
# What a case may have beside its input and answer. These are also columns of `cases`.
DETAILS = (
    "also_accepted",
    "assertions",
    "turns",
    "user",
    "expected_tools",
    "tool_results",
    "recorded_calls",
    "tools_in_order",
    "tags",
)
# A list in one of these holds accepted answers. Elsewhere a list is the answer itself.
ANSWER_LISTS = (
    "ideal", "answers", "accepted answers", "acceptable answers", "correct answers",
    "expected answers", "gold answers", "golden answers", "reference answers",
    "ideal answers", "valid answers", "ground truths",
)  # fmt: skip
ASSERTION_COLUMN = re.compile(r"__expected\d*|_expected\d*", re.IGNORECASE)
_USUAL = {
    "input": (
        "input", "inputs", "input text", "user input", "text", "question", "query", "prompt",
        "message", "ticket", "request", "utterance", "sentence",
    ),
    "expected": (
        "expected", "expected output", "expected answer", "expected response", "expected result",
        "label", "answer", "output", "outputs", "target", "reference", "ground truth", "gold",
        "category", "class", "intent", "queue", "truth", "completion", "preferred output",
        "reference answer", "reference output", "reference outputs", "correct answer",
        "gold answer", "golden answer", "ideal answer", "true label", "gold label",
        *ANSWER_LISTS,
    ),
    "group": ("group", "group id"),
}  # fmt: skip
_CHATS = ("messages", "conversations", "conversation", "contents")
# A column with one of these words may hold the answer, unless it also has one of the next.
_ANSWER_WORDS = re.compile(
    r"\b(?:expected|truths?|groundtruth|gt|gold|golden|correct|corrected|right|true|ideal|desired"
    r"|reference|targets?|labels?|answers?|solution|outputs?|response|reply|completion"
    r"|expectations?|annotation)\b"
)
_ABOUT_AN_ANSWER = re.compile(
    r"^(?:is|has|non|num|n) |\b(?:ids?|url|source|tokens?|length|count|time|ms|date|at|by|score"
    r"|confidence|type|format|start|language|tools?|contexts?|notes?|agent responses)\b"
)
_DETAILS = {
    **{name.replace("_", " "): name for name in DETAILS},
    "expected tool use": "expected_tools",
    "expected tool calls": "expected_tools",
    "ordered": "tools_in_order",
    "in order": "tools_in_order",
}
_LONGEST_NAME = 200
_PREFIXED = re.compile(r"(input|output)s?[._].+")
_HOLDS = {"input": "the agent's input", "expected": "the expected answer", "group": "the group"}
# As a choice for `expected` or `group`: no column holds it.
NO_COLUMN = "none"
# As a choice for `expected`: the chat itself holds it.
LAST_REPLY = "the last assistant message"
# What Ratchet's exports add. The first says how a row's cells were made safe.
STORED_AS = "stored_as"
EXPORTED = (STORED_AS, "split", "source", "origin", "model_labelled", "production_answer")

HeaderTest = Callable[[Sequence[str]], bool]


@dataclass(frozen=True)
class ColumnChoice:
    """The names of the columns that hold a case's parts.

    Several inputs, as in "question,context", reach the agent as one object.
    """

    input: str | None = None
    expected: str | None = None
    group: str | None = None


class AmbiguousColumns(InvalidInput):
    """A person must say which of the `candidates` holds the `role`."""

    def __init__(self, role: str, candidates: list[str], problem: str) -> None:
        self.role, self.candidates = role, candidates
        self.question = f"{problem} Which column holds {_HOLDS[role]}?"
        or_none = f", or say `{NO_COLUMN}`" if NO_COLUMN in candidates else ""
        super().__init__(
            f"{self.question} Name it `{role}` in the file, or choose it with `{role}_column` "
            f"(--{role}-column){or_none}."
        )


class Platform(Enum):
    """A service whose dataset export a file is."""

    LANGSMITH = auto()
    LANGFUSE = auto()
    BRAINTRUST = auto()


@dataclass(frozen=True)
class CaseColumns:
    """The columns that were taken, by their places among `names`."""

    names: list[str]
    inputs: list[int]
    expected: int | None
    group: int | None
    # By the names in `DETAILS`.
    details: dict[str, int]
    platform: Platform | None

    @cached_property
    def is_export(self) -> bool:
        """Whether Ratchet wrote the file."""
        return STORED_AS in self.names

    @property
    def expected_name(self) -> str:
        """The name of the answer's column, or ""."""
        return "" if self.expected is None else self.names[self.expected]

    @cached_property
    def holds_chats(self) -> bool:
        """Whether the input is a recorded chat."""
        return len(self.inputs) == 1 and plain_name(self.names[self.inputs[0]]) in _CHATS

    def taken(self) -> dict[str, list[str]]:
        """Return the names of the columns that were taken, for each of `ROLES`."""
        labels = [self.details.get(name) for name in ("assertions", "expected_tools")]
        places: list[Sequence[int | None]] = [
            self.inputs or [self.details.get("turns"), self.details.get("user")],
            [self.expected, *labels],
            [self.group],
        ]
        return {
            role: [self.names[index] for index in indexes if index is not None]
            for role, indexes in zip(ROLES, places, strict=True)
        }

    def remarks(self, file_name: str) -> list[str]:
        """Return a remark on unused columns, which may be context that the agent needs."""
        used = [*self.inputs, self.expected, self.group, *self.details.values()]
        unused = _others(self.names, used)
        if not unused or self.platform or not self.inputs:
            return []
        given = [self.names[index] for index in self.inputs]
        return [
            f"The agent gets only `{'`, `'.join(given)}` from {file_name}, and not "
            f"{shorten(', '.join(unused), 160)}. For more, "
            f"{NextStep.CHOOSE_INPUT_COLUMNS.link('choose several input columns')}, as in "
            f'"{given[0]},{shorten(unused[0], 40)}".'
        ]


def header_tests(choice: ColumnChoice) -> list[HeaderTest]:
    """Return tests for a header row, the surest first, since a title may hold a usual name."""

    def has(role: str, is_usual: HeaderTest) -> HeaderTest:
        if not (chosen := getattr(choice, role)):
            return is_usual
        wanted = {*map(plain_name, [chosen, *chosen.split(",")])}
        return lambda names: not wanted.isdisjoint(map(plain_name, names))

    has_input, has_expected = has("input", _has_input), has("expected", _has_label)
    return [lambda names: has_input(names) and has_expected(names), has_input, has_expected]


def is_input_name(name: str) -> bool:
    """Return whether a column of this name usually holds the input."""
    return plain_name(name) in _USUAL["input"]


def is_answer_name(name: str) -> bool:
    """Return whether a column of this name may hold the expected answer."""
    plain = plain_name(name)
    return plain in _USUAL["expected"] or bool(
        _ANSWER_WORDS.search(plain) and not _ABOUT_AN_ANSWER.search(plain)
    )


def recognise(header: Sequence[str], where: str, choice: ColumnChoice) -> CaseColumns:
    """Return the columns to take from a header. Raises AmbiguousColumns where that is unclear."""
    names = [name.strip() for name in header]
    inputs, expected, group = (_chosen(names, getattr(choice, role), where) for role in ROLES)
    taken = [*inputs, *expected, *group]
    details = _details(names, taken)
    taken += details.values()
    inputs = inputs or _inputs(names, taken, where)
    if inputs and STORED_AS not in names:
        details.pop("user", None)
    expected = expected if choice.expected else _expected(names, [*taken, *inputs], where)
    group = group if choice.group else _one(names, _usual(names, "group", taken), "group", where)
    if expected[1:] or group[1:] or {*inputs} & {*expected}:
        raise InvalidInput("Choose one column each for the answer and the group, beside the input.")
    others = _others(names, [*inputs, *expected, *group, *details.values()])
    listed = f"It has: {shorten(', '.join(filter(None, names)), 160)}."
    if not inputs and not details.keys() & {"turns", "user"}:
        problem = f"{where} has no column named `input`, `text` or `question`. {listed}"
        raise AmbiguousColumns("input", others, problem) if others else InvalidInput(problem)
    platform = None if choice.input else _platform(names)
    columns = CaseColumns(
        names, inputs, next(iter(expected), None), next(iter(group), None), details, platform
    )
    # These formats say by themselves where the label is, if there is one.
    if platform or columns.holds_chats or details.keys() & {"assertions", "expected_tools"}:
        others = list(filter(is_answer_name, others))
    elif "tags" in details and STORED_AS not in names:
        # Where nothing else is the answer, the tags may be.
        others.append(names[details["tags"]])
    if not expected and not choice.expected and others:
        problem = f"{where} has no column named `expected`, `label` or `answer`. {listed}"
        raise AmbiguousColumns("expected", [*others, NO_COLUMN], problem)
    return columns


def _has_input(names: Sequence[str]) -> bool:
    plain = set(map(plain_name, names))
    return (
        not plain.isdisjoint((*_USUAL["input"], *_CHATS, "turns"))
        or ("user" in plain and not plain.isdisjoint(("expected tools", "assertions")))
        or bool(_prefixed(names, "input"))
        or (len(names) > 1 and any(map(ASSERTION_COLUMN.fullmatch, map(str.strip, names))))
    )


def _has_label(names: Sequence[str]) -> bool:
    plain = set(map(plain_name, names))
    return (
        not plain.isdisjoint((*_USUAL["expected"], "assertions", "expected tools"))
        or bool(_prefixed(names, "output"))
        or any(map(ASSERTION_COLUMN.fullmatch, map(str.strip, names)))
    )


def _prefixed(names: Sequence[str], side: str) -> list[int]:
    """Return the inputs or outputs of a table whose columns are named as LangSmith's CSV does."""
    sides = [found[1] if (found := _PREFIXED.fullmatch(name.strip())) else "" for name in names]
    others = (name for name, each in zip(names, sides, strict=True) if not each)
    if not {"input", "output"} <= {*sides} or any(
        is_input_name(name) or is_answer_name(name) for name in others
    ):
        return []
    return [index for index, each in enumerate(sides) if each == side]


def _platform(names: list[str]) -> Platform | None:
    plain = set(map(plain_name, names))
    if {"inputs", "outputs"} <= plain or _prefixed(names, "input"):
        return Platform.LANGSMITH
    if "expectedOutput" in names or plain & {"source trace id", "source observation id"}:
        return Platform.LANGFUSE
    return Platform.BRAINTRUST if plain & {"xact id", "root span id"} else None


def _details(names: list[str], taken: list[int]) -> dict[str, int]:
    found = {
        _DETAILS[plain]: index
        for index, name in enumerate(names)
        if index not in taken and (plain := plain_name(name)) in _DETAILS
    }
    # Most columns named `user` hold a person's name or message, and no simulated user's goal.
    if (
        found.keys().isdisjoint(("expected_tools", "assertions", "turns"))
        and STORED_AS not in names
    ):
        found.pop("user", None)
    if "expected_tools" not in found:
        found.pop("tools_in_order", None)
    return found


def _inputs(names: list[str], taken: list[int], where: str) -> list[int]:
    if prefixed := [index for index in _prefixed(names, "input") if index not in taken]:
        return prefixed
    usual = _usual(names, "input", taken)
    proper = [index for index in usual if plain_name(names[index]).startswith("input")]
    chats = [i for i, name in enumerate(names) if i not in taken and plain_name(name) in _CHATS]
    return _one(names, proper or usual or chats, "input", where)


def _expected(names: list[str], taken: list[int], where: str) -> list[int]:
    """Return the answer's column. Only a proper name, such as `expected`, wins over a rival."""
    if prefixed := [index for index in _prefixed(names, "output") if index not in taken]:
        return _one(names, prefixed, "expected", where)
    usual = _usual(names, "expected", taken)
    proper = [index for index in usual if plain_name(names[index]).startswith("expected")]
    rivals = [i for i, name in enumerate(names) if i not in taken and is_answer_name(name)]
    return _one(names, proper or rivals, "expected", where) if usual else []


def _chosen(names: list[str], chosen: str | None, where: str) -> list[int]:
    plain = [plain_name(name) for name in names]
    if not chosen or (chosen in (NO_COLUMN, LAST_REPLY) and chosen not in plain):
        return []
    found = []
    for name in [chosen] if chosen in names else chosen.split(","):
        matches = [index for index, each in enumerate(names) if each == name] or [
            index for index, each in enumerate(plain) if each and each == plain_name(name)
        ]
        if len(matches) != 1:
            raise InvalidInput(
                f"{where} has {'several columns' if matches else 'no column'} named "
                f"`{shorten(name.strip(), 60)}`. It has: {shorten(', '.join(names), 160)}."
            )
        found += matches
    return found


def _usual(names: list[str], role: str, taken: list[int]) -> list[int]:
    return [
        i for i, name in enumerate(names) if i not in taken and plain_name(name) in _USUAL[role]
    ]


def _one(names: list[str], matches: list[int], role: str, where: str) -> list[int]:
    if len(matches) > 1:
        rivals = [names[index] for index in matches]
        problem = f"{where} has `{'` and `'.join(rivals)}`."
        if len(set(rivals)) < len(rivals):
            raise InvalidInput(f"{problem} Give each column a name of its own.")
        raise AmbiguousColumns(role, rivals, problem)
    return matches


def _others(names: list[str], used: Sequence[int | None]) -> list[str]:
    ignored = ("", "id", *map(plain_name, EXPORTED if STORED_AS in names else ()))
    return [
        name
        for index, name in enumerate(names)
        if index not in used and plain_name(name) not in ignored
    ]


@lru_cache(maxsize=1024)
def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", normalise(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))).strip()


def plain_name(name: str) -> str:
    """Return a column's name as lower-case words: `expectedOutput` gives "expected output"."""
    return _words(name[:_LONGEST_NAME])
