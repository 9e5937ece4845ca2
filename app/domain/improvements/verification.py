"""Verifies finalists on the holdout, and makes their improvement records."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Protocol
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import Unavailable
from app.domain.changes import LEAST_COVERAGE, Attempt, Means, Pair, means
from app.domain.datasets import Case
from app.domain.execution import Rollout
from app.domain.improvements.basis import describe_side_effects
from app.domain.improvements.holdout import HoldoutRunner, run_sides
from app.domain.improvements.models import ComparedRollouts, Improvement
from app.domain.improvements.probes import Grader, find_exploit, find_shortcut
from app.domain.improvements.verdict import HoldoutVerdict, judge
from app.domain.search import Objective, Rollouts
from app.domain.tasks import BudgetSpent
from schemas.verdicts import ProbeResult, TradeOffSide

# Times this, higher is better.
_SIGNS = {"score": 1, "quality": 1, "reliability": 1, "latency_ms": -1, "cost_usd": -1}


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
    """Run, test and probe the finalists, and return an unsaved improvement for each.

    The cases of a unit stand together. `use` says how often this holdout has now been used.
    """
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
                case.id: ComparedRollouts(_outcome(objective, pair), _ids(before), _ids(after))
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


def unproven_revisions(
    session: Session, setting: str, objective: Objective, holdout_cases: int
) -> list[str]:
    """Return the candidates of a setting that are not worth verifying again."""
    earlier = select(Improvement).where(Improvement.attempt.has(setting=setting))
    # A candidate's newest verdict counts.
    has_failed = {
        str(record.attempt.revision): has_had_its_chance(record, objective, holdout_cases)
        for record in session.scalars(earlier.order_by(Improvement.position))
    }
    return [revision for revision, failed in has_failed.items() if failed]


def has_had_its_chance(earlier: Improvement, objective: Objective, holdout_cases: int) -> bool:
    """Return whether it failed a complete verification that was no harder than this one."""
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


def _ids(rollout: Rollout) -> list[UUID]:
    return [run.id for run in rollout.runs if run.id]


def trade_off(sides: Mapping[str, Means]) -> list[TradeOffSide]:
    """Return each side's means, and the sides that dominate it. Nothing is tested."""
    return [
        TradeOffSide(
            name,
            **asdict(own),
            dominated_by=[rival for rival, other in sides.items() if _dominates(other, own)],
        )
        for name, own in sides.items()
    ]


def _dominates(one: Means, other: Means) -> bool:
    """Return whether `one` is better in a mean and worse in none, and both know the same means."""
    leads = []
    for field, sign in _SIGNS.items():
        mine, theirs = getattr(one, field), getattr(other, field)
        if (mine is None) != (theirs is None):
            return False
        if mine is not None:
            leads.append(sign * round(mine - theirs, 12))
    return bool(leads) and min(leads) >= 0 < max(leads)
