from dataclasses import replace
from uuid import uuid4

import numpy as np
import pytest

from app.domain.changes.comparison import fewest_units, means, quality_guardrail
from app.domain.changes.models import Attempt, Means
from app.domain.datasets.models import CasePart, Split
from app.domain.execution.rollouts import Ending, Rollout, combine_repeats
from app.domain.improvements import replays, verdict as verdicts
from app.domain.improvements.verification import has_had_its_chance, trade_off, verify
from app.domain.search.objective import COST, CUSTOM, LATENCY, RELIABILITY, Objective
from app.stats.intervals import lower_bound
from benchmarks.simulation.project import Measurement, Task, Texts, cases
from schemas.verdicts import QualityBasis

CRASH = Rollout(Ending.EXITED, score=0, quality=0)


def judge(units, baseline, finalists, use, min_effect):
    before, *after = (
        [Rollout(Ending.ANSWERED, score) for score in side] for side in (baseline, *finalists)
    )
    return verdicts.judge(Objective(min_effect=min_effect), units, before, after, use)


def answers(amounts, quality=1.0, answer="a"):
    return [
        Rollout(
            Ending.ANSWERED,
            quality,
            quality=quality,
            latency_ms=amount,
            cost_usd=amount,
            output_hash=answer,
        )
        for amount in amounts
    ]


def decide(goal, baseline, finalist, **options):
    units = list(map(str, range(len(baseline))))
    return verdicts.judge(Objective(goal, **options), units, baseline, [finalist], 1)[0]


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


@pytest.mark.parametrize("goal", [LATENCY, COST], ids=lambda goal: goal.name)
def test_an_amount_must_fall_by_five_percent_of_the_baseline(goal):
    baseline = answers(range(100, 140))
    found = decide(goal, baseline, answers(0.94 * amount for amount in range(100, 140)))
    assert found.verified
    assert found.comparison.effect == pytest.approx(0.06)
    small = decide(goal, baseline, answers(0.96 * amount for amount in range(100, 140)))
    assert "gained only 4%, and a gain must reach 5%" in small.reason


def test_being_faster_on_most_cases_does_not_hide_a_worse_mean():
    found = decide(LATENCY, answers([100] * 100), answers([50] * 95 + [1700] * 5))
    assert (found.verified, found.comparison.won) == (False, 95)


def test_a_doubtful_saving_says_how_many_cases_would_settle_it():
    found = decide(LATENCY, answers([100] * 40), answers([30, 150] * 20))
    assert "could be chance" in found.reason
    assert "About 280 holdout cases" in found.reason


@pytest.mark.parametrize("goal", [LATENCY, COST], ids=lambda goal: goal.name)
def test_a_crash_is_neither_fast_nor_cheap_even_with_quality_unguarded(goal):
    quick = replace(CRASH, latency_ms=1, cost_usd=0)
    found = decide(goal, answers([100] * 40), answers([100] * 20) + [quick] * 20, margin=1)
    assert (found.verified, found.comparison.won, found.comparison.lost) == (False, 0, 20)
    assert means([*answers([100]), quick]).latency_ms == 100


def test_a_crash_of_the_baseline_is_no_saving():
    found = decide(LATENCY, answers([100] * 20) + [CRASH] * 20, answers([100] * 40))
    assert (found.comparison.scored, found.comparison.effect) == (40, 0)


def test_an_unknown_cost_is_not_zero():
    baseline = answers([1.0] * 100)
    assert "could be scored" in decide(COST, baseline, answers([None] * 100)).reason
    found = decide(COST, baseline, answers([None] * 5 + [1.0] * 95))
    assert (found.verified, found.comparison.lost) == (False, 5)
    assert means(answers([None, 1.0])).cost_usd is None


def test_fewer_crashes_are_verified_as_reliability():
    found = decide(RELIABILITY, answers([1] * 30) + [CRASH] * 10, answers([1] * 40))
    assert found.verified
    assert "reliability rose from 75% to 100%" in found.reason


def test_a_faster_candidate_must_keep_its_quality_within_the_margin():
    baseline, worse = answers([100] * 100), answers([50] * 93) + answers([50] * 7, quality=0.0)
    found = decide(LATENCY, baseline, worse)
    assert not found.verified
    assert found.comparison.guardrail.lower_bound == pytest.approx(-0.1275, abs=0.001)
    assert "would settle it" in found.reason
    assert decide(LATENCY, baseline, worse, margin=0.15).verified


def test_without_a_scorer_only_an_unchanged_answer_is_known_to_be_no_worse():
    baseline, unscored = answers([100] * 40, None), {"basis": QualityBasis.SAME_ANSWERS}
    assert decide(LATENCY, baseline, answers([50] * 40, None), **unscored).verified
    changed = answers([50] * 40, None, "b")
    assert "Nothing can score" in decide(LATENCY, baseline, changed, **unscored).reason
    assert not decide(LATENCY, baseline, changed, **unscored).verified
    assert "not guarded" in decide(LATENCY, baseline, changed, margin=1, **unscored).reason


def said(output, score=None, cost=None):
    return Rollout(Ending.ANSWERED, score, output, cost_usd=cost)


