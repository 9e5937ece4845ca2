"""Verdicts on single traces with rhythms, outages and awkward histories."""

import numpy as np
import pytest

from app.stats import summaries
from app.stats.comparison import History, compare
from app.stats.samples import Sample
from app.stats.terms import BaselineBasis, Conclusion, Criterion, Doubt, Statistic
from app.stats.trial import run_trial

RATE, MEAN, P95 = Statistic.RATE, Statistic.MEAN, Statistic.P95
CRITERIA = {
    RATE: Criterion(RATE, False, 0.02),
    MEAN: Criterion(MEAN, False, 20),
    P95: Criterion(P95, False, 35),
}
CHANGES = (Conclusion.IMPROVED, Conclusion.REGRESSED)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
each_statistic = pytest.mark.parametrize("statistic", CRITERIA)


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    """The bootstrap gives only each side's own interval, on which no verdict depends."""
    monkeypatch.setattr(summaries, "_RESAMPLES", summaries._RESAMPLES_AT_ONCE)


def rhythmic(hours):
    """A weekend begins 5 hours after the deployment, and the office's hours are worse."""
    return np.where((hours - 5) % 168 < 48, 0.7, 1) * np.where(hours % 24 // 8 == 1, 1.2, 1)


def traces(statistic, start, end, factor=rhythmic, pace=lambda _: 200, change=1):
    generator, hours = np.random.default_rng(start + 1000), np.arange(start, end)
    hours = np.repeat(hours, np.broadcast_to(pace(hours), len(hours)))
    level = factor(hours) * change
    if statistic is RATE:
        return Sample(generator.random(len(hours)) < 0.15 * level**2, hours=hours)
    return Sample(200 * level * generator.lognormal(0, 0.3, len(hours)), hours=hours)


def looks(statistic, reference, history=None, hours=(2, 6, 24, 48, 100, 168), **traffic):
    criterion, history = CRITERIA[statistic], history or History()
    currents = (traces(statistic, 0, end, **traffic) for end in hours)
    return [compare(reference, each, criterion, history=history) for each in currents]


def changes(found):
    return [each.conclusion for each in found if each.conclusion in CHANGES]


@each_statistic
def test_a_rhythm_is_expected_and_a_change_that_it_hides_is_found(statistic):
    reference = traces(statistic, -168, 0)
    unchanged = looks(statistic, reference)
    assert changes(unchanged) == []
    assert unchanged[-1].conclusion is Conclusion.NO_MATERIAL_CHANGE
    weekend = unchanged[3]
    assert weekend.expected == pytest.approx(weekend.current.estimate, rel=0.06)
    assert weekend.expected < 0.85 * weekend.reference.estimate

    (worse,) = looks(statistic, reference, hours=[48], change=1.3)
    assert worse.current.estimate == pytest.approx(worse.reference.estimate, rel=0.12)
    assert (worse.conclusion, worse.basis) == (Conclusion.REGRESSED, BaselineBasis.HOUR_OF_WEEK)


@each_statistic
def test_a_short_reference_takes_the_rhythm_from_older_weeks_but_not_their_level(statistic):
    reference = traces(statistic, -24, 0)
    history = History(older=traces(statistic, -504, -24, change=1.1))
    unchanged = looks(statistic, reference, history)
    assert changes(unchanged) == []
    assert unchanged[3].basis is BaselineBasis.OLDER_WEEKS
    assert unchanged[3].expected < 0.85 * unchanged[3].reference.estimate
    assert changes(looks(statistic, reference, history, [168], change=1.4)) == [
        Conclusion.REGRESSED
    ]


@each_statistic
@pytest.mark.parametrize("then", [0.4, 1.7])
def test_a_rhythm_that_has_grown_or_shrunk_with_the_level_is_no_change(statistic, then):
    history = History(older=traces(statistic, -504, -24, change=then))
    assert changes(looks(statistic, traces(statistic, -24, 0), history, hours=[24, 48])) == []


@each_statistic
@pytest.mark.parametrize(
    ("hours", "basis"), [(2, BaselineBasis.ALL_HOURS), (24, BaselineBasis.HOUR_OF_DAY)]
)
def test_with_little_history_only_more_than_a_usual_rhythm_counts(statistic, hours, basis):
    reference = traces(statistic, -hours, 0, pace=lambda _: 1000)
    unchanged = looks(statistic, reference)
    assert changes(unchanged) == []
    assert unchanged[3].basis is basis
    assert hours == 2 or unchanged[3].doubt is Doubt.RHYTHM
    assert changes(looks(statistic, reference, hours=[4], change=2.5)) == [Conclusion.REGRESSED]


@each_statistic
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda hours: np.where(hours // 24 == -6, 2000, 60), lambda _: 60),
        (lambda hours: np.where(hours // 12 % 5 == 2, 0, 200), lambda _: 200),
        (lambda hours: 300 * (hours % 24 // 8 == 1) * (hours % 168 > 48),) * 2,
    ],
    ids=["one busy day", "gaps", "office hours"],
)
def test_uneven_traffic_gives_no_false_verdict_and_hides_no_change(statistic, before, after):
    reference = traces(statistic, -168, 0, pace=before)
    assert changes(looks(statistic, reference, pace=after)) == []
    worse = looks(statistic, reference, hours=[168], pace=after, change=1.4)
    assert changes(worse) == [Conclusion.REGRESSED]


@each_statistic
@pytest.mark.parametrize("shift", [-1, 1])
def test_a_clock_change_is_no_change(statistic, shift):
    def moved(hours):
        return rhythmic(hours + shift)

    reference = traces(statistic, -168, 0)
    assert changes(looks(statistic, reference, hours=[5, 6, 9, 17, 54], factor=moved)) == []


@each_statistic
def test_an_outage_is_no_regression_and_its_absence_no_gain(statistic):
    def outage(first):
        return lambda hours: rhythmic(hours) * np.where(abs(hours - first - 0.5) < 1, 4, 1)

    found = looks(statistic, traces(statistic, -168, 0), hours=[4, 6, 24], factor=outage(2))
    assert changes(found) == []
    assert found[1].doubt is Doubt.OUTAGE
    assert changes(looks(statistic, traces(statistic, -168, 0, outage(-166)))) == []


def test_weeks_that_the_reference_does_not_resemble_give_no_verdict():
    """The agent got better a week before the deployment, and nobody recorded it."""
    history = History(unchanged=traces(RATE, -672, -168, change=1.5))
    assert changes(looks(RATE, traces(RATE, -168, 0), history)) == []


@each_statistic
def test_a_trial_names_changes_that_are_then_found(statistic):
    def steady(hours):
        return np.ones(len(hours))

    reference = traces(statistic, -168, 0, steady, lambda _: 60)
    tried = run_trial(reference, History(), CRITERIA[statistic], 168, min_samples=30)
    assert [each.hours for each in tried.sensitivities] == [6, 24, 168]
    assert (tried.replayed_hours, tried.false_verdict) == (84, None)

    def finding(hours, change):
        current = traces(statistic, 0, hours, steady, lambda _: 60)
        values = current.rows[0] + change
        if statistic is RATE:
            values = np.random.default_rng(0).random(current.n) < 0.15 + change
        current = Sample(values, hours=current.hours)
        return compare(reference, current, CRITERIA[statistic], history=History()).conclusion

    for each in tried.sensitivities:
        assert finding(each.hours, 1.6 * each.change) is Conclusion.REGRESSED
        assert finding(each.hours, 0.5 * each.change) not in CHANGES
