"""Each side's own interval, against scipy."""

import numpy as np
import pytest
from scipy import stats

from app.stats.comparison import describe
from app.stats.samples import Sample
from app.stats.terms import Side, Statistic


def latencies(n, sigma=1.0):
    return np.random.default_rng(n).lognormal(7, sigma, n)


def nearest_rank_p95(values, axis=-1):
    return np.percentile(values, 95, axis=axis, method="inverted_cdf")


def bootstrap(values, statistic, resamples):
    return stats.bootstrap(
        (values,), statistic, n_resamples=resamples, method="percentile", rng=1, batch=200
    )


@pytest.mark.parametrize(("events", "n"), [(0, 1), (0, 50), (1, 7), (30, 200), (50, 50), (3, 9999)])
def test_a_rate_has_wilsons_interval(events, n):
    side = describe(Sample(np.arange(n) < events), Statistic.RATE)
    expected = stats.binomtest(events, n).proportion_ci(method="wilson")
    assert (side.estimate, side.n) == (events / n, n)
    assert (side.low, side.high) == pytest.approx(tuple(expected), rel=1e-12, abs=0)


def test_zero_failures_come_with_their_upper_bound():
    side = describe(Sample([0] * 50), Statistic.RATE)
    assert (side.zero_events, side.low, round(side.high, 3)) == (True, 0, 0.071)
    assert not describe(Sample([0] * 49 + [1]), Statistic.RATE).zero_events


def test_a_score_of_zeros_and_ones_is_a_rate_and_a_cost_is_not():
    assert describe(Sample([1] * 50), Statistic.SCORE) == describe(Sample([1] * 50), Statistic.RATE)
    graded = Sample([0, 0.5, 1] * 20)
    assert describe(graded, Statistic.SCORE) == describe(graded, Statistic.MEAN)
    assert describe(Sample([0] * 50), Statistic.MEAN) == Side(0, 0, 0, 50, 1, zero_events=False)


@pytest.mark.parametrize(("n", "sigma"), [(30, 1), (1000, 1), (5000, 0.1), (12_000, 2.5)])
def test_a_mean_has_the_percentile_bootstrap_also_from_bins(n, sigma):
    values = latencies(n, sigma)
    side, expected = describe(Sample(values), Statistic.MEAN), bootstrap(values, np.mean, 4000)
    assert side.estimate == pytest.approx(values.mean(), rel=1e-12)
    # A limit's resampling error is about 0.07 standard errors, and more in a long tail.
    error = 0.25 * expected.standard_error
    assert (side.low, side.high) == pytest.approx(tuple(expected.confidence_interval), abs=error)


def test_bins_keep_the_skew_of_one_extreme_value():
    side = describe(Sample(np.append(np.ones(99_999), 100_001)), Statistic.MEAN)
    # The extreme is drawn not at all in 37% of resamples, and up to 3 times in 98%.
    assert (side.low, side.estimate) == pytest.approx((1, 2))
    assert 4 <= round(side.high, 6) <= 5


@pytest.mark.parametrize("n", [2, 20, 100, 1001])
def test_p95_has_the_percentile_bootstrap_in_closed_form(n):
    values = latencies(n)
    side = describe(Sample(values), Statistic.P95)
    expected = bootstrap(values, nearest_rank_p95, 4000).confidence_interval
    assert side.estimate == nearest_rank_p95(values)
    ranks = np.searchsorted(np.sort(values), [(side.low, side.high), tuple(expected)])
    assert ranks[0] == pytest.approx(ranks[1], abs=1)
    # A resample's p95 is at most the j-th value when enough of its draws are.
    reached = stats.binom.sf(np.ceil(n * 19 / 20) - 1, n, np.arange(1, n + 1) / n)
    assert ranks[0].tolist() == np.searchsorted(reached, [0.025, 0.975]).tolist()


@pytest.mark.parametrize("statistic", [Statistic.MEAN, Statistic.P95])
def test_one_value_has_no_limits_and_none_has_no_estimate(statistic):
    assert describe(Sample([7]), statistic) == Side(7, None, None, 1, 1, zero_events=False)
    assert describe(Sample([], []), statistic) == Side(None, None, None, 0, 1, zero_events=False)
