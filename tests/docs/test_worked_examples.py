"""The concept pages' worked examples show what the statistics really give."""

import numpy as np
import pytest

from app.domain.changes import PairedComparison
from app.stats import Criterion, History, Sample, Statistic, compare, lead, sign_flip_p_value
from tests.docs.pages import PAGES

WEEK, TRACES_AN_HOUR, OFFICE_HOURS = 168, 40, 8


def text_of(page):
    return PAGES[page].path.read_text("utf-8").replace("\N{MINUS SIGN}", "-")


@pytest.mark.parametrize(("won", "lost"), [(1, 7), (11, 2), (4, 3)])
def test_the_race(won, lost):
    assert f"| {won} | {lost} | {lead([1] * won + [-1] * lost):+.1f} |" in text_of("search")


@pytest.mark.parametrize(("won", "lost"), [(19, 4), (15, 5), (12, 6)])
def test_the_holdout(won, lost):
    baseline = [1] * 62 + [0] * 38
    finalist = [0] * lost + baseline[lost:-won] + [1] * won
    pairs = PairedComparison.of_scores(list(map(str, range(100))), baseline, finalist)
    _, _, gain = pairs.intervals()
    shown = f"{100 * gain.estimate:+.0f} points ({100 * gain.low:+.1f} to {100 * gain.high:+.1f})"
    p_value = sign_flip_p_value(pairs.differences, 0.025)
    row = f"| {sum(finalist)} | {won} | {lost} | {shown} | {p_value:.2g} |"
    assert row in text_of("verification")


def traffic(hours, failures_by_day, failures_by_night):
    failures = np.where(hours % 24 < OFFICE_HOURS, failures_by_day, failures_by_night)
    failed = np.arange(TRACES_AN_HOUR) < failures[:, None]
    return Sample(failed.ravel(), hours=np.repeat(hours, TRACES_AN_HOUR))


@pytest.mark.parametrize("hours", [8, 24, 72])
def test_the_deployment(hours):
    before, after = traffic(np.arange(-WEEK, 0), 8, 2), traffic(np.arange(hours), 4, 1)
    found = compare(before, after, Criterion(Statistic.RATE, False, 0.02), history=History())
    change = found.difference
    shown = f"{100 * change.estimate:.0f} ({100 * change.low:.1f} to {100 * change.high:.1f})"
    levels = f"{found.current.estimate:.0%} | {found.expected:.0%}"
    row = f"| {after.n:,} | {levels} | {shown} | `{found.conclusion.value}` |"
    assert row in text_of("production-verdicts")
