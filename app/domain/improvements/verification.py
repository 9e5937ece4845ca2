"""Verifies finalists on the holdout, and makes their improvement records."""

from collections.abc import Sequence
from dataclasses import asdict
from uuid import UUID, uuid4

from app.domain.evaluation.models import Case
from app.domain.execution.rollouts import Rollout
from app.domain.improvements.holdout_runs import HoldoutRunner, run_sides
from app.domain.improvements.models import Improvement
from app.domain.improvements.trade_off import trade_off
from app.domain.improvements.verdict import judge
from app.domain.search.means import LEAST_COVERAGE, means
from app.domain.search.models import Attempt
from app.domain.search.objective import Objective, Pair


def verify(
    bench: HoldoutRunner,
    objective: Objective,
    agent_id: UUID,
    finalists: Sequence[Attempt],
    cases: Sequence[Case],
    use: int,
) -> list[Improvement]:
    """`cases` have those of a unit together. `use` says which look at this holdout it is."""
    revisions = [finalists[0].base_revision, *(str(each.revision) for each in finalists)]
    results = run_sides(bench, objective, revisions, cases, use)
    baseline, *rivals = measured = [list(map(objective.read, cases, side)) for side in results]
    verdicts = judge(objective, [case.unit for case in cases], baseline, rivals, use)
    ids = [uuid4() for _ in finalists]
    names = ["Baseline", *(f"Attempt {finalist.number}" for finalist in finalists)]
    sides = trade_off(dict(zip(names, map(means, measured), strict=True)))
    sides[0].update(improvement_id=None, verified=None, won=None, lost=None)
    for side, record_id, verdict in zip(sides[1:], ids, verdicts, strict=True):
        won, lost = verdict.comparison.won, verdict.comparison.lost
        side.update(improvement_id=str(record_id), verified=verdict.verified, won=won, lost=lost)
    return [
        Improvement(
            id=ids[place],
            agent_id=agent_id,
            attempt_id=finalists[place].id,
            goal=objective.goal.name,
            verified=verdict.verified,
            reason=verdict.reason,
            holdout=asdict(verdict.comparison),
            trade_off=sides,
            compared_cases={
                str(case.id): {
                    "outcome": _outcome(objective, pair),
                    "baseline": _ids(before),
                    "candidate": _ids(after),
                }
                for case, pair, before, after in zip(
                    cases,
                    objective.pairs(baseline, rivals[place]),
                    results[0],
                    results[place + 1],
                    strict=True,
                )
            },
        )
        for place, verdict in enumerate(verdicts)
    ]


def has_had_its_chance(earlier: Improvement, objective: Objective, holdout_cases: int) -> bool:
    """Whether it failed a verification that was complete, and no harder than this one would be."""
    found = earlier.holdout or {}
    return (
        not earlier.verified
        and found["scored"] >= LEAST_COVERAGE * found["cases"]
        and (
            not found["guardrail"] or found["guardrail"]["cases"] >= LEAST_COVERAGE * found["cases"]
        )
        and found["cases"] >= holdout_cases
        and found["min_effect"] <= objective.min_effect
    )


def _outcome(objective: Objective, pair: Pair | None) -> str:
    if pair is None:
        return "unscored"
    gain = objective.gain(pair)
    return "won" if gain > 0 else "lost" if gain < 0 else "tied"


def _ids(rollout: Rollout) -> list[str]:
    return [str(run.id) for run in rollout.runs if run.id]
