"""Runs the baseline and the finalists on the holdout, in turns, so that drift favours none."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Protocol

from app.core.text import digest
from app.domain.datasets import Case
from app.domain.execution import NOT_RUN, Ending, Rollout
from app.domain.search import Objective
from app.domain.tasks import BudgetSpent

# A local model is several times faster while the prompt stays the same. Ratchet sees its every
# failure, so no outage of it can pass for wrong answers of one side.
_UNITS_A_BLOCK = 50


class HoldoutRunner(Protocol):
    @property
    def has_only_a_local_model(self) -> bool: ...

    def run_all(
        self, jobs: Sequence[tuple[str, Case]], stage: str, second_try: bool = False
    ) -> Iterator[Rollout]: ...

    def result(self, revision: str, case: Case, second_try: bool = False) -> Rollout: ...


def run_sides(
    evaluation: HoldoutRunner,
    objective: Objective,
    revisions: Sequence[str],
    cases: Sequence[Case],
    use: int,
) -> list[list[Rollout]]:
    """The baseline is first. Unscored cases get a second try, as far as the budget pays for it."""
    table = [[NOT_RUN] * len(cases) for _ in revisions]
    # Each unit's order is drawn afresh. Under no true change that draw alone decides whom an
    # outage or a drift favours, which is what the test assumes.
    block = _UNITS_A_BLOCK if evaluation.has_only_a_local_model and not objective.goal.drifts else 1
    order = _order(cases, len(revisions), block, digest([*revisions, use]))
    with suppress(BudgetSpent):
        for stage, second_try in (("Holdout", False), ("Holdout: unscored cases", True)):
            if order := [(side, index) for side, index in order if table[side][index].is_missing]:
                jobs = [(revisions[side], cases[index]) for side, index in order]
                results = evaluation.run_all(jobs, stage, second_try)
                for result, (side, index) in zip(results, order, strict=True):
                    table[side][index] = result
    if objective.goal.field == "score":
        _confirm_baseline_faults(evaluation, revisions[0], cases, table)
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


def _confirm_baseline_faults(
    evaluation: HoldoutRunner, revision: str, cases: Sequence[Case], table: list[list[Rollout]]
) -> None:
    """Asks again where the baseline crashed and a finalist did better, and corrects the table.

    A crash that does not come back was an outage, and must hand no win to a finalist.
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
