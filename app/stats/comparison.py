"""Compares two periods. Whether they may be compared at all is the caller's to decide."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from math import isfinite

import numpy as np

from app.stats.baseline import (
    Contrast,
    Expectation,
    SessionEffects,
    contrast_cohorts,
    limits_of_sum,
)
from app.stats.hourly import Hourly, Scale
from app.stats.samples import Floats, Sample
from app.stats.sequential import ConfidenceLimits, critical_value
from app.stats.summaries import SampleSummary, own_limits, summarise
from app.stats.terms import Comparison, Conclusion, Criterion, Estimate, Judgement, Side, Statistic

# Numbers of traces with two significant digits, up to a billion: the answer is only "about".
_ROUND_NUMBERS: Floats = np.concatenate(
    [np.arange(1.0, 10), *(np.arange(10.0, 100) * 10**power for power in range(8))]
)
_UNDECIDED = Judgement(
    Conclusion.TOO_UNCERTAIN, Estimate(None, None, None), None, None, None, None, None
)


@dataclass(frozen=True)
class History:
    """The traces around the reference, as Expectation takes them."""

    unchanged: Sample = field(default_factory=lambda: Sample([]))
    older: Sample = field(default_factory=lambda: Sample([]))
    later: Sample = field(default_factory=lambda: Sample([]))

    @property
    def samples(self) -> list[Sample]:
        """Its parts, in the order that Expectation takes them."""
        return [self.unchanged, self.older, self.later]

    def baseline(self, reference: Sample, scale: Scale) -> Expectation:
        """Return the reference and this history, summed by the hour."""
        others = (Hourly.of(it, scale) if it.n else None for it in self.samples)
        return Expectation(Hourly.of(reference, scale), *others)


def compare(
    reference: Sample,
    current: Sample,
    criterion: Criterion,
    window: int = 1,
    history: History | None = None,
    could_be_an_outage: bool = False,
) -> Comparison:
    """Compare a window with its reference. `window` is its number in its series, from 1.

    Without a history the sides are cohorts, which ran at the same time. A reference that came
    before the window always has one, though it may be empty.
    """
    samples = [reference, current, *(history.samples if history else [])]
    statistic = _resolved(criterion.statistic, samples)
    old, new = (summarise(it, statistic) if it.n else None for it in (reference, current))
    # numpy works without the interpreter's lock, and each side has its own generator.
    with ThreadPoolExecutor(1) as pool:
        sides = pool.map(_side, (old, new))
        judgement = _UNDECIDED
        if old and new:
            scale = Scale.of(criterion.statistic, samples)
            judgement = _judgement(old, new, scale, criterion, window, history, could_be_an_outage)
        before, after = sides
    return Comparison(**vars(judgement), reference=before, current=after)


def describe(sample: Sample, statistic: Statistic) -> Side:
    """Return one side's estimate with its own 95% interval."""
    return _side(summarise(sample, _resolved(statistic, [sample])) if sample.n else None)


def session_effects(reference: SampleSummary, current: SampleSummary) -> SessionEffects:
    """Return each side's design effect.

    The current side takes the larger one, since a young window has too few sessions to show it.
    """
    old = _effect(reference, current)
    return SessionEffects(old, np.maximum(_effect(current, reference), old))


def _resolved(statistic: Statistic, samples: list[Sample]) -> Statistic:
    if statistic is not Statistic.SCORE:
        return statistic
    return Statistic.RATE if all(sample.is_binary for sample in samples) else Statistic.MEAN


def _side(summary: SampleSummary | None) -> Side:
    if summary is None:
        return Side(None, None, None, n=0, design_effect=1.0, zero_events=False)
    return Side(
        **vars(_finite(own_limits(summary))),
        n=summary.sample.n,
        design_effect=summary.design_effect.item(),
        zero_events=summary.statistic is Statistic.RATE and summary.estimate.item() == 0,
    )


