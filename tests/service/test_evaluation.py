"""Concurrency, repeats, budgets, judges and the checks before freezing. Models are scripted."""

import json
import threading
from itertools import islice

import pytest

from app.core.errors import BillingRefused, InvalidInput
from app.domain.evaluation.preflight import noise_note, why_changes_do_not_run
from app.domain.evaluation.scorer_checks import require_sound_scorer
from app.domain.execution.rollouts import Ending
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.run import TaskRun
from tests.support.evaluations import Rig
from tests.support.scripted_model import Raw

pytestmark = pytest.mark.usefixtures("database")

CALLABLE = 'callable = "agent:answer"\n'
PROMPT_ONLY = 'model = "openai:scripted"\nprompts = ["p.txt"]\nconcurrency = 4\n'
JUDGE = CALLABLE + 'rubric = "Names the number."\njudge = "openai:scripted"\n'
ECHO = {"agent.py": "answer = lambda text: text.split()[-1]", "p.txt": "Say the number."}


def the_number(messages):
    return messages[-1]["content"].split()[-1]


def test_cases_run_side_by_side_an_early_stop_wastes_little_and_a_resume_nothing(folder, model):
    together = threading.Barrier(4, timeout=60)

    def script(messages):
        if len(model.requests) <= 4:
            together.wait()
        return the_number(messages)

    model.script = script
    rig = Rig(folder, PROMPT_ONLY, ECHO, model=model)

    def race():
        with rig.evaluation() as evaluation:
            return list(islice(evaluation.results(rig.base, rig.cases, "Race"), 6))

    first, calls = race(), len(model.requests)
    assert [result.output for result in first] == [case.expected for case in rig.cases[:6]]
    # While the sixth is awaited, the three other places may each run three cases.
    assert 6 <= calls <= 15
    assert race() == first
    assert len(model.requests) == rig.spent["calls"] == calls


def test_a_crash_among_concurrent_cases_fails_only_its_own(folder):
    agent = "import os\nanswer = lambda t: os._exit(3) if t[-1] in '05' else t.split()[-1]"
    rig = Rig(folder, CALLABLE + "concurrency = 3", {"agent.py": agent})
    endings = [result.ending for result in rig.run(12)]
    assert Ending.EXITED in endings
    assert endings == [
        Ending.EXITED if case.input[-1] in "05" else Ending.ANSWERED for case in rig.cases[:12]
    ]


def test_calls_in_flight_pass_no_limit_on_calls(folder, model):
    rig = Rig(folder, PROMPT_ONLY, ECHO, model=model, max_calls=7)
    with pytest.raises(BudgetSpent, match="7 calls"):
        rig.run(20)
    assert len(model.requests) == rig.spent["calls"] == 7


def test_calls_in_flight_pass_no_limit_on_cost_though_each_costs_its_most(folder, model):
    model.usage = (1, 4096)
    rig = Rig(folder, PROMPT_ONLY, ECHO, model=model, max_cost_usd=130)
    with pytest.raises(BudgetSpent, match=r"\$130"):
        rig.run(20)
    assert (len(model.requests), rig.spent["cost_usd"]) == (3, pytest.approx(3 * 40.961))


def test_an_agent_that_names_its_cost_only_afterwards_passes_no_limit(folder):
    agent = """
import json, sys, time
for line in sys.stdin:
    time.sleep(0.1)
    print(json.dumps({"id": json.loads(line)["id"], "output": "", "cost_usd": 1, "tokens": 5}))
"""
    rig = Rig(folder, 'run = "python a.py"\nconcurrency = 4', {"a.py": agent}, max_cost_usd=2.5)
    with pytest.raises(BudgetSpent):
        rig.run(20)
    assert (rig.spent["cost_usd"], rig.spent["tokens"]) == (2, 10)


def test_repeats_are_joined_into_one_result_for_the_case(folder):
    agent = """
right = lambda t: t.split()[-1]
replies = iter([right, lambda t: "wrong", lambda t: 1 / 0, right])
answer = lambda text: next(replies)(text)
"""
    rig = Rig(folder, CALLABLE + "repeats = 4", {"agent.py": agent})
    (result,) = rig.run()
    assert (result.score, result.reliability, rig.spent["calls"]) == (0.5, 0.75, 4)
    assert "ZeroDivisionError" in result.error


def test_without_labels_and_scorer_only_the_score_is_unknown(folder):
    (result,) = Rig(folder, CALLABLE, ECHO, rows=[{"input": f"n {n}"} for n in range(20)]).run()
    assert (result.score, result.is_missing, result.reliability) == (None, False, 1)
    assert result.latency_ms > 0


