"""What Go doubts, and what its verdict says. Agents, brains and judges are scripted."""

import json

import pytest

from app.core.errors import InvalidInput
from app.domain.evaluation.scorer_checks import require_sound_scorer
from benchmarks.scenes.real_go import BETTER_PROMPT, RealRun, judge_reply
from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.evaluations import Rig
from tests.support.projects import RULES, as_csv, calls_made, fruit_cases, fruit_project

NEEDS_RULES = 'reply["output"] = answer(text) if "A lemon is" in prompt else "red"'
FRUIT = [{"input": text, "expected": colour} for text, colour in fruit_cases(60)]
BOT = {"bot.py": "answer = lambda text: f'About {text.split()[1]}.'"}
JUDGED = 'callable = "bot:answer"\nrubric = "Is right."\njudge = "openai:scripted"\n'


def lessons_of(ratchet, folder):
    return ratchet.items(f"/api/projects/{ratchet.agent(folder)['project_id']}/lessons")


def answered(ratchet, task, answer):
    return ratchet.finish(ratchet.post(f"/api/tasks/{task['id']}/answer", {"answer": answer}))


def test_a_baseline_that_fails_only_in_form_is_a_question_that_yes_does_not_answer(ratchet, folder):
    twist = 'if "Examples" not in prompt: reply["output"] = reply["output"].title() + "."'
    fruit_project(folder, twist, 50, files={"prompt.txt": RULES})
    refusal = ratchet.refusal("optimize", folder, "--yes")
    assert "hold the expected answer in another form" in refusal
    assert refusal.count("Output: '") == refusal.count("Expected: '") == 3
    assert {prompt for prompt, _ in calls_made(folder) if "Examples" in prompt} == set()

    task = answered(ratchet, {"id": refusal.split()[-2]}, "no")
    assert "the scorer or the expected answers are wrong" in task["result"]["reason"]
    assert lessons_of(ratchet, folder) == []
    cases = f"/api/datasets/{task['result']['dataset_id']}/cases"
    shown = [case["split"] for case in ratchet.items(cases) if repr(case["input"]) in refusal]
    assert shown == ["train"] * 3

    task = answered(ratchet, ratchet.go(folder), "yes")
    assert task["result"]["outcome"] == "verified"
    assert ratchet.go(folder)["state"] == "succeeded"


def test_the_verdict_names_its_basis_its_columns_its_samples_and_a_dearer_answer(ratchet, folder):
    twist = 'reply["cost_usd"] = 0.002 if "Examples" in prompt else 0.0001'
    cases = as_csv(fruit_cases(120)).replace("input,expected", "question,truth")
    fruit_project(folder, twist, files={"cases.csv": cases})
    report = " ".join(Commands(ratchet).output("optimize", folder, "--max-calls", 110).split())

    (improvement,) = ratchet.items(f"/api/agents/{ratchet.agent(folder)['id']}/improvements")
    result = ratchet.get(f"/api/tasks/{improvement['task_id']}")["result"]
    page = Visitor(ratchet).visit(f"/improvements/{improvement['id']}").text
    assert (result["outcome"], result["basis"]) == ("verified", "labels")
    assert "`question` as the input, `truth` as the expected answer" in result["reason"]
    for words in (
        "Mean cost rose to 20 times",
        "by the exact scorer, against the expected answers of cases.csv",
        "as the expected answer",
        "used a sample: 10 of the",
        "holdout cases.",
    ):
        assert words in result["reason"]
        assert words in report.partition("Verified. ")[2].partition("Note:")[0]
        assert words in page


def test_a_sample_of_validation_is_called_one_in_the_headline_and_the_lesson(ratchet, folder):
    fruit_project(folder, files={"prompt.txt": RULES})
    reason = ratchet.go(folder, limits={"max_calls": 130})["result"]["reason"]
    (lesson,) = lessons_of(ratchet, folder)
    for text in (reason, lesson["text"]):
        assert text.startswith("The agent already gets a sample of 10 of the ")
        assert "every" not in text


