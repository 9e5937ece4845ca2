"""Splits by hash, so that duplicates stay together and a case never changes sides."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from app.core.text import digest, normalise
from app.domain.evaluation.models import Split


def fingerprint(case_input: Any) -> str:
    return digest(_normalised(case_input))


def units(fingerprints: list[str], groups: list[str | None]) -> list[str]:
    """Each case's group, or else its input. Groups that share an input become one unit."""
    leaders: dict[str, str] = {}

    def leader(unit: str) -> str:
        while (above := leaders.get(unit, unit)) != unit:
            leaders[unit] = unit = leaders.get(above, above)
        return unit

    group_of: dict[str, str] = {}
    for case, group in zip(fingerprints, groups, strict=True):
        if group is not None:
            unit = digest(["group", normalise(group)])
            first, second = sorted([leader(group_of.setdefault(case, unit)), leader(unit)])
            leaders[second] = first
    return [leader(group_of[case]) if case in group_of else case for case in fingerprints]


def split_of(unit: str) -> Split:
    place = int(unit[-8:], 16) / 16**8
    return Split.TRAIN if place < 0.3 else Split.VALIDATION if place < 0.6 else Split.HOLDOUT


def splits(
    fingerprints: list[str], case_units: list[str], searched: Mapping[str, Split]
) -> list[Split]:
    """`searched` has the side of each case in earlier searches, which a regrouping must respect.

    A unit that joins cases from several sides goes to the most exposed of them, so nothing that a
    search has seen can enter the holdout.
    """
    sides = defaultdict(list)
    for case, unit in zip(fingerprints, case_units, strict=True):
        if case in searched:
            sides[unit].append(searched[case])
    chosen = {unit: most_exposed(known) for unit, known in sides.items()}
    return [chosen.get(unit) or split_of(unit) for unit in case_units]


def most_exposed(sides: Iterable[Split]) -> Split:
    return min(sides, key=list(Split).index)


def _normalised(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _normalised(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_normalised(item) for item in value]
    return normalise(value if isinstance(value, str) else json.dumps(value))
