"""Replays of recorded requests, and what a verdict says of cases from production."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from app.conversations import ChatMessage, ModelReply, ModelRequest, Role, ToolCall, ToolDefinition
from app.domain.datasets import CasePart
from app.domain.datasets.recorded_requests import recorded_requests
from app.domain.datasets.trace_cases import cases_of_session
from app.domain.execution import Ending, Rollout, lacked_a_result
from app.domain.execution.replay import NOT_RECORDED, Replay
from app.domain.execution.substitution import substitutions
from app.domain.improvements.parts import with_parts
from app.domain.improvements.replays import with_unrecorded_calls
from app.domain.improvements.verdict import judge
from app.domain.search import GOALS, Objective
from app.integrations.brains import BrainReply
from app.integrations.brains.history import tool_turn
from app.integrations.trace_formats import SpanKind
from app.slots import SlotKind, SlotRole, Template
from tests.support.traces import span

QUALITY = Objective(GOALS["quality"], 0.05, 0.1)


def change(old, new, **role):
    return substitutions("slot", Template(old), old, new, SlotRole(**role))[0]


@pytest.mark.parametrize(
    ("old", "new", "recorded", "sent"),
    [
        (
            "Help {name} today.",
            "{name}: be kind to {name}.",
            "Help A. {b} today.",
            "A. {b}: be kind to A. {b}.",
        ),
        (
            "\n    Be brief.\n    Be kind.\n",
            "Be exact.",
            "# Role\nBe brief.\nBe kind.\n# End",
            "# Role\nBe exact.\n# End",
        ),
        (
            "Context:\n{context}",
            "Use only:\n{context}\nCite it.",
            "Context:\none\n\ntwo",
            "Use only:\none\n\ntwo\nCite it.",
        ),
        ('Reply {{"a": {n}}} now', 'Say {{"b": {n}}}', 'Reply {"a": 3} now', 'Say {"b": 3}'),
        ("From %s to %s.", "Go %s, then %s.", "From Oslo to Rome.", "Go Oslo, then Rome."),
        ("Serve {{ shop }} well.", "Serve {{shop}}!", "Serve Acme well.", "Serve Acme!"),
        # The values could be read in two ways, or the recording is of another prompt.
        ("Greet {first} {last} warmly.", "{last}, {first}", "Greet Ann Marie Li warmly.", None),
        ("Greet {a}{b} warmly.", "{b}{a}", "Greet xy warmly.", None),
        ("Be brief and kind.", "Be exact.", "Be long and kind.", None),
        ("Help.", "Be exact.", "Customer: Help. Now", None),
    ],
)
def test_a_new_prompt_gets_the_values_that_filled_the_old(old, new, recorded, sent):
    assert change(old, new).applied(recorded) == sent


def said(role, text="", *calls):
    return ChatMessage(Role(role), text, calls)


def step(instructions, messages, reply, tools=()):
    request = ModelRequest("m", (said("system", instructions), *messages), tools)
    return SimpleNamespace(request=request, reply=ModelReply(reply))


def handed_off_case():
    """A guardrail, a handoff to an agent that looks up an order twice, and a second turn."""
    schema = {"properties": {"id": {"description": "The id."}}}
    tools = (ToolDefinition("find", "The id.", schema), ToolDefinition("pay", "The id.", schema))
    find, hand = ToolCall("find", {"id": 1}), ToolCall("transfer_to_orders", {})
    history = [said("user", "Where is 1?"), said("assistant", "", hand), said("tool", "ok")]
    found = [*history, said("assistant", "", find), said("tool", "packed")]
    later = [*found, said("assistant", "Packed."), said("user", "And now?")]
    steps = [
        step("Is this message rude?", history[:1], said("assistant", "no")),
        step("You triage requests.", history[:1], history[1]),
        step("You track orders.", history, found[3], tools),
        step("You track orders.", found, later[5], tools),
        step("You track orders.", later, said("assistant", "Sent."), tools),
    ]
    calls = [(hand, "ok"), (find, "packed"), (find, "sent")]
    return SimpleNamespace(
        turns=["Where is 1?", "And now?"],
        recorded_requests=recorded_requests(steps, ["Where is 1?", "And now?"]),
        recorded_calls=[
            {"name": call.name, "arguments": call.arguments, "result": result, "is_error": False}
            for call, result in calls
        ],
    )


def replayed(replies, changes=()):
    replies = iter(replies)

    def ask(messages, tools):
        if isinstance(reply := next(replies), str):
            return BrainReply(reply)
        return BrainReply("", tool_turn=tool_turn(said("assistant", "", reply), None))

    return Replay(handed_off_case(), changes, "m", ask).run()


def test_a_replay_follows_handoffs_and_turns_and_answers_only_recorded_calls():
    find, other = ToolCall("find", json.dumps({"id": 1})), ToolCall("find", {"id": 2})
    changes = [
        change("You track orders.", "You follow parcels."),
        change(
            "The id.", "Digits.", kind=SlotKind.PARAMETER_DESCRIPTION, tool="find", parameter="id"
        ),
    ]

    rollout = replayed([ToolCall("transfer_to_orders", {}), find, "A", other, find, "B"], changes)

    assert [use.result for use in rollout.tool_calls] == ["ok", "packed", NOT_RECORDED, "sent"]
    assert lacked_a_result(rollout)
    assert [(it.user, it.reply) for it in rollout.turns] == [
        ("Where is 1?", "A"),
        ("And now?", "B"),
    ]
    instructions = [each.request.messages[0].text for each in rollout.steps]
    assert instructions == ["You triage requests.", *["You follow parcels."] * 5]
    assert [
        (tool.description, tool.parameters["properties"]["id"]["description"])
        for tool in rollout.steps[-1].request.tools
    ] == [("The id.", "Digits."), ("The id.", "The id.")]


def test_a_replay_keeps_an_agent_that_did_not_hand_off_and_ends_a_loop():
    rollout = replayed(["A", "B"])
    assert {each.request.messages[0].text for each in rollout.steps} == {"You triage requests."}
    assert not lacked_a_result(rollout)
    assert replayed([ToolCall("find", {"id": 9})] * 50).ending is Ending.ENDLESS


def scored(scores):
    return [Rollout(Ending.ANSWERED, score=score) for score in scores]


@pytest.mark.parametrize(("broken", "is_verified"), [(1, True), (5, False)])
def test_a_gain_on_an_issue_does_not_excuse_a_loss_on_ordinary_runs(broken, is_verified):
    parts = [CasePart.ISSUE] * 30 + [CasePart.ORDINARY] * 30
    cases = [SimpleNamespace(unit=str(at), part=part) for at, part in enumerate(parts)]
    baseline, finalist = scored([0] * 30 + [1] * 30), scored([1] * (60 - broken) + [0] * broken)
    (overall,) = judge(QUALITY, [case.unit for case in cases], baseline, [finalist], 1)

    verdict = with_parts(overall, QUALITY, cases, baseline, finalist)

    assert (overall.verified, verdict.verified) == (True, is_verified)
    assert [round(30 * part.gain.estimate) for part in verdict.comparison.parts] == [30, -broken]


@pytest.mark.parametrize(("lacking", "is_verified"), [(3, True), (12, False)])
def test_a_gain_must_not_come_from_calls_that_the_replay_could_not_answer(lacking, is_verified):
    unanswered = replace(replayed([ToolCall("pay", {}), "A", "B"]), score=0)
    baseline, finalist = [unanswered] * lacking + scored([0] * (20 - lacking)), scored([1] * 20)
    (overall,) = judge(QUALITY, list(map(str, range(20))), baseline, [finalist], 1)

    verdict = with_unrecorded_calls(overall, QUALITY, baseline, finalist)

    assert (overall.verified, verdict.verified) == (True, is_verified)
    assert f"in {lacking} cases of the baseline and 0 of the candidate" in verdict.reason


def test_two_conversations_of_a_session_that_look_alike_stay_two_cases():
    def traced(name, opening):
        chat = [("user", opening), ("assistant", "Your id?"), ("user", "7"), ("assistant", "Done.")]
        chat = [{"role": role, "content": text} for role, text in chat]
        spans = [span(trace=name, input=opening)] + [
            span(
                str(at),
                "root",
                kind=SpanKind.MODEL,
                input=json.dumps(chat[:at]),
                output=json.dumps(chat[at]),
            )
            for at in (1, 3)
        ]
        return SimpleNamespace(trace_id=name, session_id="session", failed=False), spans

    cases = cases_of_session([traced("a", "Cancel it"), traced("b", "Cancel it")], str)

    assert [[trace.trace_id for trace in each.traces] for each in cases] == [["a"], ["b"]]
