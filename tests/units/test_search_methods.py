"""Trimming, merging, examples from good runs and the sharing of calls. All agents are scripted."""

from functools import partial
from itertools import cycle, groupby

import pytest
from hypothesis import given, settings, strategies as st

from app.domain.datasets.models import CaseSource
from app.domain.execution.rollouts import Ending, Rollout, ToolUse
from app.domain.search.plan import Plan
from app.domain.search.problem import ProposerContext, SearchProblem
from app.domain.search.text_edits import edits_between, with_edits
from app.domain.secrets.quotations import CustomerText, CustomerWords
from benchmarks.simulation import project as simulation
from benchmarks.simulation.project import PROMPT, Brain, Project, Task
from benchmarks.simulation.worlds import WORLDS, World

PLAN = Plan(40, 0, 1, 500)


def scored(is_right):
    return Rollout(Ending.ANSWERED, float(bool(is_right)))


def adding(*lines):
    """Return a brain that adds the next of these to the text that it is shown."""
    turns = cycle(lines)
    return Brain(lambda request: f"```\n{request.split('```')[1].strip()}\n{next(turns)}\n```")


OLD = "You route tickets. Be brief and polite to all.\nNever guess a queue.\nTicket: {ticket}"


@pytest.mark.parametrize(
    ("new", "texts"),
    [
        (OLD.replace("Never", "Use one word.\nNever"), ["\nUse one word."]),
        (
            OLD.replace("to all.", "to all users. Use English."),
            [" Be brief and polite to all users.", " Use English."],
        ),
        (
            OLD.replace("Never guess a queue.", "Refunds are billing."),
            ["", "\nRefunds are billing."],
        ),
        (f'{OLD}\nAnswer as:\n{{\n  "a": 1\n}}', ['\nAnswer as:\n{\n  "a": 1\n}']),
        ("Something else. Ticket: {ticket}", ["Something else. Ticket: {ticket}"]),
    ],
)
def test_a_rewrite_is_split_into_edits_that_can_stand_alone(new, texts):
    edits = edits_between(OLD, new)
    assert [edit.text for edit in edits] == texts
    assert (with_edits(OLD, edits), with_edits(OLD, [])) == (new, OLD)


TEXTS = st.lists(st.sampled_from(["Do it. ", "Do it now.", "\n", "\n\n", "  x", "As:", "}"])).map(
    "".join
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TEXTS, TEXTS, TEXTS)
def test_all_edits_together_give_the_rewrite(kept, old, new):
    before, after = f"{kept}{old}{kept}", f"{kept}{new}{kept}"
    assert "".join(with_edits(before, edits_between(before, after)).split()) == "".join(
        after.split()
    )


def test_a_harmful_line_that_comes_with_a_cure_is_left_out():
    def agent(prompt, case):
        return scored(("Mind it." in prompt or case % 2) and not ("Rush." in prompt and case > 74))

    found = Project(agent, 40, 40).go(ProposerContext(adding("Mind it.\nRush.")), PLAN)
    assert found.best_prompt == f"{PROMPT}\nMind it."


def test_a_later_search_merges_its_examples_with_an_earlier_instruction():
    def agent(prompt, case):
        return scored([True, "Mind it." in prompt, "Examples" in prompt][case % 3])

    project = Project(agent, 40, 40)
    project.go(ProposerContext(adding("Mind it.")), PLAN)
    project.go(ProposerContext(has_examples=True), PLAN)
    merged = project.attempts[-1]
    assert (merged.proposer, merged.summary) == ("merging", "new instruction, 24 examples")
    assert (merged.status, merged.validation_score) == ("finalist", 1)


def tool_agent(prompt, case):
    is_right = "Tools to call" in prompt or case % 2
    call = ToolUse("refund" if is_right else "wrong", {"id": case}, "Paid.", False, None)
    return Rollout(Ending.ANSWERED, float(is_right), "I paid you.", reported_calls=(call,))


def test_the_agent_s_own_good_runs_become_examples_with_their_tool_calls():
    prompt = Project(tool_agent, 40, 40).go(ProposerContext(has_good_runs=True), PLAN).best_prompt
    assert prompt.count('\nTools to call: refund({"id": ') == 4
    assert "wrong" not in prompt
    assert "I paid you." not in prompt


@pytest.mark.parametrize("has_examples", [False, True])
def test_no_kind_of_example_is_made_from_a_case_from_production(monkeypatch, has_examples):
    plain = simulation.cases.__wrapped__

    def from_traces(*arguments):
        found = plain(*arguments)
        for case in found:
            case.source = CaseSource.TRACE
        return found

    monkeypatch.setattr(simulation, "cases", from_traces)
    # Words that no case has, so that the gate against quoting does not do the work.
    words = CustomerWords([CustomerText(["Nothing like it was ever said"])])
    monkeypatch.setattr(simulation, "SearchProblem", partial(SearchProblem, customer_words=words))
    project = Project(tool_agent, 40, 40)
    project.go(ProposerContext(has_examples=has_examples, has_good_runs=True), PLAN)
    assert project.attempts == []


def test_a_small_limit_gives_each_proposer_a_turn():
    project = Project(lambda prompt, case: scored("Mind it." in prompt or case % 2), 40, 40)
    found = project.go(ProposerContext(adding("Mind it."), has_examples=True), Plan(40, 0, 1, 130))
    assert [it.proposer for it in project.attempts] == ["demonstrations", "reflection"]
    assert "Mind it." in found.best_prompt


def test_a_search_that_gains_nothing_stops_long_before_its_limit():
    context = ProposerContext(adding(*(f"Try {it}." for it in range(99))), has_examples=True)
    found = Project(lambda _, case: scored(case % 2), 40, 40).go(context, Plan(40, 0, 1, 5000))
    assert found.search_calls < 250


def search_in_a_world():
    world = World(WORLDS["steady"], 0)
    asked = []

    def agent(prompt, case):
        asked.append((prompt, case))
        return world.agent(prompt, case)

    Project(agent, 90, 90).go(ProposerContext(Brain(world.brain), has_examples=True), PLAN)
    return asked


def test_a_search_asks_for_the_same_runs_again_so_that_it_can_be_resumed():
    assert search_in_a_world() == search_in_a_world()


def test_a_local_model_is_seldom_given_another_prompt(monkeypatch):
    monkeypatch.setattr(Task, "has_only_a_local_model", True)
    prompts = [prompt for prompt, _ in search_in_a_world()]
    assert len(list(groupby(prompts))) < len(prompts) / 6
