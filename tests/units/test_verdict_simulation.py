"""A small, seeded version of benchmarks/verdicts.py."""

from dataclasses import replace

import numpy as np
import pytest

from app.stats.comparison import History, compare
from app.stats.samples import Sample
from app.stats.terms import Criterion, Statistic
from benchmarks.verdict_traffic import Traffic, both
from benchmarks.verdicts import UNCHANGED, Simulation

RATE = Statistic.RATE
KINDS = [kind for kind, _ in UNCHANGED.values()]


@pytest.mark.parametrize(
    "simulation",
    [
        Simulation(RATE, 10_000, batches=2),
        Simulation(RATE, 1000, history_days=21, window_hours=24, batches=2),
        Simulation(RATE, 10_000, history_days=21, window_hours=24, was_redeployed=True, batches=2),
        Simulation(Statistic.MEAN, 1000, batches=2),
        Simulation(Statistic.P95, 10_000, batches=1),
    ],
    ids=["suggested", "days", "redeployed", "mean", "p95"],
)
def test_an_unchanged_agent_rarely_gets_a_verdict(simulation):
    false = simulation.run(KINDS, runs=20, hours=10 * 24) != 0
    assert false.mean() <= 0.025
    assert false.mean(axis=1).max() <= 0.15


def test_real_changes_are_found_under_both_rhythms():
    simulation = Simulation(RATE, 1000, batches=5)
    assert (simulation.run([Traffic(both, change=8 / 15)], 100, 168) < 0).mean() >= 0.95
    at_any_hour = replace(simulation, batches=50)
    assert (at_any_hour.run([Traffic(both, change=3)], 200, 6) > 0).mean() >= 0.5


def test_runs_in_a_batch_end_as_a_monitor_would_end_each():
    simulation = Simulation(RATE, 1000, window_hours=24)
    kinds = [Traffic(both, change=change) for change in (0.4, 1, 1.7)]
    traffic = simulation.draw(kinds, runs=2, hours=48, batch=0)

    def sample(run, start, end):
        part = traffic.between(start, end)
        counts = part.counts.astype(int)
        hours = zip(counts, part.totals[run], strict=True)
        values = np.concatenate([[], *(np.arange(n) < failed for n, failed in hours)])
        return Sample(values, hours=np.repeat(part.hours, counts))

    def first_change(run):
        for window, start, end in simulation.looks(48):
            history = History(sample(run, -168, -24), later=sample(run, 0, start))
            sides, is_young = (sample(run, -24, 0), sample(run, start, end)), 24 < end <= 27
            found = compare(*sides, Criterion(RATE, False, 0.02), window.number, history, is_young)
            if (
                sign := {"improved": -1, "regressed": 1}.get(found.conclusion)
                if sides[1].n >= 30
                else 0
            ):
                return sign * end
        return 0

    together = simulation.first_changes(traffic).tolist()
    assert {-1, 0, 1} == set(np.sign(together))
    assert together == [first_change(run) for run in range(6)]
