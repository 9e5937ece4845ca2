"""The goals beside quality, swaps, and what one Go remembers of another. Agents are scripted."""

import json

import pytest

from tests.service.test_go import CASES, NEEDS_RULES, cases
from tests.support.commands import Commands
from tests.support.projects import RULES, calls_made, fruit_cases, fruit_project, git

KNOWS_ALL = {"prompt.txt": RULES}
# Only the tiny model is wrong, and the mute one reports no cost.
MODELS = """
model = json.loads(Path("llm.json").read_text())["model"]
if model != "mute":
    reply["cost_usd"] = {"big": 0.01, "small": 0.004, "tiny": 0.001}[model]
if model == "tiny":
    reply["output"] = "red"
"""


def priced_project(folder, **files):
    swaps = '[agents.fruit.swaps]\n"llm.json#model" = ["tiny", "mute", "big", "small"]\n'
    files = {**KNOWS_ALL, "llm.json": '{"model": "big"}\n', **files}
    return fruit_project(folder, MODELS, config=swaps, files=files)


def test_a_cheaper_model_is_verified_unless_it_is_worse_or_unpriced(ratchet, folder):
    task = ratchet.go(priced_project(folder), goal="cost")
    result = task["result"]
    assert "mean cost fell from $0.01 to $0.004" in result["reason"]
    assert -0.1 < result["holdout"]["guardrail"]["lower_bound"] < 0
    tiny, mute, small = ratchet.attempts(task)
    assert "points of quality" in tiny["reason"]
    assert tiny["validation_cases"] < small["validation_cases"]
    assert (mute["validation"]["cost_usd"], small["status"]) == (None, "finalist")
    assert '+{"model": "small"}' in small["patch"]
    assert [side["cost_usd"] for side in result["trade_off"]] == pytest.approx([0.01, 0.004])

    path = f"/api/improvements/{result['improvement_id']}"
    won = ratchet.get(f"{path}/cases", outcome="won")["items"]
    assert {case["input"] for case in won} == set(cases(ratchet, task, "holdout"))
    assert (won[0]["baseline"]["cost_usd"], won[0]["candidate"]["cost_usd"]) == (0.01, 0.004)
    assert ratchet.get(f"{path}/cases", outcome="lost")["items"] == []
    with ratchet.reader() as reader:
        assert reader.get(f"{path}/cases").status_code == 403
        assert reader.get(path).json()["trade_off"][1]["won"] == len(won)
        assert "crate" not in reader.get(path).text


def test_without_labels_the_report_says_that_quality_is_unscored(ratchet, folder):
    inputs = "input\n" + "".join(f"{text}\n" for text, _ in fruit_cases(120))
    priced_project(folder, **{"cases.csv": inputs})
    report = " ".join(Commands(ratchet).output("optimize", folder, "--goal", "cost").split())
    assert "of the answers, and nothing can score those" in report
    assert "Verified. " in report
    assert "each that changed counts as a loss" in report
    assert "Baseline unknown 100.0%" in report


def test_a_swap_of_a_number_in_code_is_verified_for_latency(ratchet, folder):
    swaps = '[agents.fruit.swaps]\n"agent.py#pause" = [0]\n'
    fruit_project(folder, "pause = 0.02\ntime.sleep(pause)", CASES, swaps, KNOWS_ALL)
    result = ratchet.go(folder, goal="latency", quality_margin=0.2)["result"]
    assert result["outcome"] == "verified", result["reason"]
    assert (
        "+    pause = 0\n" in ratchet.get(f"/api/improvements/{result['improvement_id']}")["patch"]
    )


def test_a_swap_that_names_no_setting_is_refused(ratchet, folder):
    swaps = '[agents.fruit.swaps]\n"agent.py#heat" = [0]\n'
    error = ratchet.go(fruit_project(folder, config=swaps))["error"]
    assert "agent.py#heat cannot be swapped" in error


def test_an_agent_that_reports_no_cost_cannot_be_made_cheaper(ratchet, folder, model):
    task = ratchet.go(fruit_project(folder, cases=60), goal="cost", brain=model.as_brain)
    assert "an unknown cost is not zero" in task["result"]["reason"]
    assert model.requests == []


