"""Compares two periods. Whether they may be compared at all is the caller's to decide."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import isfinite

import numpy as np

from app.stats.samples import Floats, Sample
from app.stats.sequential import Limits, difference
from app.stats.sides import own_limits
from app.stats.summaries import Summary, summarise
from app.stats.terms import Comparison, Criterion, Estimate, Finding, Judgement, Side, Statistic

# Numbers of traces with two significant digits, up to a billion: the answer is only "about".
_ROUND_NUMBERS: Floats = np.concatenate(
    [np.arange(1.0, 10), *(np.arange(10.0, 100) * 10**power for power in range(8))]
)


def compare(
    reference: Sample, current: Sample, criterion: Criterion, window: int = 1
) -> Comparison:
    """`window` is the number of the current window within its series, from 1."""
    old, new = _summaries(criterion.statistic, reference, current)
    judgement = _judgement(old, new, criterion, window)
    # numpy draws without the interpreter's lock, and each side has its own generator.
    with ThreadPoolExecutor(1) as pool:
        before, after = pool.submit(_side, old), _side(new)
    return Comparison(**vars(judgement), reference=before.result(), current=after)


def judge(reference: Sample, current: Sample, criterion: Criterion, window: int = 1) -> Judgement:
    """The verdict of `compare`, without the cost of each side's bootstrap."""
    old, new = _summaries(criterion.statistic, reference, current)
    return _judgement(old, new, criterion, window)


def describe(sample: Sample, statistic: Statistic) -> Side:
    return _side(*_summaries(statistic, sample))


def _summaries(statistic: Statistic, *samples: Sample) -> list[Summary | None]:
    if statistic is Statistic.SCORE:
        is_rate = all(sample.is_binary for sample in samples)
        statistic = Statistic.RATE if is_rate else Statistic.MEAN
    return [summarise(sample, statistic) if sample.n else None for sample in samples]


def _side(summary: Summary | None) -> Side:
    if summary is None:
        return Side(None, None, None, n=0, design_effect=1.0, zero_events=False)
    return Side(
        **vars(_finite(own_limits(summary))),
        n=summary.sample.n,
        design_effect=summary.design_effect.item(),
        zero_events=summary.statistic is Statistic.RATE and summary.estimate.item() == 0,
    )


def _judgement(
    reference: Summary | None, current: Summary | None, criterion: Criterion, window: int
) -> Judgement:
    if reference is None or current is None:
        return Judgement(Finding.TOO_UNCERTAIN, Estimate(None, None, None), None, None)
    limits = difference(reference, current, window)
    finding = _finding(limits, criterion)
    if finding is not Finding.TOO_UNCERTAIN:
        return Judgement(finding, _finite(limits), None, None)

    def with_more(traces: Floats) -> Limits:
        return difference(reference, replace(current, n=current.n + traces), window)

    def with_each(traces: Floats) -> Limits:
        old, new = (replace(side, n=np.maximum(side.n, traces)) for side in (reference, current))
        return difference(old, new, window)

    more, each = (_fewest(grown, criterion.threshold) for grown in (with_more, with_each))
    return Judgement(finding, _finite(limits), more, each)


def _finding(limits: Limits, criterion: Criterion) -> Finding:
    if limits.above(criterion.threshold).item():
        return Finding.IMPROVED if criterion.higher_is_better else Finding.REGRESSED
    if limits.below(criterion.threshold).item():
        return Finding.REGRESSED if criterion.higher_is_better else Finding.IMPROVED
    if limits.within(criterion.threshold).item():
        return Finding.NO_MATERIAL_CHANGE
    return Finding.TOO_UNCERTAIN


def _fewest(projected: Callable[[Floats], Limits], threshold: float) -> int | None:
    """The fewest traces that give any verdict, if they look like those seen so far."""
    limits = projected(_ROUND_NUMBERS)
    settles = limits.above(threshold) | limits.below(threshold) | limits.within(threshold)
    return int(_ROUND_NUMBERS[settles.argmax()]) if settles.any() else None


def _finite(limits: Limits) -> Estimate:
    numbers = (limits.estimate.item(), limits.low.item(), limits.high.item())
    return Estimate(*(number if isfinite(number) else None for number in numbers))
