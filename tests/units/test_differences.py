"""Where two rollouts part, and how a system's graph is laid out."""

from itertools import combinations

import pytest

from app.conversations.messages import ChatMessage, ModelReply, ModelRequest, Role, ToolCall
from app.domain.execution.differences import first_difference
from app.domain.execution.rollouts import Ending, ModelStep, Rollout
from app.interfaces.web.charts.systems import system_layout

HANDOFF, FIND = ToolCall("transfer_to_a", {}), ToolCall("find", {"a": 1, "b": 2})


def rollout(*replies, output="Done."):
    messages = [
        ChatMessage(Role.ASSISTANT, *((each, ()) if isinstance(each, str) else ("", (each,))))
        for each in replies
    ]
    steps = [ModelStep(ModelRequest("m", (), ()), ModelReply(each)) for each in messages]
    return Rollout(Ending.ANSWERED, 1, output, requests=len(steps), load_steps=lambda: steps)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            [HANDOFF, FIND, "Here."],
            [HANDOFF, ToolCall("find", {"a": 9}), "There."],
            [(2, 'Called find({"a": 1, "b": 2})'), (2, 'Called find({"a": 9})')],
        ),
        # A guardrail's reply comes at any time, in any words.
        (
            ["Safe.", HANDOFF, FIND, "Here."],
            [HANDOFF, "It is safe.", "No idea."],
            [(3, 'Called find({"a": 1, "b": 2})'), (3, "Said: No idea.")],
        ),
        (
            [HANDOFF, FIND],
            [FIND, HANDOFF],
            [(1, "Called transfer_to_a()"), (1, 'Called find({"a": 1, "b": 2})')],
        ),
        ([HANDOFF, "Yes."], [HANDOFF, "No."], [(2, "Said: Yes."), (2, "Said: No.")]),
    ],
)
def test_the_first_different_step_is_found(old, new, expected):
    found = first_difference(rollout(*old), rollout(*new))
    assert [(each.step, each.text) for each in (found.baseline, found.candidate)] == expected


def test_equal_rollouts_do_not_part_and_a_crash_does():
    same = rollout(ToolCall("find", {"b": 2, "a": 1}), "Here.")
    assert first_difference(rollout(FIND, "Here."), same) is None
    crashed = Rollout(Ending.ERROR, error="raised KeyError")
    assert first_difference(rollout(), crashed).candidate.text == "The agent raised KeyError"


def test_a_graph_with_cycles_is_laid_out_without_overlap():
    links = [
        {"source": a, "target": b, "kind": "handoff"}
        for a, b in ["ab", "ba", "ac", "bc", "cd", "da", "dd"]
    ]
    layout = system_layout(
        {"nodes": [{"name": it, "kind": "agent"} for it in "abcde"], "links": links}
    )
    for one, other in combinations(layout.boxes, 2):
        assert abs(one.x - other.x) > one.width or abs(one.y - other.y) > one.height
    assert all(
        box.x + box.width < layout.width and box.y + box.height < layout.height
        for box in layout.boxes
    )
    assert [curve.is_mutual for curve in layout.curves] == [True, *[False] * 5]
