"""Tries a definition on past traffic: which changes it could find, and whether it stays quiet."""

from dataclasses import dataclass, replace
from math import isfinite
from statistics import median

import numpy as np

from app.stats.baseline import Expectation, SessionEffects, limits_of_sum
from app.stats.comparison import History, conclusion_of
from app.stats.hourly import DAY, WEEK, Hourly, Scale
from app.stats.samples import Sample
from app.stats.sequential import critical_value
from app.stats.summaries import summarise
from app.stats.terms import Conclusion, Criterion, Statistic

_HORIZONS = (6, DAY, WEEK)
# Seven deployments, each on another day and at another time of the day.
_STARTS = range(0, WEEK, DAY + 3)
_RATE_STEPS = np.linspace(0, 1, 1001)


@dataclass(frozen=True)
class Sensitivity:
    """What a definition can find within some hours of a deployment."""

    hours: int
    # The smallest worsening that is found about half of the time. None if none would be.
    change: float | None


@dataclass(frozen=True)
class TrialResult:
    """The traffic that a definition was tried on, and what that showed."""

    # Of the traffic in which the agent was unchanged.
    hours: int
    traces: int
    # Empty with less than a day of traffic.
    sensitivities: list[Sensitivity]
    # Its last hours were judged one by one, as if a deployment had come before them.
    replayed_hours: int = 0
    false_verdict: Conclusion | None = None


def run_trial(
    reference: Sample, history: History, criterion: Criterion, window_hours: int, min_samples: int
) -> TrialResult:
    """Work out the smallest changes that would be found, and replay the latest hours."""
    if not reference.n:
        return TrialResult(0, 0, [])
    scale = Scale.of(criterion.statistic, [reference, *history.samples])
    baseline = history.baseline(reference, scale)
    span, traces = len(baseline.pool.counts), int(baseline.pool.n)
    if span < DAY:
        return TrialResult(span, traces, [])
    effect = summarise(reference, scale.statistic).design_effect
    held = replace(criterion, threshold=criterion.threshold / scale.unit)
    trial = _Trial(baseline, held, SessionEffects(effect, effect), min_samples)
    horizons = sorted({min(hours, window_hours) for hours in _HORIZONS})
    changes = (
        median(trial.smallest(start, it) for start in _STARTS) * scale.unit for it in horizons
    )
    found = [
        Sensitivity(hours, change if isfinite(change) else None)
        for hours, change in zip(horizons, changes, strict=True)
    ]
    replayed = min(window_hours, span // 2)
    return TrialResult(span, traces, found, replayed, trial.replay(replayed))


@dataclass(frozen=True)
class _Trial:
    baseline: Expectation
    criterion: Criterion
    sessions: SessionEffects
    min_samples: int

    def smallest(self, start: int, hours: int) -> float:
        """The smallest worsening that those hours would show, with traffic as in the past."""
        current = self._repeated(start, hours)
        if min(current.n, self.baseline.reference.n) < self.min_samples:
            return np.inf
        contrast = self.baseline.contrast(current, np.inf, 1, self.sessions)
        own, *others = contrast.terms
        worse = -1 if self.criterion.higher_is_better else 1
        z = critical_value(self.baseline.reference.n, current.n, 1)
        least = self.criterion.threshold + contrast.usual_rhythm(np.array([worse > 0])).item()
        if current.scale.statistic is not Statistic.RATE:
            limits = contrast.limits
            margin = limits.estimate - (limits.low if worse > 0 else limits.high)
            return float(least + abs(margin.item()))
        # The width of a rate's interval depends on the rate, so each one is tried.
        limits = limits_of_sum(
            [replace(own, level=replace(own.level, figures=_RATE_STEPS[:, None])), *others], z
        )
        is_found = limits.above(least) if worse > 0 else limits.below(least)
        return float(np.abs(limits.estimate[is_found]).min(initial=np.inf))

    def replay(self, hours: int) -> Conclusion | None:
        pool, threshold = self.baseline.pool, self.criterion.threshold
        split = pool.end - hours
        since = max(pool.start, split - len(self.baseline.reference.counts))
        reference, earlier = pool.between(since, split), pool.between(pool.start, since)
        if reference.n < self.min_samples:
            return None
        baseline = Expectation(reference, earlier if earlier.n else None, self.baseline.older)
        for end in range(split + 1, pool.end + 1):
            current = pool.between(split, end)
            if current.n < self.min_samples:
                continue
            contrast = baseline.contrast(current, threshold, 1, self.sessions)
            if contrast.limits.beyond(threshold).item():
                return conclusion_of(contrast.limits, threshold, self.criterion.higher_is_better)
        return None

    def _repeated(self, start: int, hours: int) -> Hourly:
        """Hours to come, as copies of the last week, or of the last day if there is no week."""
        pool = self.baseline.pool
        period = WEEK if len(pool.counts) > WEEK - DAY else DAY
        last = pool.between(-period, 0)
        copied = np.arange(start, start + hours) % period
        return replace(last, start=start, counts=last.counts[copied], sums=last.sums[..., copied])
