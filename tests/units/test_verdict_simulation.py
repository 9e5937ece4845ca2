"""A small, seeded version of benchmarks/verdicts.py."""

from dataclasses import replace

import pytest

from app.stats.comparison import judge
from app.stats.terms import Criterion, Statistic
from benchmarks.verdict_traffic import USUAL_THRESHOLDS, Traffic, falling
from benchmarks.verdicts import DAY, FALLING, UNCHANGED, Scenario, first_changes, simulate


def named(scenario):
    return f"{scenario.traffic.statistic}-{scenario.traffic.correlation}"


@pytest.mark.parametrize(
    "scenario", [one for one in UNCHANGED if one.window_hours == DAY], ids=named
)
def test_an_unchanged_agent_rarely_gets_a_verdict_in_30_days(scenario):
    at_threshold_0, _, plain = (simulate(scenario, 100) != 0).mean(axis=1)
    assert at_threshold_0 <= 0.05
    assert plain > 0.5


def test_failures_falling_from_15_to_8_percent_are_found_in_a_week():
    assert (simulate(FALLING, 200)[1] == -1).mean() >= 0.9


@pytest.mark.parametrize(
    "traffic",
    [
        Traffic(Statistic.RATE, 0.1, failures=falling),
        Traffic(Statistic.MEAN, 0.5, slowdown=2),
        Traffic(Statistic.P95, slowdown=4),
    ],
    ids=lambda traffic: traffic.statistic,
)
def test_runs_in_a_batch_end_as_a_monitor_would_end_each(traffic):
    scenario = Scenario(traffic, window_hours=2 * DAY, days=3)
    criterion = Criterion(traffic.statistic, False, USUAL_THRESHOLDS[traffic.statistic])
    if traffic.statistic is Statistic.RATE:
        criterion = replace(criterion, threshold=0)

    def first_change(values):
        for window, elapsed in scenario.looks():
            sides = (scenario.sample(values, period) for period in (window.reference, elapsed))
            seen, writes = window.seeing(judge(*sides, criterion, window.number).finding)
            if writes:
                return {"improved": -1, "regressed": 1}[seen.change]
        return 0

    runs = scenario.draw(8, seed=0)
    together = first_changes(scenario, runs)[int(criterion.threshold > 0)].tolist()
    assert any(together)
    assert together == [first_change(values) for values in runs]
