"""Tells which stored agent a detected one is, although its code has moved or changed."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from app.core.text import digest
from app.scanner import FoundAgent


@dataclass(frozen=True)
class Marks:
    """The features by which a later scan recognises an agent."""

    name: str
    path: str
    anchor: str
    # A digest of its prompts' text.
    wording: str | None
    # A digest of their addresses, which shift when a string is added above.
    slots: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, agent: FoundAgent) -> "Marks":
        """Return the marks of an agent that a scan found."""
        texts = [site.text for site in agent.prompts if site.text]
        slots = sorted(site.slot for site in agent.prompts)
        wording, addresses = (digest(each) if each else None for each in (texts, slots))
        return cls(agent.name, agent.path, agent.anchor, wording, addresses)


_Key = Callable[[Marks], Hashable]
_Numbered = dict[int, Marks]

# What two agents must share to be one, the surest first, and whether several agents that share it
# are paired in their order.
_KEYS: Sequence[tuple[_Key, bool]] = (
    (lambda marks: marks, True),
    (lambda marks: (marks.path, marks.name, marks.anchor), True),
    (lambda marks: (marks.path, marks.name), False),
    (lambda marks: marks.wording and (marks.path, marks.wording), False),
    (lambda marks: marks.wording and (marks.name, marks.wording), False),
    (lambda marks: marks.anchor and (marks.path, marks.anchor), False),
    (lambda marks: marks.name, False),
    (lambda marks: marks.wording, False),
    (lambda marks: marks.slots, False),
)


def match(found: Sequence[Marks], stored: Sequence[Marks], gone: Collection[int]) -> dict[int, int]:
    """Map indexes in `found` to those in `stored`. Stored agents that are `gone` match last."""
    pairs: dict[int, int] = {}
    new, old = dict(enumerate(found)), dict(enumerate(stored))
    for key_of, allows_several in _KEYS:
        for skipped in (gone, ()):
            candidates = {index: marks for index, marks in old.items() if index not in skipped}
            for alike in _grouped(new, candidates, key_of):
                for one, other in (
                    zip(*alike, strict=False) if allows_several else _told_apart(*alike)
                ):
                    pairs[one] = other
                    del new[one], old[other]
    return pairs


def _told_apart(new: _Numbered, old: _Numbered, depth: int = 0) -> Iterator[tuple[int, int]]:
    """Pair similar agents by anchor, then by the end of their path, which survives a move."""

    def step(marks: Marks) -> Hashable:
        return tuple([marks.anchor, *reversed(marks.path.split("/"))][depth : depth + 1])

    if len(new) == len(old) == 1:
        yield from zip(new, old, strict=True)
        return
    for alike in _grouped(new, old, step):
        yield from _told_apart(*alike, depth + 1)


def _grouped(new: _Numbered, old: _Numbered, key_of: _Key) -> list[tuple[_Numbered, _Numbered]]:
    alike: defaultdict[Hashable, tuple[_Numbered, _Numbered]] = defaultdict(lambda: ({}, {}))
    for side, numbered in enumerate((new, old)):
        for index, marks in numbered.items():
            if key := key_of(marks):
                alike[key][side][index] = marks
    return [group for group in alike.values() if all(group)]


def is_same_name(one: str, other: str) -> bool:
    """Return whether two names mean one agent, like `support_agent` and "Support Agent"."""
    letters = (re.sub(r"[\W_]", "", name.casefold()) for name in (one, other))
    first, second = (each.removesuffix("workflow").removesuffix("agent") for each in letters)
    return one == other or "" != first == second
