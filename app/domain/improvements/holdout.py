"""Runs the holdout, and counts its uses, so that neither drift nor a second Go gives a win."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any, Protocol
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.locks import hold
from app.core.text import digest
from app.domain.datasets import Case, near_duplicates, searched_inputs
from app.domain.execution import NOT_RUN, Ending, Rollout
from app.domain.improvements.models import HoldoutUse
from app.domain.search import Objective
from app.domain.tasks import BudgetSpent

# A local model is several times faster while the prompt stays the same. Ratchet sees its every
# failure, so no outage of it can pass for wrong answers of one side.
_UNITS_A_BLOCK = 50


def count_use(session: Session, agent_id: UUID, task_id: UUID, cases: Sequence[Case]) -> int:
    """Record a use and return its number. It follows the cases through all projects and agents."""
    hold(session, "holdout uses")
    earlier = session.scalars(select(HoldoutUse).order_by(HoldoutUse.position)).all()
    record = next_use(earlier, cases, searched_inputs(session))
    record.agent_id, record.task_id = agent_id, task_id
    session.add(record)
    return record.use


def next_use(
    earlier: Sequence[HoldoutUse], cases: Sequence[Case], inputs: Mapping[str, Any]
) -> HoldoutUse:
    """Return the use that follows the earlier ones, which are oldest first.

    The count starts again once half of the cases or more are fresh. The uses before such a start
    stay uncounted for as long as they cover no more than half. `inputs` has earlier cases' inputs
    by fingerprint, so that a reworded case is not taken for a fresh one.
    """
    used = {mark: inputs[mark] for each in earlier for mark in each.fingerprints if mark in inputs}
    same = _first_versions(used | {case.fingerprint: case.input for case in cases})
    # A case whose input a person has edited is still the same case.
    former = {old: same[it.fingerprint] for it in cases for old in it.former_fingerprints or ()}
    same |= former | {case.fingerprint: same[case.fingerprint] for case in cases}
    current = {same[case.fingerprint] for case in cases}
    seen, count = set[str](), 0
    for each in earlier:
        if shared := current.intersection(same.get(mark) for mark in each.fingerprints):
            starts_again = each.use == 1 and len(seen) <= len(current) / 2
            count = 1 if starts_again else count + 1
            seen |= shared
    use = count + 1 if len(seen) > len(current) / 2 else 1
    return HoldoutUse(use=use, fingerprints=sorted({case.fingerprint for case in cases}))


def _first_versions(inputs: Mapping[str, Any]) -> dict[str, str]:
    """Map each fingerprint to that of the first of its near-duplicates."""
    marks = list(inputs)
    first = dict(zip(marks, marks, strict=True))
    for group in near_duplicates(list(inputs.values())):
        first.update((marks[position], marks[group[0]]) for position in group)
    return first


class HoldoutRunner(Protocol):
    """What runs revisions of an agent on the holdout."""

    @property
    def has_only_a_local_model(self) -> bool:
        """Whether the agent reaches nothing but a model that Ratchet serves."""

    def run_all(
        self, jobs: Sequence[tuple[str, Case]], stage: str, second_try: bool = False
    ) -> Iterator[Rollout]:
        """Yield a scored rollout for each revision and case, in order."""

    def result(self, revision: str, case: Case, second_try: bool = False) -> Rollout:
        """Return one scored rollout."""


def shuffled_units(cases: Sequence[Case], seed: str) -> list[list[Case]]:
    """Return the cases by unit, in a random order, so that the first ones are a fair sample."""
    units = [list(unit) for _, unit in groupby(cases, lambda case: case.unit)]
    random.Random(seed).shuffle(units)
    return units


def run_sides(
    evaluation: HoldoutRunner,
    objective: Objective,
    revisions: Sequence[str],
    cases: Sequence[Case],
    use: int,
) -> list[list[Rollout]]:
    """Return each revision's rollouts, the baseline's first. The sides run in random order.

    Unscored cases get a second try, as far as the budget pays for it.
    """
    table = [[NOT_RUN] * len(cases) for _ in revisions]
    # Each unit's order is drawn afresh. Under no true change that draw alone decides whom an
    # outage or a drift favours, which is what the test assumes.
    block = _UNITS_A_BLOCK if evaluation.has_only_a_local_model and not objective.goal.drifts else 1
    order = _order(cases, len(revisions), block, digest([*revisions, use, cases[0].unit]))
    with suppress(BudgetSpent):
        for stage, second_try in (("Holdout", False), ("Holdout: unscored cases", True)):
            if order := [(side, index) for side, index in order if table[side][index].is_missing]:
                jobs = [(revisions[side], cases[index]) for side, index in order]
                results = evaluation.run_all(jobs, stage, second_try)
                for result, (side, index) in zip(results, order, strict=True):
                    table[side][index] = result
    return table


def _order(cases: Sequence[Case], sides: int, block: int, seed: str) -> list[tuple[int, int]]:
    units = [list(unit) for _, unit in groupby(range(len(cases)), lambda index: cases[index].unit)]
    generator = random.Random(seed)
    return [
        (side, index)
        for start in range(0, len(units), block)
        for side in generator.sample(range(sides), sides)
        for unit in units[start : start + block]
        for index in unit
    ]


def confirm_baseline_faults(
    evaluation: HoldoutRunner, revision: str, cases: Sequence[Case], table: list[list[Rollout]]
) -> None:
    """Run the baseline again where it crashed and a finalist did better, and correct the table.

    A crash that does not come back was an outage, and must give no win to a finalist.
    """
    baseline = table[0]
    doubtful = [
        index
        for index, (own, *rivals) in enumerate(zip(*table, strict=True))
        if own.score is not None
        and own.ending is not Ending.ANSWERED
        and any((rival.score or 0) > own.score for rival in rivals)
    ]
    came_back: list[bool] = []
    for index in doubtful:
        try:
            baseline[index] = again = evaluation.result(revision, cases[index], second_try=True)
        except BudgetSpent:
            # A fault that could not be checked stands only if all that were checked came back.
            if not (came_back and all(came_back)):
                baseline[index] = replace(baseline[index], score=None)
        else:
            came_back.append(again.ending not in (Ending.ANSWERED, Ending.RETRYABLE))
