"""How often a monitor's verdict is false, and how often it finds a real change.

    python -m benchmarks.verdicts [--runs 1000] [--statistic rate] [--history-days 7]

Each run has the suggested definition and a look every hour, through the product's windows, baseline
and interval, until its first material change. Runs come in batches. Those of a batch share their
arrivals, and each batch is deployed at another time of the week.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from app.domain.production.measurements import SUGGESTED_HOURS, suggested_samples, usual_threshold
from app.domain.production.samples import LATER
from app.domain.production.windows import Window, after_deployment
from app.stats.baseline import Expectation
from app.stats.hourly import DAY, WEEK, Hourly
from app.stats.samples import Floats
from app.stats.terms import Statistic
from benchmarks import verdict_traffic as made_up
from benchmarks.verdict_traffic import Arrivals, Traffic

VOLUMES = (300, 1000, 10_000)
_HOUR = timedelta(hours=1)
_DEPLOYED = datetime(2026, 1, 7, tzinfo=UTC)

# Each with the share of runs that may get a false verdict.
UNCHANGED = {
    "steady": (Traffic(), 0.025),
    "daily rhythm": (Traffic(made_up.daily), 0.025),
    "quiet weekends": (Traffic(made_up.weekends), 0.025),
    "both rhythms": (Traffic(made_up.both), 0.025),
    "jagged rhythms": (Traffic(made_up.jagged), 0.025),
    "jagged, with a clock change": (Traffic(made_up.jagged, clock_changes=True), 0.025),
    "sessions without ids": (Traffic(has_sessions=True), 0.025),
    "both rhythms and sessions": (Traffic(made_up.both, has_sessions=True), 0.025),
    "drifting days": (Traffic(drifts=True), 0.05),
    "both rhythms and drift": (Traffic(made_up.both, drifts=True), 0.05),
    "outages": (Traffic(has_outages=True), 0.05),
    "both rhythms and outages": (Traffic(made_up.both, has_outages=True), 0.05),
}
# Each with its factor, the hours in which it is to be found, and the targets by traces a day.
_OF_LATENCY: dict[str, tuple[float, int, dict[int, float]]] = {
    "a quarter lower, in a week": (0.75, WEEK, {}),
    "doubled, in 6 hours": (2, 6, {}),
    "doubled, in a day": (2, DAY, {}),
}
CHANGED = {
    Statistic.RATE: {
        "15% to 8%, in a week": (8 / 15, WEEK, {300: 0.8, 1000: 0.95}),
        "tripled, in 6 hours": (3, 6, {1000: 0.5}),
        "tripled, in a day": (3, DAY, {}),
    },
    Statistic.MEAN: _OF_LATENCY,
    Statistic.P95: _OF_LATENCY,
}


@dataclass(frozen=True)
class Simulation:
    """Seeded runs of one monitor, on one statistic and volume of traffic."""

    statistic: Statistic
    a_day: int
    history_days: int = 7
    # Of the reference and of each window.
    window_hours: int = SUGGESTED_HOURS
    # Before the reference the agent was another, so that history only shows the rhythm.
    was_redeployed: bool = False
    seed: int = 0
    batches: int = 20

    def run(self, kinds: list[Traffic], runs: int, hours: int) -> Floats:
        """By kind and run: the hour of the first change, negative for a fall. 0 is none."""
        found = [
            self.first_changes(self.draw(kinds, runs // self.batches, hours, batch))
            for batch in range(self.batches)
        ]
        return np.concatenate([each.reshape(len(kinds), -1) for each in found], axis=1)

    def draw(self, kinds: list[Traffic], runs: int, hours: int, batch: int) -> Hourly:
        generator = np.random.default_rng([self.seed, self.a_day, batch])
        offset = (batch + generator.random()) * WEEK / self.batches
        span = range(-self.history_days * DAY, hours)
        arrivals = Arrivals.draw(generator, self.a_day, span, offset)
        drawn = [kind.draw(generator, self.statistic, arrivals, runs) for kind in kinds]
        return replace(drawn[0], sums=np.concatenate([each.sums for each in drawn]))

    def looks(self, hours: int) -> Iterator[tuple[Window, int, int]]:
        """Until a material change the reference stays, so all runs share these."""
        length = self.window_hours * _HOUR
        window = after_deployment(_DEPLOYED, None, length, length)
        for hour in range(1, hours + 1):
            yield window, (window.current.since - _DEPLOYED) // _HOUR, hour
            if _DEPLOYED + hour * _HOUR >= window.current.until:
                window = window.following()

    def first_changes(self, traffic: Hourly) -> Floats:
        since = max(traffic.start, -self.window_hours)
        earlier = traffic.between(traffic.start, since) if traffic.start < since else None
        history = (None, earlier) if self.was_redeployed else (earlier, None)
        baseline = Expectation(traffic.between(since, 0), *history)
        threshold = usual_threshold(self.statistic, made_up.LEVELS[self.statistic])
        found = np.zeros(len(traffic.sums))
        for window, start, end in self.looks(traffic.end):
            current = traffic.between(start, end)
            if start and end == start + 1:
                later = traffic.between(max(0, start - LATER // _HOUR), start)
                baseline = replace(baseline, later=later)
            if min(current.n, baseline.reference.n) < suggested_samples(self.statistic):
                continue
            is_young = window.could_be_an_outage(_DEPLOYED + end * _HOUR, _DEPLOYED)
            limits = baseline.contrast(current, threshold, window.number, None, is_young).limits
            signs = 1.0 * limits.above(threshold) - limits.below(threshold)
            found = np.where(found, found, signs * end)
            if found.all():
                break
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--statistic", type=Statistic, choices=list(CHANGED), default="rate")
    parser.add_argument("--history-days", type=int, default=7)
    parser.add_argument("--window-hours", type=int, default=SUGGESTED_HOURS)
    parser.add_argument("--redeployed", action="store_true", help="Just before the reference.")
    parser.add_argument("--batches", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options, started = parser.parse_args(), time.process_time()
    changed, rows, missed = CHANGED[options.statistic], dict[str, list[float]](), []
    for a_day in VOLUMES:
        simulation = Simulation(
            options.statistic,
            a_day,
            options.history_days,
            options.window_hours,
            options.redeployed,
            options.seed,
            options.batches,
        )
        found = simulation.run([kind for kind, _ in UNCHANGED.values()], options.runs, 30 * DAY)
        for (name, (_, most)), share in zip(
            UNCHANGED.items(), (found != 0).mean(axis=1), strict=True
        ):
            rows.setdefault(f"False: {name}", []).append(share)
            missed += [f"{name} at {a_day:,}"] * bool(share > most)
        for name, (factor, hours, targets) in changed.items():
            # How soon a change is found depends much on the hour of its deployment.
            finer = replace(simulation, batches=min(5 * options.batches, options.runs))
            found = finer.run([Traffic(made_up.both, change=factor)], options.runs, hours)
            share = float((np.sign(found) == np.sign(factor - 1)).mean())
            rows.setdefault(f"Found: {name}", []).append(share)
            missed += [f"{name} at {a_day:,}"] * (share < targets.get(a_day, 0))
    print(f"{'Traces a day':40}", *(f"{a_day:8,}" for a_day in VOLUMES))
    for name, shares in rows.items():
        print(f"{name:40}", *(f"{share:8.1%}" for share in shares))
    print(f"{found.shape[1]:,} runs each, in {time.process_time() - started:.0f} CPU seconds")
    if missed:
        sys.exit(f"Targets missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
