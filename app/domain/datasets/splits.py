"""Splits by hash, so that duplicates stay together and a case never changes sides."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

from app.core.text import as_text, digest, normalise
from app.domain.datasets.models import Split
from app.domain.datasets.near_duplicates import connected, near_duplicates

_BY_EXPOSURE = list(Split)


class Groupable(Protocol):
    @property
    def input(self) -> Any: ...

    @property
    def expected(self) -> Any: ...

    @property
    def group(self) -> str | None: ...


def fingerprint(case_input: Any) -> str:
    return digest(_normalised(case_input))


def units(cases: Sequence[Groupable], fingerprints: Sequence[str]) -> list[str]:
    """Return each case's unit. Duplicates, near-duplicates and the cases of a group share one.

    A unit is named by its group, or else by the fingerprint of its shortest input.
    """
    inputs, answers = [case.input for case in cases], [case.expected for case in cases]
    links = [[fingerprints[at] for at in group] for group in near_duplicates(inputs, answers)]
    lengths = {}
    for case, mark in zip(cases, fingerprints, strict=True):
        lengths[mark] = len(normalise(as_text(case.input)))
        if case.group is not None:
            links.append([mark, digest(["group", normalise(case.group)])])
    names: dict[str, str] = {}
    for unit in connected(links):
        names.update(dict.fromkeys(unit, min(unit, key=lambda it: (lengths.get(it, -1), it))))
    return [names.get(mark, mark) for mark in fingerprints]


def earlier_versions(
    inputs: Mapping[str, Any], earlier: Mapping[str, Any]
) -> dict[str, Collection[str]]:
    """Match inputs with earlier ones, all by fingerprint: with themselves, or else reworded.

    Answers are left out of it, since a case with a corrected label is not a new one.
    """
    found: dict[str, Collection[str]] = {mark: [mark] for mark in inputs if mark in earlier}
    if earlier and (new := [mark for mark in inputs if mark not in earlier]):
        marks = [*new, *earlier]
        for group in near_duplicates([*(inputs[mark] for mark in new), *earlier.values()]):
            if known := [marks[position] for position in group if position >= len(new)]:
                found.update((marks[position], known) for position in group if position < len(new))
    return found


def split_of(unit: str) -> Split:
    place = int(unit[-8:], 16) / 16**8
    return Split.TRAIN if place < 0.3 else Split.VALIDATION if place < 0.6 else Split.HOLDOUT


def splits(case_units: Sequence[str], earlier: Sequence[Split | None]) -> list[Split]:
    """Return each case's split, given the one that it had before, if any.

    A unit that joins cases from several splits goes to the most exposed of them, so no case that
    anyone may have seen can enter the holdout.
    """
    sides = defaultdict(list)
    for unit, side in zip(case_units, earlier, strict=True):
        if side:
            sides[unit].append(side)
    chosen = {unit: most_exposed(known) for unit, known in sides.items()}
    return [chosen.get(unit) or split_of(unit) for unit in case_units]


def most_exposed(sides: Iterable[Split]) -> Split:
    return min(sides, key=_BY_EXPOSURE.index)


def _normalised(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _normalised(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_normalised(item) for item in value]
    return normalise(value if isinstance(value, str) else json.dumps(value))