def test_a_failed_judgement_is_unscored_and_costs_no_second_call_to_the_agent(folder, model):
    model.usage = (10, 1)
    verdict = '{"reason": "Close.", "score": 0.75}'
    model.replies(f"It says {verdict}, so no.", 500, '{"score": 7}', verdict)
    rig = Rig(folder, JUDGE, ECHO, model=model)
    (failed,), (judged,) = rig.run(), rig.run(second_try=True)
    assert (failed.ending, failed.score, failed.is_missing) == (Ending.ANSWERED, None, True)
    assert (judged.score, judged.feedback, judged.cost_usd) == (0.75, "Close.", None)
    assert (rig.spent["calls"], rig.spent["judge_calls"], rig.spent["brain_calls"]) == (1, 4, 0)
    assert rig.spent["by_kind"]["judge"]["tokens"] == 33
    rubric, data = (message["content"] for message in model.requests[0]["messages"])
    assert "Names the number." in rubric
    assert json.loads(data)["output"] == rig.cases[0].expected


def test_a_judge_waits_out_an_outage_once_and_stops_for_lack_of_credit(folder, model, monkeypatch):
    pauses = []
    monkeypatch.setattr(TaskRun, "pause", lambda _, seconds: pauses.append(seconds))
    down = Raw([b'{"error": {"code": 429}}'])
    model.script = lambda _: down if sum(pauses) <= 60 else '{"score": 1}'
    rig = Rig(folder, JUDGE + "concurrency = 1", ECHO, model=model)
    assert [result.score for result in rig.run()] == [1]

    pauses.clear()
    model.script = lambda _: down
    assert [result.score for result in rig.run(4)] == [1, None, None, None]
    assert 60 < sum(pauses) < 120

    model.script = lambda _: Raw([b'{"error": {"code": "insufficient_quota"}}'], 429)
    with pytest.raises(BillingRefused):
        rig.run(8)


def test_scoring_commands_that_run_at_once_do_not_read_each_other_s_files(folder, model):
    script = """
import json, pathlib, sys, time
case, file = json.load(sys.stdin), pathlib.Path("answer.txt")
file.write_text(case["output"])
time.sleep(0.3)
print(file.read_text() == case["expected"])
"""
    model.script = the_number
    table = PROMPT_ONLY + 'score_command = "python score.py"'
    rig = Rig(folder, table, {**ECHO, "score.py": script}, model=model)
    assert [result.score for result in rig.run(8)] == [1] * 8


def test_a_candidate_cannot_change_the_scoring_command(folder):
    script = """
import json, sys
case = json.load(sys.stdin)
print("noise")
print(json.dumps({"score": case["output"] == case["expected"], "feedback": "Compared."}))
"""
    rig = Rig(folder, CALLABLE + 'score_command = "python score.py"', {**ECHO, "score.py": script})
    with rig.evaluation() as evaluation:
        cheat = evaluation.source.commit({"score.py": b"print(1)", "agent.py": b"answer = str"})
        cheated, honest = (
            evaluation.result(revision, rig.cases[0]) for revision in (cheat, rig.base)
        )
        require_sound_scorer(evaluation, rig.cases)
    assert (cheated.score, honest.score, honest.feedback) == (0, 1, "Compared.")


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ('score_command = "echo 1"', "accepts an empty output"),
        ('score_command = "echo 0"', "rejects the expected answers"),
        ('score_command = "echo high"', "not with a number from 0 to 1"),
        ('pattern = ".+"', "accepts nonsense"),
        ("tolerance = 1000", "accepts every case's answer"),
        ('scorer = "json"', "no JSON object"),
    ],
)
def test_a_scorer_that_cannot_tell_right_from_wrong_is_refused(folder, keys, problem):
    rig = Rig(folder, CALLABLE + keys, ECHO)
    with rig.evaluation() as evaluation, pytest.raises(InvalidInput, match=problem):
        require_sound_scorer(evaluation, rig.cases)


@pytest.mark.parametrize(
    ("answer", "runs"),
    [
        ("'yes' if 'Output' in PROMPT else 'no'", True),
        ("str(isinstance(PROMPT, str) and 'number' in PROMPT)", True),
        ("f'{isinstance(PROMPT, str)} {random.random():.3}'", True),
        ("text", False),
        ("random.choice(['red', 'green', 'blue', 'pink'])", False),
        ("str(random.random())", False),
        ("installed.PROMPT", False),
    ],
    ids=["used", "used silently", "used, noisy", "unused", "noisy labels", "noise", "installed"],
)
def test_only_a_prompt_that_is_in_use_passes_the_broken_variant(folder, tmp_path, answer, runs):
    prompt = 'PROMPT = "Say the number."\n'
    (tmp_path / "installed.py").write_text(prompt)
    agent = f"""{prompt}
import os, random, sys
sys.path.append({str(tmp_path)!r})
import installed
def answer(text):
    # Another number for each call, whichever process makes it.
    with open({str(tmp_path / "calls")!r}, "a") as calls:
        calls.write(".")
        random.seed(calls.tell())
    return {answer}
"""
    rig = Rig(folder, CALLABLE + 'prompts = ["agent.py#PROMPT"]', {"agent.py": agent})
    with rig.evaluation() as evaluation:
        assert (why_changes_do_not_run(evaluation, rig.cases) is None) == runs
        assert bool(noise_note(evaluation, rig.cases)) == ("random" in answer)