def test_a_code_edit_is_verified_for_reliability(ratchet, folder, model):
    fault = '    if "plum" in text: reply = {"id": case["id"], "error": "no plums"}'
    edit = (
        f"SUMMARY: Allow plums\nFILE: agent.py\n<<<<<<< SEARCH\n{fault}\n=======\n>>>>>>> REPLACE"
    )
    replies = {"<<<<<<< SEARCH": edit, "You review another model": "NO OBJECTION"}
    model.script = lambda asked: next((it for key, it in replies.items() if key in str(asked)), "")
    fruit_project(folder, fault, config='owns = ["agent.py"]\n', files=KNOWS_ALL)
    task = ratchet.go(folder, goal="reliability", brain=model.as_brain, limits={"max_calls": 500})
    assert task["result"]["outcome"] == "verified", task["result"]["reason"]
    assert task["result"]["holdout"]["candidate"] == 1
    assert "It crashed or timed out" in json.dumps(model.requests)
    assert git(folder, "status", "--short") == ""


def test_a_custom_score_may_not_be_bought_with_right_answers(ratchet, folder):
    twist = """
    style = "plain"
    reply["output"] = {"plain": reply["output"], "curt": "ok"}[style]
    """
    config = 'pattern = "^..$"\n[agents.fruit.swaps]\n"agent.py#style" = ["curt"]\n'
    fruit_project(folder, twist, 60, f'scorer = "exact"\n{config}', KNOWS_ALL)
    wishes = {"goal": "custom", "scorer": "regex", "limits": {"max_calls": 150}}
    doubtful = ratchet.go(folder, **wishes)
    assert "Scorer: Does not match" in doubtful["question"]["text"]
    guarded = ratchet.finish(ratchet.post(f"/api/tasks/{doubtful['id']}/answer", {"answer": "yes"}))
    assert "It lost 100 points of quality" in ratchet.attempts(guarded)[0]["reason"]
    assert ratchet.go(folder, **wishes, quality_margin=1)["result"]["outcome"] == "verified"


def test_a_second_go_pays_for_no_loser_and_reads_the_first_one_s_lessons(ratchet, folder, model):
    model.replies("```\nGuess harder.\n```")
    first = ratchet.go(fruit_project(folder, NEEDS_RULES, CASES), brain=model.as_brain)
    paid, asked = calls_made(folder), len(model.requests)
    lost = [attempt for attempt in ratchet.attempts(first) if attempt["status"] == "lost"]
    of_project = f"/api/projects/{ratchet.agent(folder)['project_id']}/lessons"
    (lesson,) = ratchet.get(of_project)["items"]
    remark = f"<lesson-notes>\n{lesson['label']} used: guessing failed\n</lesson-notes>"
    model.replies(*[""] * asked, "```\nGuess harder.\n```", f"```\n{RULES}\n```\n{remark}")

    second = ratchet.go(folder, brain=model.as_brain)
    assert second["result"]["outcome"] == "verified"
    attempts = ratchet.attempts(second)
    skipped = {each["earlier_attempt_id"] for each in attempts if each["status"] == "skipped"}
    assert skipped == {attempt["id"] for attempt in lost}
    losers = {prompt for prompt, _ in paid if "Examples" in prompt or "Guess" in prompt}
    assert len(losers) == len(lost) == 3
    again = {prompt for prompt, _ in calls_made(folder)[len(paid) :]}
    assert not losers & again
    assert any("Examples" in prompt for prompt in again)

    assert "It wrote: Guess harder." in json.dumps(model.requests[asked])
    uses = ratchet.get(f"/api/tasks/{second['id']}/lessons")["items"]
    stances = {use["stance"]: use["reason"] for use in uses}
    assert stances == {"recalled": None, "used": "guessing failed"}
    lessons = ratchet.get(of_project)["items"]
    assert {lesson["kind"] for lesson in lessons} == {"failed", "verified"}
    assert not [text for text in cases(ratchet, second, "holdout") if text in json.dumps(lessons)]
