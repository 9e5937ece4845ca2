"""Conversations with scripted turns and simulated users, from a case to its score and its bill."""

import pytest

from app.domain.execution import Ending
from app.domain.tasks import BudgetSpent
from tests.support.evaluations import Rig

pytestmark = pytest.mark.usefixtures("database")

# It cancels once it has been told to and knows the order, in whichever turns.
DESK = """\
import json, sys

for line in sys.stdin:
    turn = json.loads(line)
    said = " ".join([each["content"] for each in turn["history"]] + [turn["input"]])
    order = next((word for word in said.split() if word.isdigit()), None)
    calls = [{"name": "cancel", "arguments": {"order": int(order)}}] if order else []
    output = "Cancelled" if order else "Which order?"
    reply = {"id": turn["id"], "output": output, "tool_calls": calls, "cost_usd": 0.5}
    print(turn["session"], json.dumps(reply), sep="\\n", flush=True)
"""
TABLE = 'run = "python desk.py"\nscorer = "tools"\nuser_model = "openai:scripted"\nmax_turns = 3\n'
CANCEL = [{"name": "cancel", "arguments": {"order": 7}}]


def play_the_user(messages):
    goal = messages[0]["content"]
    if "Be broken" in goal:
        return 400
    if "Never tell" in goal or len(messages) == 2:
        return "Cancel my order"
    return "It is 7" if messages[-1]["content"] == "Which order?" else "###STOP###"


def test_a_conversation_is_one_call_that_ends_and_whose_user_is_charged_apart(folder, model):
    model.script, model.usage = play_the_user, (1, 0)
    rows = [
        {"turns": ["Cancel it", "Order 7"], "expected_tools": CANCEL, "expected": "Cancelled"},
        {"turns": ["Cancel it", "7 please"], "expected_tools": CANCEL, "expected": "Refunded"},
        *(
            {"user": goal, "expected_tools": CANCEL}
            for goal in ("Tell 7", "Never tell", "Be broken")
        ),
    ]
    # Under a limit on cost, the first call of the agent runs alone.
    rig = Rig(folder, TABLE, {"desk.py": DESK}, rows=rows, model=model, max_cost_usd=100)
    cases = [rig.case(row.get("turns") or row["user"]) for row in rows]

    def run():
        with rig.evaluation() as evaluation:
            return list(evaluation.results(rig.base, cases, "Test"))

    scripted, wrong_answer, simulated, endless, unscored = first = run()
    assert [each.score for each in first] == [1, 0, 1, 0, None]
    assert "The tool calls are right. The answer:" in wrong_answer.feedback
    assert [(turn.user, turn.reply, turn.first_call) for turn in simulated.turns] == [
        ("Cancel my order", "Which order?", 0),
        ("It is 7", "Cancelled", 0),
    ]
    assert (simulated.cost_usd, simulated.latency_ms) == (
        1,
        pytest.approx(sum(turn.latency_ms for turn in simulated.turns)),
    )
    sessions = [set(each.log.split()) for each in (scripted, wrong_answer, simulated)]
    assert (list(map(len, sessions)), len(set.union(*sessions))) == ([1, 1, 1], 3)
    assert (endless.ending, len(endless.turns)) == (Ending.ENDLESS, 3)
    assert "the simulated user failed" in unscored.error
    spent, asked = rig.spent, len(model.requests)
    assert spent["by_kind"]["simulator"]["cost_usd"] == pytest.approx(7 * 0.001)
    assert spent["cost_usd"] == pytest.approx(9 * 0.5 + 7 * 0.001)
    assert (run(), rig.spent["calls"], len(model.requests)) == (first, spent["calls"], asked)


def test_a_simulated_user_keeps_to_the_limit_on_cost(folder, model):
    rows = [{"user": "Tell 7", "expected_tools": CANCEL}]
    rig = Rig(folder, TABLE, {"desk.py": DESK}, rows=rows, model=model, max_cost_usd=0.01)
    with rig.evaluation() as evaluation, pytest.raises(BudgetSpent):
        evaluation.result(rig.base, rig.case("Tell 7"))
    assert model.requests == []


@pytest.mark.parametrize(
    "code",
    [
        "def answer(text, history): return [it['content'] for it in history[::2]] + [text]",
        "def answer(messages): return [it['content'] for it in messages[::2]]",
        "S = {}\ndef answer(t, session): return S.setdefault(session, []).append(t) or S[session]",
        "S = []\ndef answer(text): return S.append(text) or S",
    ],
    ids=["history", "messages", "session", "its own variables"],
)
def test_a_callable_remembers_a_conversation_and_never_the_last_one(folder, code):
    rows = [{"turns": each, "expected": each} for each in (["a", "b"], ["c", "d", "e"])]
    rig = Rig(folder, 'callable = "bot:answer"', {"bot.py": code}, rows=rows)
    with rig.evaluation() as evaluation:
        results = evaluation.results(rig.base, [rig.case(row["turns"]) for row in rows], "Test")
        assert [each.output for each in results] == [row["turns"] for row in rows]


def test_a_prompt_only_agent_gets_the_earlier_turns_and_pays_for_each(folder, model):
    model.script, model.usage = lambda messages: f"reply {len(messages)}", (1, 0)
    table = 'prompts = ["prompt.txt"]\nmodel = "openai:scripted"'
    rows = [{"turns": ["a", "b"], "expected": "reply 4"}]
    rig = Rig(folder, table, {"prompt.txt": "Be brief."}, rows=rows, model=model, max_cost_usd=100)
    with rig.evaluation() as evaluation:
        rollout = evaluation.result(rig.base, rig.case(["a", "b"]))
    said = [each["content"] for each in model.requests[-1]["messages"]]
    assert said == ["Be brief.", "a", "reply 2", "b"]
    assert (rollout.score, [turn.first_step for turn in rollout.turns]) == (1, [0, 1])
    assert (rig.spent["calls"], rig.spent["cost_usd"]) == (1, pytest.approx(0.002))