def _judgement(
    old: SampleSummary,
    new: SampleSummary,
    scale: Scale,
    criterion: Criterion,
    window: int,
    history: History | None,
    could_be_an_outage: bool,
) -> Judgement:
    threshold, sessions = criterion.threshold / scale.unit, session_effects(old, new)
    current = Hourly.of(new.sample, scale)
    baseline = (history or History()).baseline(old.sample, scale)
    contrast: Contrast | None
    if history:
        contrast = baseline.contrast(current, threshold, window, sessions, could_be_an_outage)
    else:
        contrast = contrast_cohorts(baseline.reference, current, threshold, window, sessions)
    if contrast is None:
        return _UNDECIDED
    limits = contrast.limits
    is_unbounded = scale.statistic is Statistic.MEAN and min(old.units, new.units) < 2
    if is_unbounded:
        limits = ConfidenceLimits(
            limits.estimate, limits.estimate - np.inf, limits.estimate + np.inf
        )
    conclusion = conclusion_of(limits, threshold, criterion.higher_is_better)
    doubt = next((it for it, runs in contrast.doubts.items() if runs.item()), None)
    more = each = None
    if conclusion is Conclusion.TOO_UNCERTAIN and not doubt and not is_unbounded:
        most = baseline.whole_n(sessions) if history else None
        more, each = _traces_needed(contrast, old.sample.n, new.sample.n, most, threshold, window)
    expected = new.estimate.item() / scale.unit - scale.middle - limits.estimate.item()
    if scale.bounds:
        expected = min(max(expected, scale.bounds[0]), scale.bounds[1])
    expected = (expected + scale.middle) * scale.unit
    difference = _finite(limits, scale.unit)
    known = expected if isfinite(expected) else None
    return Judgement(conclusion, difference, more, each, known, contrast.basis, doubt)


def _effect(side: SampleSummary, other: SampleSummary) -> Floats:
    """Return a side's design effect.

    A side without events takes the other's, which is nearer the truth than its worst case.
    """
    sessions = side.sample.sessions
    if not (sessions and other.sample.sessions) or sessions.are_few:
        return side.design_effect
    lesser = np.minimum(side.design_effect, other.design_effect)
    return np.where(side.deviation > 0, side.design_effect, lesser)


def conclusion_of(limits: ConfidenceLimits, threshold: float, higher_is_better: bool) -> Conclusion:
    """Return what the interval of a difference says, given the threshold."""
    if limits.above(threshold).item():
        return Conclusion.IMPROVED if higher_is_better else Conclusion.REGRESSED
    if limits.below(threshold).item():
        return Conclusion.REGRESSED if higher_is_better else Conclusion.IMPROVED
    if limits.within(threshold).item():
        return Conclusion.NO_MATERIAL_CHANGE
    return Conclusion.TOO_UNCERTAIN


def _traces_needed(
    contrast: Contrast,
    n_reference: int,
    n_current: int,
    whole_n: Floats | None,
    threshold: float,
    window: int,
) -> tuple[int | None, int | None]:
    """The fewest further current traces that give any verdict, and the fewest on each side.

    A longer window is matched with more of the history, up to `whole_n`, which is all of it.
    """
    own, *others = contrast.terms
    rhythm = contrast.usual_rhythm(contrast.limits.estimate > 0).item()

    def fewest(reference: Floats | int, current: Floats) -> int | None:
        growth = current / n_current
        terms = [replace(own, effective_n=own.effective_n * growth)]
        for term in others:
            n = term.effective_n
            if whole_n is not None:
                n = np.minimum(n * growth, np.maximum(n, whole_n))
            terms.append(replace(term, effective_n=n * reference / n_reference))
        limits = limits_of_sum(terms, critical_value(reference, current, window))
        settles = limits.beyond(threshold + rhythm) | limits.within(threshold)
        return int(_ROUND_NUMBERS[settles.argmax()]) if settles.any() else None

    each = (np.maximum(n, _ROUND_NUMBERS) for n in (n_reference, n_current))
    return fewest(n_reference, n_current + _ROUND_NUMBERS), fewest(*each)


def _finite(limits: ConfidenceLimits, unit: float = 1.0) -> Estimate:
    numbers = (each.item() * unit for each in (limits.estimate, limits.low, limits.high))
    return Estimate(*(number if isfinite(number) else None for number in numbers))
