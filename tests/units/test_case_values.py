"""What follows when a person changes one value of a case."""

import pytest

from app.conversations import ChatMessage, Role
from app.core.errors import InvalidInput
from app.domain.datasets import CaseSource, NewCase, RecordedRequests, RecordedTurn
from app.domain.datasets.case_values import as_typed, from_typed, with_values


def case(given, expected="yes", **details):
    return NewCase(given, expected, CaseSource.FILE, "line 1", **details)


def chat(*texts):
    roles = ("user", "assistant")
    return [{"role": roles[at % 2], "content": text} for at, text in enumerate(texts)]


def test_a_recorded_chat_and_its_turns_follow_each_other():
    recorded = case(chat("Hi", "Hello", "Refund 7"), turns=["Hi", "Refund 7"])
    edited = chat("Hi", "Hello", "Refund 8")
    assert with_values(recorded, {"turns": ["Hi", "Refund 8"]}).input == edited
    assert with_values(recorded, {"input": edited}).turns == ["Hi", "Refund 8"]
    assert with_values(recorded, {"turns": ["a", "b", "c"]}).input == ["a", "b", "c"]


def test_a_simulated_user_s_goal_is_the_input():
    assert with_values(case("Cancel", user="Cancel"), {"user": "Pay"}).input == "Pay"


def test_a_replay_asks_the_edited_input():
    turn = RecordedTurn((ChatMessage(Role.USER, "Ticket: Refund 7"),))
    traced = case("Refund 7", recorded_requests=RecordedRequests(None, (), (turn,)))
    (edited,) = with_values(traced, {"input": "Refund 8"}).recorded_requests.turns
    assert edited.messages[0].text == "Ticket: Refund 8"


def test_a_corrected_answer_leaves_no_old_one_accepted():
    checks = [{"type": "equals", "value": "yes"}, {"type": "contains", "value": "o"}]
    old = case("q", also_accepted=["yep"], assertions=checks, model_labelled=True)
    new = with_values(old, {"expected": "no"})
    assert (new.also_accepted, new.model_labelled) == (None, False)
    assert new.assertions == [{"type": "equals", "value": "no"}, checks[1]]


@pytest.mark.parametrize(
    "values", [{"input": " "}, {"assertions": [{"type": "javascript"}]}, {"tool_results": "x"}]
)
def test_what_a_case_file_may_not_hold_is_refused(values):
    with pytest.raises(InvalidInput):
        with_values(case("q"), values)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("expected", "007"),
        ("expected", {"n": [1, "é"] * 30}),
        ("turns", ["[urgent] one", "two\nlines"]),
        ("turns", ["7"]),
        ("also_accepted", [1, 2]),
        ("expected_tools", []),
        ("tools_in_order", True),
    ],
)
def test_a_value_comes_back_from_its_text(name, value):
    assert from_typed(name, as_typed(name, value).replace("\n", "\r\n"), value) == value
