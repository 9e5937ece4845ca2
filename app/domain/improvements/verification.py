"""Runs the baseline and the finalists on the holdout, and writes the improvement records."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from uuid import UUID

from app.domain.evaluation.bench import Bench
from app.domain.evaluation.models import Case
from app.domain.improvements.models import Improvement
from app.domain.improvements.verdict import judge
from app.domain.search.models import Attempt
from app.domain.tasks.budget import BudgetSpent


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
    baseline, *candidates = _score_sides(bench, sides, cases)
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


def _score_sides(
    bench: Bench, sides: dict[str, str], cases: Sequence[Case]
) -> list[list[float | None]]:
    """Unscored cases get a second try at the end. What the budget cannot pay for stays unscored."""
    table: list[list[float | None]] = [[None] * len(cases) for _ in sides]
    with suppress(BudgetSpent):
        for second_try in (False, True):
            for (stage, revision), scores in zip(sides.items(), table, strict=True):
                if missing := [index for index, score in enumerate(scores) if score is None]:
                    results = bench.results(
                        revision, [cases[index] for index in missing], stage, second_try
                    )
                    for result, index in zip(results, missing, strict=True):
                        scores[index] = result.score
    return table
