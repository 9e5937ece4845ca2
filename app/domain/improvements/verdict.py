"""Decides from holdout scores which finalists are verified. See docs/verification.md."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from app.core.text import counted
from app.stats.intervals import Interval, mean_gain, mean_score
from app.stats.paired import alpha_for_use, holm, sign_flip_p_value, units_needed

Scores = Sequence[float | None]

_LEAST_COVERAGE = 0.95
_WORST_SCORE = 0.0
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Comparison:
    cases: int
    scored: int
    won: int
    lost: int
    baseline: float | None
    candidate: float | None
    baseline_interval: Interval | None
    candidate_interval: Interval | None
    gain: Interval | None
    p_value: float | None
    alpha: float
    use: int


@dataclass(frozen=True)
class Verdict:
    verified: bool
    reason: str
    comparison: Comparison


class _Pairs:
    """A finalist's scores beside the baseline's, summed for each unit."""

    def __init__(self, units: Sequence[str], baseline: Scores, finalist: Scores) -> None:
        self.cases = len(units)
        self.scored = sum(None not in pair for pair in zip(baseline, finalist, strict=True))
        by_unit = defaultdict(list)
        for unit, before, after in zip(units, baseline, finalist, strict=True):
            # Otherwise a finalist could gain by timing out on the cases that it would lose.
            if before is not None:
                by_unit[unit].append((before, _WORST_SCORE if after is None else after))
        self.pairs = [pair for unit in by_unit.values() for pair in unit]
        self.sizes = [len(unit) for unit in by_unit.values()]
        self.before = [sum(before for before, _ in unit) for unit in by_unit.values()]
        self.after = [sum(after for _, after in unit) for unit in by_unit.values()]
        self.differences = [
            after - before for before, after in zip(self.before, self.after, strict=True)
        ]


def judge(
    units: Sequence[str], baseline: Scores, finalists: Sequence[Scores], use: int, min_effect: float
) -> list[Verdict]:
    alpha = alpha_for_use(use)
    paired = [_Pairs(units, baseline, finalist) for finalist in finalists]
    raw = [sign_flip_p_value(pairs.differences, alpha / len(paired)) for pairs in paired]
    verdicts = []
    for pairs, p_value in zip(paired, holm(raw), strict=True):
        comparison = _compare(pairs, p_value, use)
        objection = _objection(pairs, comparison, min_effect, len(paired))
        verdicts.append(Verdict(objection is None, objection or _success(comparison), comparison))
    return verdicts


def _compare(pairs: _Pairs, p_value: float, use: int) -> Comparison:
    before = mean_score(pairs.before, pairs.sizes) if pairs.sizes else None
    after = mean_score(pairs.after, pairs.sizes) if pairs.sizes else None
    return Comparison(
        cases=pairs.cases,
        scored=pairs.scored,
        won=sum(after > before for before, after in pairs.pairs),
        lost=sum(after < before for before, after in pairs.pairs),
        baseline=before.estimate if before else None,
        candidate=after.estimate if after else None,
        baseline_interval=before,
        candidate_interval=after,
        gain=mean_gain(pairs.differences, pairs.sizes) if pairs.sizes else None,
        p_value=p_value if pairs.sizes else None,
        alpha=alpha_for_use(use),
        use=use,
    )


def _objection(pairs: _Pairs, found: Comparison, min_effect: float, finalists: int) -> str | None:
    if (
        found.gain is None
        or found.p_value is None
        or found.scored < _LEAST_COVERAGE * found.cases - _ROUNDING
    ):
        return (
            f"Only {found.scored} of {found.cases} holdout cases could be scored on both sides, "
            "and 95% must be. Try again when the model is not rate-limited or down, and with "
            "limits that leave room for retries."
        )
    gain = found.gain.estimate
    if gain < min_effect - _ROUNDING or gain <= 0:
        size = "did no better than the baseline" if gain <= 0 else f"gained only {_points(gain)}"
        wanted = f", and a gain must reach {_points(min_effect)}" if min_effect else ""
        advice = (
            _settling(pairs, min_effect, found.alpha / finalists)
            if found.gain.high > min_effect > 0
            else ""
        )
        return f"On the holdout the candidate {size}{wanted}.{advice}"
    if found.p_value > found.alpha:
        return (
            f"The candidate gained {_points(gain)} on the holdout, but that could be chance "
            f"(p = {found.p_value:.2g}, and {found.alpha:.2g} or less is needed)."
            f"{_settling(pairs, gain, found.alpha / finalists)}"
        )
    return None


def _settling(pairs: _Pairs, gain: float, alpha: float) -> str:
    size = fmean(pairs.sizes)
    units = units_needed([difference / size for difference in pairs.differences], gain, alpha)
    cases = max(units * size, 1.2 * pairs.cases)
    return (
        f" About {_roughly(cases)} holdout cases ({_roughly(cases / 0.4)} in the dataset) would "
        f"settle whether it gains {_points(gain)}."
    )


def _success(found: Comparison) -> str:
    assert found.gain
    return (
        f"On {counted(found.cases, 'holdout case')} that the search never saw, the score rose "
        f"from {found.baseline:.0%} to {found.candidate:.0%}. That is very unlikely to be chance "
        f"(p = {found.p_value:.2g}, and {found.alpha:.2g} or less is needed)."
    )


def _points(gain: float) -> str:
    return f"{round(gain * 100, 1):g} points"


def _roughly(count: float) -> str:
    return f"{int(float(f'{count:.2g}')):,}"
