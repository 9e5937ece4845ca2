"""Decides from holdout results which finalists are verified.

docs/concepts/verification.md explains the method.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from statistics import fmean

from app.core.next_steps import NextStep
from app.core.text import counted
from app.domain.changes import LEAST_COVERAGE, PairedComparison, fewest_units, quality_guardrail
from app.domain.search import GOALS, Objective, Rollouts
from app.stats import (
    StoppingRule,
    alpha_for_use,
    holm,
    sequential_p_value,
    sign_flip_p_value,
    spread_of,
    units_needed,
    units_needed_for_amount,
)
from schemas.verdicts import (
    EarlyStop,
    HoldoutResult,
    Interval,
    QualityBasis,
    QualityGuardrailResult,
)

_ROUNDING = 1e-9
_HOLDOUT_SHARE = 0.4
_BASES = {
    QualityBasis.SAME_ANSWERS: "Nothing can score these answers, so each that changed counts as "
    "a loss.",
    QualityBasis.CRASHES: "The cases have no expected answers, so only a crash counts as a "
    "loss of quality.",
}


@dataclass(frozen=True)
class HoldoutVerdict:
    """Whether one finalist is verified, with the reason and the figures."""

    verified: bool
    reason: str
    comparison: HoldoutResult


def stopping_rule(
    objective: Objective, units: int, use: int, finalists: int, has_focus: bool
) -> StoppingRule:
    """Return when the test of a holdout looks at its results.

    Under a guardrail nothing wins early, since a rare loss or a rare slow case shows late. Nor does
    anything that rests on a model's opinion, since a blind review needs the pairs. Nor does a
    holdout with a focus on runs that failed, since a loss on ordinary runs shows later than a gain
    on those.
    """
    alpha = alpha_for_use(use) / finalists
    wins_early = not (objective.guards_quality or objective.rests_on_a_model or has_focus)
    return StoppingRule(units, alpha, objective.min_effect, wins_early)


def judge(
    objective: Objective,
    units: Sequence[str],
    baseline: Rollouts,
    finalists: Sequence[Rollouts],
    use: int,
    has_focus: bool = False,
) -> list[HoldoutVerdict]:
    """Test each finalist against the baseline, correcting for their number and for earlier uses.

    `units` has the unit of every case of the holdout. Before the last look the rollouts are those
    of its first cases, and each verdict says what would be reported if the test stopped there.
    `stopped` is then None for a finalist whose result is still open.
    """
    rule = stopping_rule(objective, len(set(units)), use, len(finalists), has_focus)
    run, not_run = units[: len(baseline)], len(units) - len(baseline)
    paired = [objective.compare(run, baseline, finalist) for finalist in finalists]
    p_values = [_p_value(objective, rule, run, baseline, finalist) for finalist in finalists]
    # Holm's later steps need a p-value that holds at a higher level, which only the last look has.
    p_values = [min(1.0, len(finalists) * it) for it in p_values] if not_run else holm(p_values)
    verdicts = []
    for finalist, pairs, p_value in zip(finalists, paired, p_values, strict=True):
        guardrail = _guardrail(objective, run, baseline, finalist)
        found = replace(_compare(objective, pairs, p_value, use, guardrail), cases_not_run=not_run)
        objection = _objection(objective, pairs, found, rule.alpha)
        if not objection and guardrail and not guardrail.holds:
            objection = _harm(objective, guardrail, len(set(run)))
        if not_run:
            found = replace(found, stopped=_early_stop(rule, len(set(run)), found, not objection))
            objection = _early_objection(found, objection)
        verdicts.append(
            HoldoutVerdict(not objection, objection or _success(objective, found), found)
        )
    return verdicts


def allowing_for_stop(
    objective: Objective, rule: StoppingRule, look: int, verdict: HoldoutVerdict
) -> HoldoutVerdict:
    """Return the verdict of a test that stopped early, with its gain corrected for that."""
    found = verdict.comparison
    if not found.cases_not_run:
        return verdict
    # An open result stops only for another finalist's.
    found = replace(found, stopped=found.stopped or EarlyStop.OVERTAKEN)
    if not (observed := effect_interval(found)):
        return replace(verdict, comparison=found)
    effect = rule.corrected(look, observed)
    if not objective.goal.is_amount:
        effect = Interval(*(min(max(each, -1.0), 1.0) for each in astuple(effect)))
    scale = (found.baseline or 0) if objective.goal.is_amount else 1
    gain = Interval(*(each * scale for each in astuple(effect)))
    reason = verdict.reason
    if verdict.verified:
        show = objective.goal.show_effect
        reason += (
            f" That settled it, so the other {counted(found.cases_not_run, 'case')} did not run. "
            f"Allowing for the early stop, the gain is {show(round(effect.estimate, 2))} "
            f"(95% interval: {100 * effect.low:.0f} to {100 * effect.high:.0f})."
        )
    return HoldoutVerdict(
        verdict.verified, reason, replace(found, gain=gain, effect=effect.estimate)
    )


def _p_value(
    objective: Objective,
    rule: StoppingRule,
    units: Sequence[str],
    baseline: Rollouts,
    finalist: Rollouts,
) -> float:
    starts = [index for index, unit in enumerate(units) if not index or unit != units[index - 1]]
    if not rule.may_win_early or len(rule.looks) == 1:
        differences = objective.compare(units, baseline, finalist).differences
        return sign_flip_p_value(differences, rule.alpha)
    looks = [look for look in rule.looks if look <= len(starts)]
    ends = [[*starts, len(units)][look] for look in looks]
    batches = [
        objective.compare(units[start:end], baseline[start:end], finalist[start:end]).differences
        for start, end in pairwise([0, *ends])
    ]
    return sequential_p_value(batches, list(map(rule.share_of_alpha, looks)), rule.alpha)


def effect_interval(found: HoldoutResult) -> Interval | None:
    """Return the gain's interval on the scale of `min_effect`."""
    if found.gain is None or found.effect is None:
        return None
    scale = (found.baseline or 1) if GOALS[found.goal].is_amount else 1
    return Interval(*(each / scale for each in astuple(found.gain)))


