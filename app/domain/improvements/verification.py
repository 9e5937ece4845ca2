"""Runs the baseline and the finalists on the holdout, and writes the improvement records."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from uuid import UUID

from app.domain.evaluation.bench import Bench
from app.domain.evaluation.models import Case
from app.domain.evaluation.results import NOT_RUN, Result
from app.domain.improvements.models import Improvement
from app.domain.improvements.verdict import judge
from app.domain.search.models import Attempt
from app.domain.tasks.budget import BudgetSpent
from app.integrations.runners.command import Ending


@dataclass(frozen=True)
class Standard:
    """What a finalist is held to."""

    goal: str
    min_effect: float
    holdout_use: int


def verify(
    bench: Bench,
    agent_id: UUID,
    finalists: Sequence[Attempt],
    cases: Sequence[Case],
    standard: Standard,
) -> list[Improvement]:
    sides = {"Holdout: baseline": bench.source.base.revision}
    for finalist in finalists:
        sides[f"Holdout: attempt {finalist.number}"] = bench.source.commit_patch(
            finalist.patch or b""
        )
    results = _run_sides(bench, sides, cases)
    baseline, *candidates = ([result.score for result in side] for side in results)
    _confirm_baseline_faults(bench, cases, results, baseline)
    verdicts = judge(
        [case.unit for case in cases],
        baseline,
        candidates,
        standard.holdout_use,
        standard.min_effect,
    )
    return [
        Improvement(
            agent_id=agent_id,
            attempt_id=finalist.id,
            goal=standard.goal,
            verified=verdict.verified,
            reason=verdict.reason,
            holdout=asdict(verdict.comparison),
            case_scores={
                str(case.id): pair for case, *pair in zip(cases, baseline, scores, strict=True)
            },
        )
        for finalist, scores, verdict in zip(finalists, candidates, verdicts, strict=True)
    ]


def _run_sides(bench: Bench, sides: dict[str, str], cases: Sequence[Case]) -> list[list[Result]]:
    """Unscored cases get a second try at the end. What the budget cannot pay for stays unscored."""
    table = [[NOT_RUN] * len(cases) for _ in sides]
    with suppress(BudgetSpent):
        for second_try in (False, True):
            for (stage, revision), side in zip(sides.items(), table, strict=True):
                if missing := [index for index, result in enumerate(side) if result.score is None]:
                    results = bench.results(
                        revision, [cases[index] for index in missing], stage, second_try
                    )
                    for result, index in zip(results, missing, strict=True):
                        side[index] = result
    return table


def _confirm_baseline_faults(
    bench: Bench, cases: Sequence[Case], results: list[list[Result]], baseline: list[float | None]
) -> None:
    """Asks again where the baseline crashed and a finalist scored, and corrects `baseline`.

    The sides run one after another, so an outage that crashes the agent for a minute would
    otherwise hand a run of wins to a finalist that changes nothing.
    """
    doubtful = [
        index
        for index, (own, *rivals) in enumerate(zip(*results, strict=True))
        if own.score == 0
        and own.ending is not Ending.ANSWERED
        and any(rival.score for rival in rivals)
    ]
    came_back: list[bool] = []
    for index in doubtful:
        try:
            again = bench.result(bench.source.base.revision, cases[index], second_try=True)
        except BudgetSpent:
            # A fault that could not be checked stands only if all that were checked came back.
            baseline[index] = 0.0 if came_back and all(came_back) else None
        else:
            came_back.append(again.ending not in (Ending.ANSWERED, Ending.RETRYABLE))
            baseline[index] = again.score
