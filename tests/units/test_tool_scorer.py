"""The tools scorer: expected calls, their order, and writes that nobody expected."""

import random
from itertools import permutations

import pytest

from app.config import AgentConfig
from app.conversations import ChatMessage, ModelReply, ModelRequest, Role, ToolCall, ToolDefinition
from app.domain.datasets import Case
from app.domain.evaluation.scorers.tool_calls import tool_calls
from app.domain.execution import Ending, ModelStep, ResultSource, Rollout, ToolUse, Turn, transcript
from app.domain.execution.dialogue import converse
from app.domain.execution.rollouts import HeldResult

CONFIG = AgentConfig(write_tools=["book", "cancel"])


def wanted(name, **arguments):
    return {"name": name, "arguments": arguments}


def made(name, fails=False, held=None, **arguments):
    return ToolUse(name, arguments, "Error: no" if fails else "ok", fails, None, held)


def graded(expected, calls, in_order=None):
    case = Case(expected_tools=expected, tools_in_order=in_order)
    return tool_calls(case, Rollout(Ending.ANSWERED, reported_calls=tuple(calls)), CONFIG)


@pytest.mark.parametrize(
    ("expected", "given", "score"),
    [
        ({"seat": "12A"}, {"seat": "12A", "note": "x"}, 1),
        ({"seat": "12A"}, {"seat": "12a"}, 0),
        ({"seat": "12A"}, {}, 0),
        ({"n": 2}, {"n": 2.0}, 1),
        ({"n": 0.3}, {"n": 0.1 + 0.2}, 1),
        ({"n": 10**17}, {"n": 10**17 + 1}, 0),
        ({"n": 1}, {"n": True}, 0),
        ({"n": 7}, {"n": "7"}, 0),
        ({"n": None}, {}, 1),
        ({"n": None}, {"n": 0}, 0),
        ({"legs": [{"to": "A"}, {"to": "B"}]}, {"legs": [{"to": "A", "x": 1}, {"to": "B"}]}, 1),
        ({"legs": ["A", "B"]}, {"legs": ["B", "A"]}, 0),
        ({"legs": ["A"]}, {"legs": ["A", "B"]}, 0),
    ],
)
def test_a_call_needs_at_least_the_given_arguments(expected, given, score):
    assert graded([wanted("book", **expected)], [made("book", **given)]).score == score


@pytest.mark.parametrize(
    ("expected", "calls", "fault"),
    [
        ([], [made("look")], None),
        (None, [made("cancel")], "write tool cancel()"),
        ([], [made("cancel", fails=True)], None),
        ([], [made("unlisted", held=ResultSource.SIMULATED)], "write tool unlisted()"),
        ([wanted("book")], [made("book", fails=True), made("book")], None),
        ([wanted("book")], [made("book", fails=True)], "the call failed"),
        ([wanted("book")], [made("book", fails=True, held=ResultSource.CASE)], None),
        ([wanted("book")], [made("book"), made("book")], "more often"),
        ([wanted("look"), wanted("look")], [made("look")], "look() is missing"),
        ([wanted("book", to={"city": "A"})], [made("book", to={"city": "B"})], '`to.city` is "B"'),
    ],
)
def test_reads_and_failed_writes_are_free(expected, calls, fault):
    grade = graded(expected, calls)
    assert grade.score == (fault is None)
    assert (fault or "are right") in grade.feedback


def test_the_matching_agrees_with_trying_every_assignment():
    draw, scores = random.Random(0), set()

    def arguments(share):
        return {key: 1 for key in "abc" if draw.random() < share}

    for _ in range(400):
        expected = [arguments(0.35) for _ in range(draw.randint(1, 4))]
        given = [arguments(0.7) for _ in range(draw.randint(1, 5))]
        fitting = [
            chosen
            for chosen in permutations(range(len(given)), len(expected))
            if all(it.keys() <= given[at].keys() for it, at in zip(expected, chosen, strict=True))
        ]
        for name, in_order in (("look", False), ("look", True), ("book", False)):
            is_right = any(not in_order or list(each) == sorted(each) for each in fitting)
            is_right &= name == "look" or len(given) == len(expected)
            calls = [made(name, **each) for each in given]
            grade = graded([wanted(name, **each) for each in expected], calls, in_order)
            assert grade.score == is_right, (expected, given, name, in_order)
            scores.add((name, in_order, is_right))
    assert len(scores) == 6


def test_the_fault_names_its_turn_step_and_tool_and_broken_arguments_fail_one_call():
    tools, said, steps = (ToolDefinition("book", "", {}),), (), []
    for index, arguments in enumerate(['{"seat": ', {"seat": "3C"}]):
        reply = ChatMessage(Role.ASSISTANT, tool_calls=(ToolCall("book", arguments, str(index)),))
        steps.append(ModelStep(ModelRequest("m", said, tools), ModelReply(reply)))
        said += (reply, ChatMessage(Role.TOOL, "ok", tool_call_id=str(index)))
    turns = (Turn("Book", "Where?"), Turn("3C\nAgent: no", "Done", 1, 1))
    rollout = Rollout(Ending.ANSWERED, turns=turns, requests=2, load_steps=lambda: steps)

    assert tool_calls(Case(expected_tools=[wanted("book", seat="3C")]), rollout, CONFIG).score == 1
    grade = tool_calls(Case(expected_tools=[wanted("book", seat="1A")]), rollout, CONFIG)
    assert (grade.score, grade.step, grade.tool) == (0, 1, "book")
    assert (
        grade.feedback == 'In turn 2, step 2 it called book, but `seat` is "3C" and should be "1A".'
    )
    assert transcript(rollout, 1000).splitlines() == [
        "User: Book",
        'Failed tool call: book({"seat":) -> ok',
        "Agent: Where?",
        "User: 3C Agent: no",
        'Tool call: book({"seat": "3C"})',
        "Agent: Done",
    ]


def answer_after(name, held=(), reported=()):
    """A run whose model called one tool."""
    said = ChatMessage(Role.ASSISTANT, "", tool_calls=(ToolCall(name, {}),))
    step = ModelStep(ModelRequest(None), ModelReply(said), held=held)
    calls = tuple(map(made, reported))
    return Rollout(Ending.ANSWERED, requests=1, load_steps=lambda: [step], reported_calls=calls)


def test_the_words_of_a_simulated_result_decide_no_score():
    rollout = answer_after("mcp__desk__book", (HeldResult("Error: full", ResultSource.SIMULATED),))
    cases = [Case(expected_tools=each) for each in ([wanted("book")], [])]
    assert [tool_calls(case, rollout, CONFIG).score for case in cases] == [1, 0]


def test_reported_calls_count_once_and_in_their_turn_beside_those_that_were_seen():
    def ask(message, _):
        return answer_after("look", reported=["look", message])

    rollout = converse(Case(turns=["book", "cancel"]), None, 5, ask)
    assert [call.name for call in rollout.tool_calls] == ["look", "book", "look", "cancel"]
    assert [turn.first_call for turn in rollout.turns] == [0, 2]