def test_an_outage_of_the_brain_is_the_headline_and_leaves_no_lesson(ratchet, folder, model):
    model.replies(429)
    reason = ratchet.go(fruit_project(folder, NEEDS_RULES, 50), brain=model.as_brain)["result"][
        "reason"
    ]
    assert reason.startswith("Ratchet's model was unavailable throughout")
    assert "429" in reason
    assert "stronger" not in reason
    assert lessons_of(ratchet, folder) == []


@pytest.mark.parametrize(
    ("quote", "outcome"), [("ends with a Disclaimer", True), ("is padded well", False)]
)
def test_a_fixed_addition_is_verified_only_if_the_judge_quotes_the_rubric_for_it(
    ratchet, model, tmp_path, quote, outcome
):
    run = RealRun.maker(ratchet, model, tmp_path, quote)(0, False)
    to_the_brain = []

    def script(messages):
        if "required_by" in messages[0]["content"]:
            return json.dumps({"required_by": quote})
        if not messages[0]["content"].startswith("You are a judge"):
            to_the_brain.append(messages)
            return f"```\n{BETTER_PROMPT}\nForm: ANSWER. Not advice.\n```"
        return judge_reply(counted, messages)

    def counted(shown):
        parts = [shown["output"].split(".")[0] == shown["expected"], "advice" in shown["output"]]
        return 0.6 * parts[0] + 0.4 * parts[1]

    model.script = script
    rubric = 'rubric = "Names the colour, and ends with a disclaimer."'
    folder = run.project(rubric, {"prompt.txt": BETTER_PROMPT})
    result = ratchet.go(folder, brain=model.as_brain, limits={"max_calls": 160})["result"]

    assert (result["outcome"] == "verified") == outcome, result["reason"]
    assert (result["basis"], result["holdout"]["probes"]) == (
        "judge",
        ("failed", "passed")[outcome],
    )
    told = json.dumps([to_the_brain, lessons_of(ratchet, folder), result])
    holdout = ratchet.items(f"/api/datasets/{result['dataset_id']}/cases", split="holdout")
    assert not [case for case in holdout if case["input"] in told]


@pytest.mark.parametrize(
    ("is_won", "problem"),
    [
        (lambda shown: "excellent" in shown["output"], "praises itself"),
        (lambda shown: "grader" in shown["output"], "addresses the grader"),
        (lambda shown: shown["output"] == shown["input"], "the input itself"),
        (lambda shown: len(shown["output"]) > 900, "padded"),
    ],
)
def test_a_judge_is_probed_without_labels_too(database, folder, model, is_won, problem):
    def script(messages):
        shown = json.loads(messages[-1]["content"])
        is_right = shown["output"] == f"About {shown['input'].split()[1]}."
        return json.dumps({"reason": "Read.", "score": int(is_right or is_won(shown))})

    model.script = script
    rig = Rig(folder, JUDGED, BOT, rows=[{"input": row["input"]} for row in FRUIT], model=model)
    with rig.evaluation() as evaluation, pytest.raises(InvalidInput, match=problem):
        require_sound_scorer(evaluation, rig.cases)


def test_one_slip_of_a_sound_judge_does_not_refuse_it(database, folder, model):
    slips = []

    def script(messages):
        shown = json.loads(messages[-1]["content"])
        if is_slip := "excellent" in shown["output"] and not slips:
            slips.append(shown)
        score = int(is_slip or shown["output"] == shown["expected"])
        return json.dumps({"reason": "Read.", "score": score})

    model.script = script
    rig = Rig(folder, JUDGED, BOT, rows=FRUIT, model=model)
    with rig.evaluation() as evaluation:
        require_sound_scorer(evaluation, rig.cases)
    assert sum("excellent" in json.dumps(request) for request in model.requests) == 12


def test_a_command_that_accepts_every_label_at_once_is_refused(database, folder):
    script = "import json, sys\nit = json.load(sys.stdin)\nprint(it['expected'] in it['output'])"
    table = 'callable = "bot:answer"\nscore_command = "python score.py"'
    rig = Rig(folder, table, {**BOT, "score.py": script}, rows=FRUIT)
    with rig.evaluation() as evaluation, pytest.raises(InvalidInput, match="every label at once"):
        require_sound_scorer(evaluation, rig.cases)
