"""Small seeded runs of the benchmarks, through the product's own search and verification."""

from collections import Counter
from dataclasses import replace
from statistics import fmean

import pytest

from app.core.errors import Unavailable
from app.domain.datasets.models import Split
from app.domain.execution.rollouts import NOT_RUN, Ending, Rollout
from app.domain.improvements import holdout as holdout_module
from app.domain.improvements.holdout import next_use
from app.domain.search.plan import Plan, make_plan
from app.domain.search.problem import ProposerContext
from app.stats.stopping import StoppingRule
from benchmarks.search_efficiency import ratchet, stock
from benchmarks.second_go import second_go
from benchmarks.simulation.project import PROMPT, Brain, Project, cases
from benchmarks.simulation.trials import no_change, no_change_in_latency, true_gain

PLAN = make_plan(1000, 40, 50)
# It leaves no calls to ask every case again.
TIGHT_PLAN = make_plan(150, 40, 50)
CRASH = Rollout(Ending.EXITED, 0.0)


def scored(is_right):
    return Rollout(Ending.ANSWERED, float(bool(is_right)))


def always(line):
    return ProposerContext(Brain(lambda _: f"```\n{PROMPT} {line}\n```"))


def test_pressing_go_again_and_again_rarely_verifies_a_change_that_does_nothing():
    trials = [no_change(seed, presses=3, forgets=True) for seed in range(30)]
    assert sum(trial.holdout_uses for trial in trials) > 45
    assert sum(trial.verified for trial in trials) <= 3


def test_a_true_gain_of_fifteen_points_is_usually_verified_at_once():
    assert sum(true_gain(seed).verified for seed in range(30)) >= 24


def test_drift_verifies_no_latency_gain_because_the_sides_take_turns(monkeypatch):
    def verified():
        return sum(no_change_in_latency(seed).verified for seed in range(20))

    assert verified() <= 2
    monkeypatch.setattr(StoppingRule, "looks", property(lambda rule: [rule.units]))
    monkeypatch.setattr(
        holdout_module,
        "_order",
        lambda cases, sides, *_: [(side, at) for side in range(sides) for at in range(len(cases))],
    )
    assert verified() >= 8


def test_the_search_beats_stock_gepa_on_half_the_calls():
    ours = [ratchet("steady", seed, 750) for seed in range(5)]
    theirs = [stock("steady", seed, 1500) for seed in range(5)]
    assert max(run.agent_calls for run in ours) <= min(run.agent_calls for run in theirs) / 2
    assert fmean(run.score for run in ours) > fmean(run.score for run in theirs) + 0.1


def test_a_second_go_spends_its_calls_on_what_is_new():
    forgetful, mindful = (second_go("steady", 0, each, True) for each in (False, True))
    assert forgetful.repeated_calls == forgetful.calls
    assert mindful.repeated_calls < mindful.calls / 3


def test_a_finalist_that_failed_verification_does_not_use_the_holdout_again():
    project = Project(lambda prompt, case: scored("Lucky" in prompt and case < 80), 40, 40)
    assert [project.go(always("Lucky"), PLAN).reached_holdout for _ in range(2)] == [True, False]
    assert any("already failed verification" in attempt.reason for attempt in project.attempts)


def test_a_candidate_that_met_an_outage_is_not_remembered_as_a_loser():
    is_down = True

    def agent(prompt, case):
        return NOT_RUN if is_down and prompt != PROMPT else scored(prompt != PROMPT)

    project = Project(agent, 40, 40)
    assert not project.go(always("Better"), PLAN).verified
    is_down = False
    assert project.go(always("Better"), PLAN).verified


def test_a_rewrite_cannot_ride_on_the_gain_of_the_examples():
    def agent(prompt, case):
        # The rewrite mends training, and one validation case.
        return scored(("Examples" in prompt and case % 4) or ("Lucky" in prompt and case <= 40))

    project = Project(agent, 40, 40)
    found = project.go(replace(always("Lucky"), has_examples=True), PLAN)
    assert any("added nothing clear" in attempt.reason for attempt in project.attempts)
    assert "Lucky" not in found.best_prompt


def test_a_rewrite_that_is_a_little_worse_on_validation_is_not_built_on():
    def agent(prompt, case):
        return scored((case < 40) == ("Lucky" in prompt) if case < 42 else case % 2)

    project = Project(agent, 40, 40)
    project.go(always("Lucky"), PLAN)
    assert (project.attempts[0].status, project.attempts[0].validation_cases) == ("lost", 24)


def test_a_brain_that_fails_midway_leaves_a_note_and_the_other_results():
    def brain(_):
        raise Unavailable("It is down.")

    project = Project(lambda prompt, case: scored("Examples" in prompt and case % 4), 40, 40)
    found = project.go(ProposerContext(Brain(brain), has_examples=True), PLAN)
    assert found.verified
    assert found.findings.notes == ["Reflection stopped early. It is down."]


@pytest.mark.parametrize("plan", [PLAN, TIGHT_PLAN], ids=["ample", "tight"])
@pytest.mark.parametrize("lasts", [True, False], ids=["lasting", "passing"])
def test_a_crash_of_the_baseline_loses_a_case_only_if_it_comes_back(plan, lasts):
    asked = Counter()

    def agent(prompt, case):
        asked[prompt, case] += 1
        is_hit = lasts or case < 80 or asked[prompt, case] == 1
        return CRASH if prompt == PROMPT and case % 2 and is_hit else scored(True)

    found = Project(agent, 40, 40).go(ProposerContext(has_examples=True), plan)
    record = found.verdicts[0]
    crashes = sum(case_id.int % 2 for case_id in record.compared_cases)
    assert (found.verified, record.holdout.won) == (lasts, crashes if lasts else 0)


def test_a_crash_on_some_cases_fails_just_those():
    def agent(prompt, case):
        return scored("Examples" in prompt) if case % 5 else CRASH

    found = Project(agent, 40, 40).go(ProposerContext(has_examples=True), PLAN)
    answered = [bool(case_id.int % 5) for case_id in found.verdicts[0].compared_cases]
    assert 0 < sum(answered) < len(answered)
    assert found.verdicts[0].holdout.candidate == pytest.approx(sum(answered) / len(answered))


def test_the_count_of_uses_goes_on_from_where_fresh_cases_started_it_again():
    uses = []
    for count in (50, 50, 50, 55, 160, 160, 170, 50):
        uses.append(next_use(uses, cases(Split.HOLDOUT, 0, count), {}))
    assert [look.use for look in uses] == [1, 2, 3, 4, 1, 2, 3, 8]


def test_a_proposer_for_which_no_calls_were_left_is_named():
    project = Project(lambda prompt, case: scored(case % 2), 40, 40)
    found = project.go(replace(always("Better"), has_examples=True), make_plan(80, 40, 40)).findings
    assert found.notes == ["No calls were left to try reflection. Raise the limits for that."]
    assert found.why_none.endswith(found.notes[0])


@pytest.mark.parametrize("rare", [5, 7, 9])
def test_an_edit_that_was_trimmed_away_is_kept_when_the_brain_writes_it_again(rare):
    def agent(prompt, case):
        needed = "Mind the rare." if case % rare == 0 else "Mind the common." if case % 2 else ""
        return scored(needed in prompt)

    brain = Brain(lambda _: f"```\n{PROMPT}\nMind the common.\nMind the rare.\n```")
    found = Project(agent, 60, 60).go(ProposerContext(brain), Plan(60, 0, 1, 600))
    assert found.best_prompt.endswith("Mind the common.\nMind the rare.")
