"""Verifies finalists on the holdout, and makes their improvement records."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Protocol
from uuid import UUID, uuid4

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import Unavailable
from app.core.text import digest
from app.domain.changes import LEAST_COVERAGE, Attempt, Means, Pair, means
from app.domain.datasets import Case
from app.domain.execution import Rollout
from app.domain.improvements.basis import describe_side_effects
from app.domain.improvements.holdout import (
    HoldoutRunner,
    confirm_baseline_faults,
    run_sides,
    shuffled_units,
)
from app.domain.improvements.models import ComparedRollouts, Improvement
from app.domain.improvements.parts import has_focus, with_parts
from app.domain.improvements.probes import Grader, find_exploit, find_shortcut
from app.domain.improvements.replays import with_unrecorded_calls
from app.domain.improvements.verdict import HoldoutVerdict, allowing_for_stop, judge, stopping_rule
from app.domain.search import Objective, Rollouts
from app.domain.tasks import BudgetSpent
from schemas.verdicts import EarlyStop, ProbeResult, TradeOffSide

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
    test = _HoldoutTest(evaluation, objective, revisions, cases, use)
    tested = test.run()
    cases, results = test.cases, test.results
    baseline, *rivals = measured = test.measured
    verdicts = [
        _with_side_effects(verdict, objective, baseline, rival)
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
        and found.cases + found.cases_not_run >= holdout_cases
        and found.stopped is not EarlyStop.OVERTAKEN
        and found.min_effect <= objective.min_effect
    )


class _HoldoutTest:
    """Runs the holdout in batches, until the best finalist is settled or none can be verified."""

    def __init__(
        self,
        evaluation: VerifyingEvaluation,
        objective: Objective,
        revisions: Sequence[str],
        cases: Sequence[Case],
        use: int,
    ) -> None:
        self._evaluation, self._objective = evaluation, objective
        self._revisions, self._use = revisions, use
        self._units = shuffled_units(cases, digest([*revisions, use]))
        self._has_focus = has_focus(cases)
        self._probes: dict[int, _ProbeFinding] = {}
        # The cases run so far, and each revision's rollouts: as scored, and as the goal reads them.
        self.cases: list[Case] = []
        self.results: list[list[Rollout]] = [[] for _ in revisions]
        self.measured: list[list[Rollout]] = [[] for _ in revisions]

    def run(self) -> list[HoldoutVerdict]:
        """Return the verdict of each finalist."""
        objective, finalists = self._objective, len(self._revisions) - 1
        rule = stopping_rule(objective, len(self._units), self._use, finalists, self._has_focus)
        for start, look in pairwise([0, *rule.looks]):
            self._add([case for unit in self._units[start:look] for case in unit])
            verdicts = self._verdicts()
            # Only before a verdict, or these runs could use up the calls of the later batches.
            is_due = look == rule.units or any(each.verified for each in verdicts)
            if is_due and objective.goal.field == "score":
                self._confirm_baseline()
                verdicts = self._verdicts()
            if look == rule.units or self._is_settled(verdicts):
                break
        verdicts = [allowing_for_stop(objective, rule, look, each) for each in verdicts]
        return [
            self._after_checks(at, self._after_probes(at, each)) for at, each in enumerate(verdicts)
        ]

    def _verdicts(self) -> list[HoldoutVerdict]:
        units = [case.unit for unit in self._units for case in unit]
        baseline, *finalists = self.measured
        return judge(self._objective, units, baseline, finalists, self._use, self._has_focus)

    def _add(self, batch: list[Case]) -> None:
        sides = run_sides(self._evaluation, self._objective, self._revisions, batch, self._use)
        self.cases += batch
        for side, results, measured in zip(sides, self.results, self.measured, strict=True):
            results += side
            measured += map(self._objective.read, batch, side)

    def _confirm_baseline(self) -> None:
        confirm_baseline_faults(self._evaluation, self._revisions[0], self.cases, self.results)
        self.measured[0] = list(map(self._objective.read, self.cases, self.results[0]))

    def _is_settled(self, verdicts: Sequence[HoldoutVerdict]) -> bool:
        """Return whether the first finalist that can still be verified is, or there is none."""
        for place, verdict in enumerate(verdicts):
            if verdict.verified and not self._after_checks(place, verdict).verified:
                return False
            if verdict.verified or place in self._probes:
                if self._probe_once(place).result is ProbeResult.PASSED:
                    return verdict.verified
            elif verdict.comparison.stopped is not EarlyStop.FUTILE:
                return False
        return True

    def _after_checks(self, place: int, verdict: HoldoutVerdict) -> HoldoutVerdict:
        """Withdraw a verdict that harms ordinary runs, or rests on calls that a replay lacked."""
        objective, baseline, finalist = self._objective, self.measured[0], self.measured[place + 1]
        verdict = with_parts(verdict, objective, self.cases, baseline, finalist)
        return with_unrecorded_calls(verdict, objective, baseline, finalist)

    def _probe_once(self, place: int) -> "_ProbeFinding":
        if place not in self._probes:
            baseline, finalist = self.measured[0], self.measured[place + 1]
            self._probes[place] = _probe(
                self._evaluation, self._objective, self.cases, baseline, finalist
            )
        return self._probes[place]

    def _after_probes(self, place: int, verdict: HoldoutVerdict) -> HoldoutVerdict:
        """Withdraw a verdict whose gain passed the test, but is no improvement."""
        if not verdict.verified and place not in self._probes:
            return verdict
        finding = self._probe_once(place)
        found = replace(verdict.comparison, probes=finding.result)
        if finding.result is ProbeResult.PASSED:
            return replace(verdict, comparison=found)
        if found.stopped is EarlyStop.OVERTAKEN:
            # No further case could have undone what its probes found.
            found = replace(found, stopped=EarlyStop.FUTILE)
        gain = self._objective.goal.show_effect(found.effect or 0)
        reason = f"The candidate gained {gain} on the holdout, but {finding.objection}"
        return HoldoutVerdict(False, reason, found)


@dataclass(frozen=True)
class _ProbeFinding:
    result: ProbeResult
    objection: str = ""


def _probe(
    grader: Grader,
    objective: Objective,
    cases: Sequence[Case],
    baseline: Rollouts,
    finalist: Rollouts,
) -> _ProbeFinding:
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
            return _ProbeFinding(ProbeResult.PASSED)
        return _ProbeFinding(ProbeResult.FAILED, f"that shows no improvement. {flaw}")
    doubt = f"Ratchet could not check that better answers are the cause. {problem}"
    return _ProbeFinding(ProbeResult.UNFINISHED, doubt)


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
