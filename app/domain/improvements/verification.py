"""Verifies finalists on the holdout, and makes their improvement records."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol
from uuid import UUID, uuid4

from app.core.errors import Unavailable
from app.domain.changes import LEAST_COVERAGE, Attempt, Pair, means
from app.domain.datasets import Case
from app.domain.execution import Rollout
from app.domain.improvements.basis import describe_side_effects
from app.domain.improvements.holdout_runs import HoldoutRunner, run_sides
from app.domain.improvements.models import Improvement
from app.domain.improvements.probes import Grader, find_exploit
from app.domain.improvements.shortcuts import find_shortcut
from app.domain.improvements.trade_off import trade_off
from app.domain.improvements.verdict import HoldoutVerdict, judge
from app.domain.search import Objective, Rollouts
from app.domain.tasks import BudgetSpent
from schemas.verdicts import ProbeResult


class VerifyingEvaluation(HoldoutRunner, Grader, Protocol):
    """What runs the holdout, and scores probes."""


def verify(
    evaluation: VerifyingEvaluation,
    objective: Objective,
    agent_id: UUID,
    finalists: Sequence[Attempt],
    cases: Sequence[Case],
    use: int,
) -> list[Improvement]:
    """`cases` have those of a unit together. `use` says which look at this holdout it is."""
    revisions = [finalists[0].base_revision, *(str(each.revision) for each in finalists)]
    results = run_sides(evaluation, objective, revisions, cases, use)
    baseline, *rivals = measured = [list(map(objective.read, cases, side)) for side in results]
    tested = judge(objective, [case.unit for case in cases], baseline, rivals, use)
    verdicts = [
        _with_side_effects(
            _probed(evaluation, objective, cases, baseline, rival, verdict),
            objective,
            baseline,
            rival,
        )
        for rival, verdict in zip(rivals, tested, strict=True)
    ]
    ids = [uuid4() for _ in finalists]
    names = ["Baseline", *(f"Attempt {finalist.number}" for finalist in finalists)]
    sides = trade_off(dict(zip(names, map(means, measured), strict=True)))
    sides[1:] = [
        replace(
            side,
            improvement_id=record_id,
            verified=verdict.verified,
            won=verdict.comparison.won,
            lost=verdict.comparison.lost,
        )
        for side, record_id, verdict in zip(sides[1:], ids, verdicts, strict=True)
    ]
    return [
        Improvement(
            id=ids[place],
            agent_id=agent_id,
            attempt_id=finalists[place].id,
            goal=objective.goal.name,
            verified=verdict.verified,
            reason=verdict.reason,
            holdout=verdict.comparison,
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
    found = earlier.holdout
    return (
        found is not None
        and not earlier.verified
        and found.probes != ProbeResult.UNFINISHED
        and found.scored >= LEAST_COVERAGE * found.cases
        and (not found.guardrail or found.guardrail.cases >= LEAST_COVERAGE * found.cases)
        and found.cases >= holdout_cases
        and found.min_effect <= objective.min_effect
    )


def _probed(
    grader: Grader,
    objective: Objective,
    cases: Sequence[Case],
    baseline: Rollouts,
    finalist: Rollouts,
    verdict: HoldoutVerdict,
) -> HoldoutVerdict:
    """Withdraw a verdict whose gain passed the test, but is no improvement."""
    if not verdict.verified:
        return verdict
    found = verdict.comparison
    gain = f"The candidate gained {objective.goal.show_effect(found.effect or 0)} on the holdout"
    try:
        flaw = find_shortcut(objective, cases, baseline, finalist, grader.has_judge)
        flaw = flaw or find_exploit(grader, objective, cases, baseline, finalist)
    except BudgetSpent as limit:
        problem = f"The task reached {limit}. Raise it."
    except Unavailable:
        # Its words may quote the holdout.
        problem = "The scorer failed. Try again when it works."
    else:
        if flaw is None:
            return replace(verdict, comparison=replace(found, probes=ProbeResult.PASSED))
        reason = f"{gain}, but that shows no improvement. {flaw}"
        return HoldoutVerdict(False, reason, replace(found, probes=ProbeResult.FAILED))
    reason = f"{gain}, but Ratchet could not check that better answers are the cause. {problem}"
    return HoldoutVerdict(False, reason, replace(found, probes=ProbeResult.UNFINISHED))


def _with_side_effects(
    verdict: HoldoutVerdict, objective: Objective, baseline: Rollouts, finalist: Rollouts
) -> HoldoutVerdict:
    effects = describe_side_effects(objective.goal, means(baseline), means(finalist))
    return replace(verdict, reason=f"{verdict.reason} {effects}".rstrip())


def _outcome(objective: Objective, pair: Pair | None) -> str:
    if pair is None:
        return "unscored"
    gain = objective.gain(pair)
    return "won" if gain > 0 else "lost" if gain < 0 else "tied"


def _ids(rollout: Rollout) -> list[str]:
    return [str(run.id) for run in rollout.runs if run.id]