def _early_stop(
    rule: StoppingRule, look: int, found: HoldoutResult, has_passed: bool
) -> EarlyStop | None:
    """Return why a finalist's test could stop here, or None while its result is open."""
    effect = effect_interval(found)
    # An outage that leaves cases unscored says nothing about the finalist.
    if effect is None or found.scored < LEAST_COVERAGE * found.cases - _ROUNDING:
        return None
    spread = spread_of(effect, look)
    if has_passed and rule.may_win_early and rule.is_large(look, effect.estimate, spread):
        return EarlyStop.SETTLED
    return EarlyStop.FUTILE if rule.is_futile(look, effect.estimate, spread) else None


def _early_objection(found: HoldoutResult, objection: str | None) -> str | None:
    if found.stopped is EarlyStop.SETTLED:
        return None
    stop = f"Ratchet stopped after {found.cases} of {found.cases + found.cases_not_run} cases"
    if found.stopped is EarlyStop.FUTILE:
        return f"{objection or ''} {stop}, since the rest could hardly have verified it.".lstrip()
    return (
        f"{stop} of the holdout, when a finalist that was better on validation had been verified. "
        "The result of this one was still open."
    )


def _guardrail(
    objective: Objective, units: Sequence[str], baseline: Rollouts, finalist: Rollouts
) -> QualityGuardrailResult | None:
    if not objective.guards_quality:
        return None
    found = quality_guardrail(units, *objective.qualities(baseline, finalist), objective.margin)
    reason = found.reason
    if objective.margin >= 1:
        reason = "Quality was not guarded, since quality_margin is 1."
    elif found.cases < LEAST_COVERAGE * len(units) - _ROUNDING:
        reason = f"Quality is known for only {found.cases} of {len(units)} cases, and 95% must be."
        found = replace(found, holds=False)
    elif objective.basis in _BASES:
        reason = f"{_BASES[objective.basis]} {reason}"
    return replace(found, reason=reason)


