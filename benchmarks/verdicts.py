"""How often a monitor's verdict is false, and how often it finds a real change.

    python -m benchmarks.verdicts [--runs 1000]

Each run is checked every hour, with the product's windows, summaries and interval, until its first
material change. No min_samples protects the early looks. Beside each figure stands plain
separation: the share of runs in which the two sides' own intervals did not overlap at some look.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product

import numpy as np
from numpy.typing import NDArray

from app.domain.production.periods import Period
from app.domain.production.windows import Window, after_deployment
from app.stats.samples import Floats, Sample
from app.stats.sequential import Limits, difference
from app.stats.sides import Z_95, own_limits
from app.stats.summaries import Summary, summarise
from app.stats.terms import Statistic
from benchmarks import verdict_traffic as made_up
from benchmarks.verdict_traffic import PER_HOUR, USUAL_THRESHOLDS, Traffic

DAY, WEEK = 24, 168
_HOUR = timedelta(hours=1)
_DEPLOYED = datetime(2026, 1, 7, tzinfo=UTC)
_RUNS_AT_ONCE = 100
_MOST_FALSE, _LEAST_FOUND = 0.05, 0.9

# For each run: 1 for a rise, -1 for a fall, 0 for no change so far.
Signs = NDArray[np.int64]


@dataclass(frozen=True)
class Scenario:
    traffic: Traffic
    # Of the reference and of each window.
    window_hours: int
    days: int = 30

    def draw(self, runs: int, seed: int) -> Floats:
        hours = range(-self.window_hours, self.days * DAY)
        return self.traffic.draw(np.random.default_rng(seed), runs, hours)

    def looks(self) -> Iterator[tuple[Window, Period]]:
        """Until a material change the reference stays, so all runs share these."""
        length = self.window_hours * _HOUR
        window = after_deployment(_DEPLOYED, None, length, length)
        for hour in range(1, self.days * DAY + 1):
            now = _DEPLOYED + hour * _HOUR
            yield window, window.current.up_to(now)
            if now >= window.current.until:
                window = window.following()

    def sample(self, values: Floats, period: Period | None) -> Sample:
        assert period
        first, end = (
            ((moment - _DEPLOYED) // _HOUR + self.window_hours) * PER_HOUR
            for moment in (period.since, period.until)
        )
        has_sessions = self.traffic.correlation and self.traffic.has_session_ids
        sessions = np.arange(first, end) // PER_HOUR + 1 if has_sessions else None
        return Sample(values[..., first:end], sessions)


def first_changes(scenario: Scenario, values: Floats) -> Signs:
    """Three rows: at threshold 0, at the usual threshold, and by plain separation."""
    statistic = scenario.traffic.statistic
    signs = np.zeros((3, len(values)), dtype=np.int64)
    summarised = None
    for window, elapsed in scenario.looks():
        if window.reference != summarised:
            summarised = window.reference
            reference = summarise(scenario.sample(values, summarised), statistic)
            before = _plain_limits(reference)
        current = summarise(scenario.sample(values, elapsed), statistic)
        limits, after = difference(reference, current, window.number), _plain_limits(current)
        usual = USUAL_THRESHOLDS[statistic]
        rose = np.array([limits.above(0), limits.above(usual), after.low > before.high])
        fell = np.array([limits.below(0), limits.below(usual), after.high < before.low])
        signs = np.where(signs, signs, rose.astype(np.int64) - fell)
    return signs


def simulate(scenario: Scenario, runs: int) -> Signs:
    batches = [
        first_changes(scenario, scenario.draw(min(_RUNS_AT_ONCE, runs - start), seed=start))
        for start in range(0, runs, _RUNS_AT_ONCE)
    ]
    return np.concatenate(batches, axis=1)


def _plain_limits(side: Summary) -> Limits:
    """For a mean, the normal interval stands in for a bootstrap at each of 720,000 looks."""
    if side.statistic is not Statistic.MEAN:
        return own_limits(side)
    reach = Z_95 * side.deviation / np.sqrt(side.n)
    return Limits(side.estimate, side.estimate - reach, side.estimate + reach)


UNCHANGED = [
    Scenario(Traffic(statistic, correlation), hours)
    for hours, correlation, statistic in product((DAY, WEEK), (0.0, 0.5), USUAL_THRESHOLDS)
]
FALLING = Scenario(Traffic(Statistic.RATE, failures=made_up.falling), WEEK, days=7)
SLOWER = [
    Scenario(Traffic(statistic, slowdown=1.5), hours, days=7)
    for hours, statistic in product((DAY, WEEK), (Statistic.MEAN, Statistic.P95))
]
STRAINED = [
    *(Scenario(Traffic(statistic, correlation=1.0), DAY) for statistic in USUAL_THRESHOLDS),
    Scenario(Traffic(Statistic.RATE, 0.5, has_session_ids=False), DAY),
    *(
        Scenario(Traffic(Statistic.RATE, failures=course), hours)
        for course in (made_up.daily_rhythm, made_up.quiet_weekends, made_up.creeping)
        for hours in (DAY, WEEK)
    ),
]


def _report(title: str, shares: dict[Scenario, Floats]) -> None:
    print(f"\n{title}\n{'':63}{'threshold 0':>12}{'usual':>8}{'plain':>8}")
    for scenario, (strict, usual, plain) in shares.items():
        traffic = scenario.traffic
        sessions = f"correlation {traffic.correlation:g}" if traffic.correlation else "independent"
        sessions += "" if traffic.has_session_ids else ", no ids"
        print(
            f"{traffic.statistic:6}{traffic.failures.__name__:16}{sessions:25}"
            f"{scenario.window_hours:4} h windows  {strict:12.1%}{usual:8.1%}{plain:8.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs, started = parser.parse_args().runs, time.monotonic()
    scenarios = [*UNCHANGED, FALLING, *SLOWER, *STRAINED]
    with ProcessPoolExecutor(2) as pool:
        results = pool.map(simulate, scenarios, [runs] * len(scenarios))
        signs = dict(zip(scenarios, results, strict=True))
    changed = {scenario: (signs[scenario] != 0).mean(axis=1) for scenario in scenarios}
    found = (signs[FALLING] == -1).mean(axis=1)
    false = {scenario: changed[scenario] for scenario in UNCHANGED}
    _report(f"Unchanged: any verdict in 30 days (target: at most {_MOST_FALSE:.0%})", false)
    _report(f"15% to 8%: found in a week (target: {_LEAST_FOUND:.0%} at usual)", {FALLING: found})
    slower = {scenario: (signs[scenario] == 1).mean(axis=1) for scenario in SLOWER}
    _report("Latency up by half: found in a week", slower)
    _report("Under strain: any verdict in 30 days", {one: changed[one] for one in STRAINED})
    print(f"\n{runs:,} runs each, in {time.monotonic() - started:.0f} s")
    if max(shares[0] for shares in false.values()) > _MOST_FALSE or found[1] < _LEAST_FOUND:
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
