"""The verdict's interval for two cohorts, against the formulas written out, and on awkward data."""

import json
from dataclasses import asdict
from math import ceil, floor, hypot, log, sqrt

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

from app.stats.comparison import History, compare, describe
from app.stats.samples import Sample
from app.stats.terms import Conclusion, Criterion, Estimate, Statistic

RATE, MEAN, P95 = Statistic.RATE, Statistic.MEAN, Statistic.P95

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def lower(statistic, threshold=0.0):
    return Criterion(statistic, higher_is_better=False, threshold=threshold)


def failures(events, n, session_size=None):
    """The failures come first, so they fill whole sessions."""
    return Sample(np.arange(n) < events, session_size and np.arange(n) // session_size + 1)


def z_of(n_reference, n_current, k):
    alpha, r = 0.05 / (k * (k + 1)), 50 * n_current / (n_current + n_reference)
    return sqrt((1 + 1 / r) * log((1 + r) / alpha**2))


def wilson(share, n, z):
    """The two rates from which the observed one is z standard errors away."""
    return share, *sorted(np.roots([n + z**2, -2 * n * share - z**2, n * share**2]))


def square_and_add(reference, current, within=None):
    (old, old_low, old_high), (new, new_low, new_high) = reference, current
    down, up = hypot(new - new_low, old_high - old), hypot(new_high - new, old - old_low)
    return pytest.approx((new - old, new - old - down, new - old + up), abs=within)


def design_effect(values, sessions):
    totals = np.bincount(sessions, values - values.mean())[1:]
    return max(1, totals.var(ddof=1) * len(totals) / (values.var(ddof=1) * len(values)))


def correlated(sessions, seed, spread=1.0):
    generator, ids = np.random.default_rng(seed), np.repeat(np.arange(sessions) + 1, 12)
    return np.exp(generator.normal(0, spread, sessions)[ids - 1] + generator.random(len(ids))), ids


def limits(judgement):
    return tuple(vars(judgement.difference).values())


@pytest.mark.parametrize("k", [1, 2, 30])
def test_rates_join_wilson_limits_at_the_z_of_the_kth_window(k):
    z, level = z_of(400, 100, k), 1 - 2 * stats.norm.sf(z_of(400, 100, k))
    assert wilson(0.15, 400, z)[1:] == pytest.approx(
        tuple(stats.binomtest(60, 400).proportion_ci(level, "wilson"))
    )
    found = compare(failures(60, 400), failures(8, 100), lower(RATE), k)
    assert limits(found) == square_and_add(wilson(0.15, 400, z), wilson(0.08, 100, z))


def test_a_rates_current_side_takes_the_larger_design_effect():
    clustered, plain, z = failures(120, 1200, 12), failures(60, 1200), z_of(1200, 1200, 1)
    d = describe(clustered, RATE).design_effect
    assert d == pytest.approx(12, rel=0.01)
    assert limits(compare(clustered, plain, lower(RATE))) == square_and_add(
        wilson(0.1, 1200 / d, z), wilson(0.05, 1200 / d, z)
    )
    assert limits(compare(plain, clustered, lower(RATE))) == square_and_add(
        wilson(0.05, 1200, z), wilson(0.1, 1200 / d, z)
    )


def test_p95_joins_order_statistics_with_the_design_effect_of_being_above_it():
    sides, z = [correlated(900, 1), correlated(700, 2, spread=0.2)], z_of(900, 700, 2)
    d, expected = 1, []
    for values, ids in sides:
        n, ordered = len(values), np.sort(values)
        p95 = ordered[round(0.95 * n) - 1]
        d = max(d, design_effect(1.0 * (values > p95), ids))
        reach = z * sqrt(0.0475 * d / n)
        low, high = floor(n * (0.95 - reach)), ceil(n * (0.95 + reach))
        expected.append((p95, ordered[low - 1], ordered[high - 1]))
    found = compare(*(Sample(*side) for side in sides), lower(P95), 2)
    # The product reads p95 off a grid of ranks.
    assert limits(found) == square_and_add(*expected, within=0.25)


def test_p95_is_unbounded_beyond_the_sample():
    slow, quick = Sample(np.arange(5000.0) + 9000), Sample(np.arange(100.0))
    found = compare(slow, quick, lower(P95))
    assert (found.conclusion, found.difference.high) == (Conclusion.TOO_UNCERTAIN, None)
    assert compare(quick, slow, lower(P95)).difference.low is None


@pytest.mark.parametrize("spread", [0.1, 1.5])
def test_means_give_the_current_side_at_least_the_references_variance(spread):
    sides = (old, _), (new, _) = correlated(50, 1), correlated(20, 2, spread)
    v_old, v_new = (values.var(ddof=1) * design_effect(values, ids) for values, ids in sides)
    assert (v_new > v_old) == (spread > 1)
    reach = z_of(600, 240, 3) * sqrt(max(v_new, v_old) / 240 + v_old / 600)
    change = new.mean() - old.mean()
    found = compare(*(Sample(*side) for side in sides), lower(MEAN), 3)
    assert limits(found) == pytest.approx((change, change - reach, change + reach))


def test_the_design_effect_is_at_least_1_and_no_session_is_no_cluster():
    alternating, halves = np.arange(240) % 2, np.arange(240) < 120
    assert describe(Sample(alternating, np.arange(240) // 2 + 1), RATE).design_effect == 1
    assert describe(Sample(halves, np.zeros(240, dtype=int)), RATE).design_effect == 1
    half_named = describe(Sample(halves, [None] * 120 + list("abcdefghij") * 12), RATE)
    assert half_named.design_effect == pytest.approx(6.5, rel=0.01)


def test_where_sessions_cannot_be_measured_their_traces_count_as_one():
    assert describe(Sample(np.arange(108) % 2, np.arange(108) // 12 + 1), RATE).design_effect == 12
    assert describe(failures(0, 1200, 12), RATE).design_effect == 12
    one_slow_session = Sample([900, 901] * 6, ["a"] * 12)
    found = compare(Sample(*correlated(100, 1)), one_slow_session, lower(MEAN))
    assert limits(found)[1:] == (None, None)


def test_a_side_without_events_borrows_the_other_sides_design_effect():
    ids = np.arange(1200) // 12 + 1
    scattered = Sample(np.arange(1200) % 12 == 0, ids)
    assert (
        compare(scattered, failures(0, 1200, 12), lower(RATE)).difference
        == compare(failures(100, 1200), failures(0, 1200), lower(RATE)).difference
    )


@pytest.mark.parametrize(
    ("events", "higher_is_better", "finding"),
    [
        (1000, False, Conclusion.IMPROVED),
        (1000, True, Conclusion.REGRESSED),
        (5000, False, Conclusion.REGRESSED),
        (5000, True, Conclusion.IMPROVED),
        (3000, False, Conclusion.NO_MATERIAL_CHANGE),
        # Surely lower, and surely by less than the threshold.
        (2500, False, Conclusion.NO_MATERIAL_CHANGE),
        # Surely lower, and perhaps by more.
        (2000, False, Conclusion.TOO_UNCERTAIN),
    ],
)
def test_the_whole_interval_decides(events, higher_is_better, finding):
    sides = failures(3000, 20_000), failures(events, 20_000)
    criterion = Criterion(RATE, higher_is_better, threshold=0.05)
    assert compare(*sides, criterion).conclusion is finding


def test_sides_that_do_not_overlap_are_not_yet_a_verdict():
    compared = compare(failures(150, 1000), failures(103, 1000), lower(RATE))
    assert compared.current.high < compared.reference.low
    assert compared.conclusion is Conclusion.TOO_UNCERTAIN


def test_a_few_traces_without_failure_are_no_recovery():
    compared = compare(failures(150, 1000), failures(0, 20), lower(RATE))
    assert compared.conclusion is Conclusion.TOO_UNCERTAIN
    assert compared.current.zero_events
    assert compared.current.high > compared.reference.estimate


def test_the_traces_needed_settle_it_and_far_fewer_do_not():
    def with_traces(n):
        return compare(failures(300, 2000), failures(round(0.08 * n), n), lower(RATE, 0.02))

    needed = with_traces(100).traces_needed
    assert with_traces(round(100 + 1.05 * needed)).conclusion is Conclusion.IMPROVED
    assert with_traces(round(100 + 0.8 * needed)).conclusion is Conclusion.TOO_UNCERTAIN
    assert with_traces(5000).traces_needed is None


def test_a_small_reference_needs_traces_on_both_sides():
    def with_traces(n):
        return compare(failures(n // 10, n), failures(n // 10, n), lower(RATE, 0.02))

    small = with_traces(100)
    assert small.traces_needed is None
    assert with_traces(small.traces_needed_a_side).conclusion is Conclusion.NO_MATERIAL_CHANGE
    assert with_traces(small.traces_needed_a_side * 8 // 10).conclusion is Conclusion.TOO_UNCERTAIN
    on_the_threshold = compare(failures(10, 100), failures(10, 100), lower(RATE))
    assert on_the_threshold.traces_needed_a_side is None


@pytest.mark.parametrize("statistic", [RATE, MEAN, P95])
@pytest.mark.parametrize("sessions", [30, 400])
def test_any_order_gives_the_same_bits(statistic, sessions):
    def result(seed):
        sides = []
        for values, ids in (correlated(sessions, 1), correlated(sessions, 2)):
            values = values > 3 if statistic is RATE else np.where(values < 1, -0.0, values)
            order = np.random.default_rng(seed).permutation(len(ids))
            hours = ids[order] % 48 - (0 if sides else 48)
            sides.append(Sample(values[order], [f"s{one}" for one in ids[order]], hours))
        return repr(compare(*sides, lower(statistic, 0.1), history=History()))

    assert result(1) == result(2) == result(3)


@pytest.mark.parametrize("statistic", [MEAN, P95])
@pytest.mark.parametrize("value", [0.1, -3.3, 1e308, 5e-324])
def test_constant_values_show_no_change_even_at_threshold_0(statistic, value):
    compared = compare(Sample([value] * 5001), Sample([value] * 777), lower(statistic))
    assert compared.conclusion is Conclusion.NO_MATERIAL_CHANGE
    assert compared.difference == Estimate(0, 0, 0)
    assert compared.current.low == compared.reference.estimate == value


@pytest.mark.parametrize("unit", [2.0**-1000, -1, 2.0**1000])
def test_the_unit_changes_nothing(unit):
    sides = correlated(50, 1), correlated(50, 2)
    usual = limits(compare(*(Sample(*side) for side in sides), lower(MEAN)))
    scaled = limits(compare(*(Sample(values * unit, ids) for values, ids in sides), lower(MEAN)))
    assert sorted(one / unit for one in scaled) == pytest.approx(sorted(usual))


_TRACES = st.lists(
    st.tuples(
        st.floats(allow_nan=False, allow_infinity=False), st.integers(0, 3), st.integers(0, 167)
    )
)


@settings(deadline=None)
@given(st.tuples(*[_TRACES] * 5), st.sampled_from(Statistic), st.integers(1, 10**6), st.booleans())
def test_any_values_give_finite_numbers_in_order(periods, statistic, window, are_cohorts):
    starts = (0 if are_cohorts else -168, 0 if are_cohorts else 168, -336, -504, 0)
    reference, current, *others = (
        Sample(
            [value > 0 if statistic is RATE else value for value, _, _ in traces],
            [session for _, session, _ in traces],
            [start + hour for _, _, hour in traces],
        )
        for traces, start in zip(periods, starts, strict=True)
    )
    history = None if are_cohorts else History(*others)
    compared = compare(reference, current, lower(statistic), window, history)
    json.dumps(asdict(compared), allow_nan=False)
    for one in (compared.difference, compared.reference, compared.current):
        known = [number for number in (one.low, one.estimate, one.high) if number is not None]
        assert known == sorted(known)


def test_what_is_no_sample_is_refused():
    with pytest.raises(ValueError, match="finite"):
        Sample([1, float("nan")])
    with pytest.raises(ValueError, match="one session id for each"):
        Sample([1, 2], [1])
    with pytest.raises(ValueError, match="0 or 1"):
        describe(Sample([2]), RATE)