def _compare(
    objective: Objective,
    pairs: PairedComparison,
    p_value: float,
    use: int,
    guardrail: QualityGuardrailResult | None,
) -> HoldoutResult:
    before, after, gain = pairs.intervals() or (None, None, None)
    return HoldoutResult(
        goal=objective.goal.name,
        cases=pairs.cases,
        scored=pairs.scored,
        won=sum(each > 0 for each in pairs.gains),
        lost=sum(each < 0 for each in pairs.gains),
        baseline=before.estimate if before else None,
        candidate=after.estimate if after else None,
        baseline_interval=before,
        candidate_interval=after,
        gain=gain,
        effect=gain.estimate / pairs.scale if gain and pairs.scale else None,
        min_effect=objective.min_effect,
        p_value=p_value if gain else None,
        alpha=alpha_for_use(use),
        use=use,
        guardrail=guardrail,
        quality_basis=objective.basis if guardrail else None,
    )


def _objection(
    objective: Objective, pairs: PairedComparison, found: HoldoutResult, alpha: float
) -> str | None:
    show, least = objective.goal.show_effect, objective.min_effect
    if found.scored < LEAST_COVERAGE * found.cases - _ROUNDING:
        priced = ", every answer has a cost" if objective.goal.field == "cost_usd" else ""
        return (
            f"Only {found.scored} of {found.cases} holdout cases could be scored on both sides, "
            f"and 95% must be. Try again when the model is not rate-limited or down{priced}, and "
            "the limits leave room for retries."
        )
    if found.gain is None or found.effect is None or found.p_value is None:
        return f"On the holdout the baseline gave no {objective.goal.name} that could be improved."
    effect = found.effect
    if effect < least - _ROUNDING or effect <= 0:
        size = "did no better than the baseline" if effect <= 0 else f"gained only {show(effect)}"
        wanted = f", and a gain must reach {show(least)}" if least else ""
        if found.gain.high / pairs.scale > least > 0:
            advice = _settling(objective, pairs, found, least, alpha)
        else:
            advice = " More cases are unlikely to change that." if least else ""
        return f"On the holdout the candidate {size}{wanted}.{advice}"
    if found.p_value > found.alpha:
        return (
            f"The candidate gained {show(effect)} on the holdout, but that could be chance "
            f"(p = {found.p_value:.2g}, and {found.alpha:.2g} or less is needed)."
            f"{_settling(objective, pairs, found, effect, alpha)}"
        )
    return None


def _settling(
    objective: Objective, pairs: PairedComparison, found: HoldoutResult, effect: float, alpha: float
) -> str:
    size = fmean(pairs.sizes)
    needed = units_needed_for_amount if objective.goal.is_amount else units_needed
    units = needed([each / size for each in pairs.differences], effect * pairs.scale, alpha)
    cases = max(units / len(pairs.sizes) * pairs.cases, 1.2 * (found.cases + found.cases_not_run))
    return f" {_about(cases)} would settle whether it gains {objective.goal.show_effect(effect)}."


def _harm(objective: Objective, found: QualityGuardrailResult, units: int) -> str:
    advice = ""
    if found.change is not None and found.lower_bound is not None:
        room, width = found.change + found.margin, found.change - found.lower_bound
        if 0 < room <= width:
            # A bound narrows with the root of the count, and a margin of a half again gives power.
            needed = max(units * (1.5 * width / room) ** 2, fewest_units(found.margin))
            advice = f" {_about(needed * found.cases / units)} would settle it."
    if objective.basis is QualityBasis.SAME_ANSWERS:
        advice += " Expected answers or a judge would show whether the new answers are worse."
    return (
        f"It improved {objective.goal.noun}, but may have harmed quality. {found.reason}{advice} "
        f"You can {NextStep.SET_GO_OPTION.link('allow a larger loss', field='quality_margin')}."
    )


def _success(objective: Objective, found: HoldoutResult) -> str:
    assert found.baseline is not None
    assert found.candidate is not None
    goal = objective.goal
    return (
        f"On {counted(found.cases, 'holdout case')} that the search never saw, {goal.noun} "
        f"{'fell' if goal.is_amount else 'rose'} from {goal.show(found.baseline)} to "
        f"{goal.show(found.candidate)}. That is very unlikely to be chance "
        f"(p = {found.p_value:.2g}, and {found.alpha:.2g} or less is needed)."
        + (f" {found.guardrail.reason}" if found.guardrail else "")
    )


def _about(cases: float) -> str:
    return (
        f"About {_roughly(cases)} holdout cases ({_roughly(cases / _HOLDOUT_SHARE)} in the dataset)"
    )


def _roughly(count: float) -> str:
    return f"{int(float(f'{count:.2g}')):,}"
