"""The corrected gain of blind review. benchmarks/reviews.py has the full runs."""

import numpy as np
import pytest

from app.stats import agreement, correct, corrected_gains
from benchmarks.reviews import coverage, false_verdicts, reviews_needed, simulate
from schemas.verdicts import ReviewOutcome


@pytest.mark.parametrize("pairs", [40, 200])
def test_reviews_undo_the_verdicts_of_a_biased_judge_whenever_the_person_stops(pairs):
    rates = false_verdicts(1000, pairs)
    assert rates.by_the_judge > 0.15
    assert rates.after_30_reviews <= rates.stopping_when_pleased <= 0.05


def test_a_fair_judge_saves_reviews():
    with_judge, alone = (np.median(reviews_needed(300, 400, it)) for it in (True, False))
    assert with_judge <= 0.8 * alone


@pytest.mark.parametrize("accuracy", [0.5, 0.85, 1])
@pytest.mark.parametrize("alike", [0, 300])
def test_all_rounds_cover_the_true_gain_together(accuracy, alike):
    drawn = simulate(1000, 100, gain=0.2, accuracy=accuracy, favour=0.1)
    found, true = corrected_gains(drawn.judge, drawn.person, alike), 0.2 * 100 / (100 + alike)
    assert ((found.low <= true) & (true <= found.high)).all(axis=1).mean() >= 0.94


def test_a_few_pairs_on_which_the_judge_is_quite_wrong_are_allowed_for():
    judge = np.repeat([1, 0], 50)
    person = np.where(np.arange(100) < 6, -1, judge)
    assert coverage(judge, person, 1000, 30)[1] >= 0.95


def test_the_first_reviews_change_nothing_unless_they_are_all_against():
    judged = [1, 1, 0, 1, -1] * 20
    for reviews in ([], [-1], [-1] * 9):
        found = correct(judged, reviews, 0, 0.05)
        assert (found.outcome, found.counted, found.gain) == (ReviewOutcome.TOO_FEW, 0, None)
    assert correct(judged, [1, -1] * 10, 0, 0.05).outcome is ReviewOutcome.TOO_FEW
    assert correct(judged, [1, -1] * 15, 0, 0.05).outcome is ReviewOutcome.UNCONFIRMED
    assert correct(judged, [-1] * 10, 0, 0.05).outcome is ReviewOutcome.REFUTED


def test_the_reviews_that_would_settle_it_do_if_they_go_on_alike():
    judged, person = [1, 1, 0, 0, -1] * 80, [1, 0, 0, 1, -1] * 80
    needed = correct(judged, person[:30], 0, 0.05).settled_at
    assert correct(judged, person[: needed - 30], 0, 0.05).outcome is ReviewOutcome.UNCONFIRMED
    assert correct(judged, person[:needed], 0, 0.05).outcome is ReviewOutcome.CONFIRMED
    assert correct(judged[:40], person[:30], 0, 0.05).settled_at is None


def test_agreement_counts_a_tie_against_a_preference_as_half():
    assert agreement([0.4, -1, 0, 1, 0], [1, 1, 1, 1, 0]).estimate == 2.5 / 4
    assert agreement([0, 0], [0, 0]) is None
