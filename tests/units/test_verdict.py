import numpy as np
import pytest

from app.domain.improvements.verdict import judge


def verdict(won, lost, same, use=1, min_effect=0.05, rivals=0, units=None):
    baseline = [0.0] * won + [1.0] * lost + [1.0] * same
    finalist = [1.0] * won + [0.0] * lost + [1.0] * same
    units = units or [str(index) for index in range(len(baseline))]
    return judge(units, baseline, [finalist] + [baseline] * rivals, use, min_effect)[0]


def test_six_wins_and_no_loss_pass_the_first_look_and_five_do_not():
    assert verdict(6, 0, 34).verified
    doubtful = verdict(5, 0, 35)
    assert not doubtful.verified
    assert "could be chance" in doubtful.reason
    assert "holdout cases" in doubtful.reason


def test_a_second_look_and_further_finalists_each_need_more_evidence():
    assert not verdict(6, 0, 34, use=2).verified
    assert not verdict(6, 0, 34, rivals=1).verified
    assert verdict(6, 0, 34, rivals=1).comparison.p_value == pytest.approx(2 / 64)


def test_a_sure_gain_must_still_reach_the_least_effect():
    assert verdict(10, 0, 190).verified
    assert "must reach 5 points" in verdict(10, 0, 191).reason
    assert verdict(10, 0, 191, min_effect=0.01).verified


def test_duplicates_count_once():
    assert not verdict(
        20, 0, 20, units=["same"] * 20 + [str(index) for index in range(20)]
    ).verified


@pytest.mark.parametrize(("unscored", "verified"), [(5, True), (6, False)])
def test_ninety_five_percent_must_be_scored_on_both_sides(unscored, verified):
    baseline = [None] * unscored + [0.0] * (100 - unscored)
    found = judge(list(map(str, range(100))), baseline, [[1.0] * 100], 1, 0.05)[0]
    assert found.verified is verified
    assert (found.comparison.baseline, found.comparison.candidate) == (0, 1)


def test_a_case_unscored_only_for_the_finalist_is_a_loss():
    baseline, finalist = [0.0] * 7 + [1.0] * 93, [1.0] * 96 + [None] * 4
    found = judge(list(map(str, range(100))), baseline, [finalist], 1, 0)[0]
    assert (found.comparison.won, found.comparison.lost, found.verified) == (7, 4, False)


def test_nothing_scored_gives_unknowns_and_no_zeros():
    found = judge(["a", "b"], [None, None], [[None, None]], 1, 0.05)[0].comparison
    assert (found.baseline, found.candidate, found.p_value, found.gain) == (None,) * 4


def test_pressing_go_ten_times_rarely_verifies_a_change_that_does_nothing():
    generator, units = np.random.default_rng(0), list(map(str, range(60)))

    def lucky(use):
        baseline, *finalists = (generator.random((4, 60)) < 0.6).astype(float).tolist()
        return any(found.verified for found in judge(units, baseline, finalists, use, 0.05))

    assert np.mean([any(lucky(use) for use in range(1, 11)) for _ in range(300)]) <= 0.05
