"""Counts the uses of a holdout, so that pressing Go again cannot buy a win."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.locks import hold
from app.domain.datasets import Case, near_duplicates, searched_inputs
from app.domain.improvements.models import HoldoutUse


def count_use(session: Session, agent_id: UUID, task_id: UUID, cases: Sequence[Case]) -> int:
    """Record a use and return its number. It follows the cases through all projects and agents."""
    hold(session, "holdout uses")
    earlier = session.scalars(select(HoldoutUse).order_by(HoldoutUse.position)).all()
    look = next_use(earlier, cases, searched_inputs(session))
    look.agent_id, look.task_id = agent_id, task_id
    session.add(look)
    return look.use


def next_use(
    earlier: Sequence[HoldoutUse], cases: Sequence[Case], inputs: Mapping[str, Any]
) -> HoldoutUse:
    """Return the use that follows the earlier ones, which are oldest first.

    The count starts again once half of the cases or more are fresh. The uses before such a start
    stay uncounted for as long as they cover no more than half. `inputs` has earlier cases' inputs
    by fingerprint, so that a reworded case is not taken for a fresh one.
    """
    used = {mark: inputs[mark] for look in earlier for mark in look.fingerprints if mark in inputs}
    same = _first_versions(used | {case.fingerprint: case.input for case in cases})
    current = {same[case.fingerprint] for case in cases}
    seen, looks = set[str](), 0
    for look in earlier:
        if shared := current.intersection(same.get(mark) for mark in look.fingerprints):
            starts_again = look.use == 1 and len(seen) <= len(current) / 2
            looks = 1 if starts_again else looks + 1
            seen |= shared
    use = looks + 1 if len(seen) > len(current) / 2 else 1
    return HoldoutUse(use=use, fingerprints=sorted({case.fingerprint for case in cases}))


def _first_versions(inputs: Mapping[str, Any]) -> dict[str, str]:
    """Map each fingerprint to that of the first of its near-duplicates."""
    marks = list(inputs)
    first = dict(zip(marks, marks, strict=True))
    for group in near_duplicates(list(inputs.values())):
        first.update((marks[position], marks[group[0]]) for position in group)
    return first