def test_the_guardrail_reads_the_whole_answer_of_every_repeat():
    custom = Objective(CUSTOM, quality_scorer=lambda _, run: float(run.output == "purple"))
    repeats = [said("purple", 0), said("ok", 1), said("ok", 1), Rollout(Ending.EXITED, 0)]
    assert custom.read(None, combine_repeats(repeats[:3])).quality == pytest.approx(1 / 3)
    assert custom.read(None, combine_repeats(repeats)).quality == pytest.approx(1 / 4)

    unscored = Objective(LATENCY, basis=QualityBasis.SAME_ANSWERS)
    same, again, changed = (
        unscored.read(None, combine_repeats([said("purple"), said(second)])).output_hash
        for second in ("purple", "purple ", "purplish")
    )
    assert same == again != changed


def test_a_repeat_without_a_cost_leaves_the_case_s_cost_unknown():
    assert combine_repeats([said("a", cost=0.01), said("a")]).cost_usd is None


def test_a_few_unchanged_cases_do_not_clear_the_guardrail():
    def holds(n):
        return quality_guardrail(list(map(str, range(n))), [1] * n, [1] * n).holds

    assert (fewest_units(0.1), holds(28), holds(29)) == (29, False, True)
    assert not quality_guardrail(["a"], [None], [1]).holds


@pytest.mark.parametrize(
    ("n", "levels", "odds"),
    [(10, [0, -1], [0.9, 0.1]), (25, [1, 0, -1], [0.03, 0.85, 0.12]), (40, [0.1, -1], [0.9, 0.1])],
)
def test_the_lower_bound_covers_the_true_change_in_small_samples(n, levels, odds):
    samples = np.random.default_rng(0).multinomial(n, odds, 4000)
    kinds, times = np.unique(samples, axis=0, return_counts=True)
    covered = [lower_bound(np.repeat(levels, kind)) <= np.dot(levels, odds) for kind in kinds]
    assert np.average(covered, weights=times) >= 0.95


def test_a_side_is_dominated_only_by_one_that_is_known_to_be_no_worse():
    sides = {
        "base": Means(0.8, 0.8, 1, 100, 0.02),
        "better": Means(0.9, 0.9, 1, 100, 0.01),
        "slow": Means(0.95, 0.95, 1, 300, 0.01),
        "unpriced": Means(1, 1, 1, 10, None),
    }
    assert [side.dominated_by for side in trade_off(sides)] == [["better"], [], [], []]


def verified_on(agents, objective=None, holdout=100, part=None):
    """Verify a finalist for each agent, whose baseline is right on even cases."""

    def agent(prompt, case):
        is_right = agents[int(prompt)](case) if prompt.isdigit() else case % 2 == 0
        return Rollout(Ending.ANSWERED, float(is_right), latency_ms=10 if prompt.isdigit() else 99)

    task = Task(agent, 1000, Measurement(), Texts())
    task.prompts |= {str(place): str(place) for place in range(len(agents))}
    finalists = [
        Attempt(id=uuid4(), number=place, base_revision="base", revision=str(place))
        for place in range(len(agents))
    ]
    # The cases are cached, so those with a part get labels of their own.
    held = cases(Split.HOLDOUT, 0, holdout, *([str] if part else []))
    held[-1].part = part
    return verify(task, objective or Objective(), uuid4(), finalists, held, 1), len(task.paid)


def test_a_large_gain_stops_the_holdout_early_and_leaves_an_open_rival_its_chance():
    (best, rival), calls = verified_on([lambda case: True, lambda case: case % 2 == 0 or case < 30])
    assert (best.verified, best.holdout.stopped, calls) == (True, "settled", 90)
    assert (best.holdout.cases, best.holdout.cases_not_run) == (30, 70)
    assert len(best.compared_cases) == 30
    assert "the other 70 cases did not run" in best.reason
    assert (rival.verified, rival.holdout.stopped) == (False, "overtaken")
    assert not has_had_its_chance(rival, Objective(), 100)


def test_a_finalist_that_cannot_win_stops_early_and_has_had_its_chance():
    [record], calls = verified_on([lambda case: case % 4 == 0])
    assert (record.verified, record.holdout.stopped, calls) == (False, "futile", 60)
    assert "stopped after 30 of 100 cases" in record.reason
    assert has_had_its_chance(record, Objective(), 100)


def test_a_later_finalist_s_win_does_not_stop_an_earlier_one_that_is_still_open():
    (first, second), _ = verified_on([lambda case: case % 2 == 0 or case < 24, lambda case: True])
    assert first.verified
    assert second.verified
    assert first.holdout.cases > 30


def test_under_a_guardrail_the_whole_holdout_runs():
    [record], calls = verified_on([lambda case: case % 2 == 0], Objective(LATENCY))
    assert (record.verified, record.holdout.stopped, calls) == (True, None, 200)


def test_one_case_of_an_issue_anywhere_in_the_holdout_forbids_an_early_win():
    [record], calls = verified_on([lambda case: True], part=CasePart.ISSUE)
    assert (record.verified, record.holdout.stopped, calls) == (True, None, 200)


def test_a_win_that_a_replay_cannot_support_does_not_stop_the_holdout(monkeypatch):
    monkeypatch.setattr(replays, "lacked_a_result", lambda rollout: rollout.score == 0)
    [record], calls = verified_on([lambda case: True])
    assert (record.verified, record.holdout.stopped, calls) == (False, None, 200)
    assert "where the replay could not answer" in record.reason
