from itertools import product

import numpy as np
import pytest
from scipy import stats

from app.stats.intervals import mean_gain, mean_score, wilson
from app.stats.paired import (
    alpha_for_use,
    holm,
    sequential_p_value,
    sign_flip_p_value,
    units_needed,
)
from app.stats.stopping import StoppingRule


@pytest.mark.parametrize(("won", "lost"), [(1, 0), (6, 0), (14, 5), (3, 9), (0, 4), (400, 350)])
def test_zero_one_differences_get_the_exact_mcnemar_test(won, lost):
    expected = stats.binomtest(won, won + lost, alternative="greater").pvalue
    assert sign_flip_p_value([1] * won + [-1] * lost + [0] * 30, 0.025) == pytest.approx(expected)


def test_no_difference_is_no_evidence():
    assert sign_flip_p_value([0, 0, 0], 0.025) == 1


def test_graded_differences_agree_with_enumerating_every_flip():
    differences = np.array([0.9, 0.1, -0.4, 0.3, 0.3, 0.7, -0.1, 0.5, 0.2, 0.6, -0.3, 0.1])
    sums = np.array(list(product([1, -1], repeat=12))) @ np.abs(differences)
    exact = np.mean(sums >= differences.sum() - 1e-9)
    assert sign_flip_p_value(differences, 0.025) == pytest.approx(exact, abs=0.004)
    assert sign_flip_p_value(differences[::-1], 0.025) == sign_flip_p_value(differences, 0.025)


def test_many_small_wins_do_not_outvote_a_worse_mean():
    assert sign_flip_p_value([0.01] * 90 + [-0.9] * 10, 0.025) > 0.9


def test_a_tiny_alpha_gets_enough_draws_to_be_reached():
    assert sign_flip_p_value([1, 2] * 30, 2e-5) <= 2e-5 / 19


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_all_looks_at_a_holdout_together_spend_five_percent():
    assert alpha_for_use(1) == 0.025
    assert 0.0499 < sum(map(alpha_for_use, range(1, 10_000))) < 0.05


@pytest.mark.parametrize(("right", "n"), [(0, 10), (7, 20), (96, 96)])
def test_wilson_agrees_with_scipy(right, n):
    expected = stats.binomtest(right, n).proportion_ci(method="wilson")
    found = wilson(right / n, n)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_repeating_each_case_does_not_narrow_an_interval():
    scores = np.array([1, 0, 1, 1, 0, 1, 1, 0, 1, 1])
    for interval in (mean_score, mean_gain):
        once, repeated = interval(scores, [1] * 10), interval(5 * scores, [5] * 10)
        assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize(
    ("n", "wins", "losses"), [(15, 0.3, 0.05), (40, 0.05, 0.02), (100, 0.3, 0.15)]
)
def test_the_gain_interval_covers_the_true_gain(n, wins, losses):
    samples = np.random.default_rng(0).choice(
        [1, -1, 0], (2000, n), p=[wins, losses, 1 - wins - losses]
    )
    intervals = [mean_gain(sample, np.ones(n)) for sample in samples]
    assert np.mean([found.low <= wins - losses <= found.high for found in intervals]) >= 0.935


def test_the_advised_number_of_cases_finds_the_gain_about_four_times_in_five():
    n = units_needed([1] * 20 + [-1] * 10 + [0] * 70, 0.1, 0.025)
    samples = np.random.default_rng(0).choice([1, -1, 0], (1000, n), p=[0.2, 0.1, 0.7])
    assert 0.74 < np.mean([sign_flip_p_value(sample, 0.025) <= 0.025 for sample in samples]) < 0.87


def test_looking_several_times_spends_no_more_than_alpha():
    shares, alpha = [0.3, 0.6, 1.0], 0.2
    # Every way in which nine differences can fall, in three batches.
    for sizes in ([1] * 9, [1, 2, 3, 1, 1, 2, 3, 2, 1]):
        passed = 0
        for signs in product([1, -1], repeat=9):
            batches = np.split(np.multiply(signs, sizes), 3)
            passed += any(
                sequential_p_value(batches[:looks], shares[:looks], alpha) <= alpha
                for looks in (1, 2, 3)
            )
        assert 0.5 * alpha < passed / 2**9 <= alpha + 0.005


def test_a_gain_that_stopped_early_is_corrected_downwards_unless_the_stop_was_certain():
    rule = StoppingRule(100, 0.025, 0.05)
    narrow, certain = (mean_gain([1] * won + [0] * (30 - won), [1] * 30) for won in (9, 28))
    assert 0.24 < rule.corrected(30, narrow).estimate < narrow.estimate - 0.005
    assert rule.corrected(30, narrow).low <= narrow.low
    assert rule.corrected(30, certain).estimate == certain.estimate
