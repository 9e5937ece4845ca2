"""Tells which stored agent a detected one is, although its code has moved or changed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from app.core.text import digest
from app.scanner.found import FoundAgent


@dataclass(frozen=True)
class Marks:
    name: str
    path: str
    anchor: str
    # A digest of its prompts' text.
    wording: str | None

    @classmethod
    def of(cls, agent: FoundAgent) -> "Marks":
        texts = [site.text for site in agent.prompts if site.text]
        return cls(agent.name, agent.path, agent.anchor, digest(texts) if texts else None)


# From the surest down. Only the first two may pair several alike, in their order.
_TESTS: Sequence[tuple[Callable[[Marks], Hashable], bool]] = (
    (lambda marks: marks, True),
    (lambda marks: (marks.path, marks.name, marks.anchor), True),
    (lambda marks: (marks.path, marks.name), False),
    (lambda marks: marks.wording and (marks.path, marks.wording), False),
    (lambda marks: marks.wording and (marks.name, marks.wording), False),
    (lambda marks: marks.anchor and (marks.path, marks.anchor), False),
    (lambda marks: marks.name, False),
    (lambda marks: marks.wording, False),
)


def match(found: Sequence[Marks], stored: Sequence[Marks]) -> dict[int, int]:
    """From indexes in `found` to those in `stored`."""
    pairs: dict[int, int] = {}
    for test, allows_several in _TESTS:
        alike: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (all_marks, taken) in enumerate(
            [(found, set(pairs)), (stored, set(pairs.values()))]
        ):
            for index, marks in enumerate(all_marks):
                if index not in taken and (key := test(marks)):
                    alike[key][side].append(index)
        for new, old in alike.values():
            if allows_several or len(new) == len(old) == 1:
                pairs.update(zip(new, old, strict=False))
    return pairs
