"""Accepted answers, assertions, conversations and open tasks, from a file to a score."""

import json

import pytest

from benchmarks.scenes.real_go import judge_reply
from tests.support.commands import Commands
from tests.support.evaluations import Rig
from tests.support.projects import commit_all, write_files

SMALL = {"max_calls": 130}
# It is always right, unless its prompt has examples: then it copies their form.
PARITY = """\
import pathlib, re

def answer(text):
    assert not pathlib.Path("evals/numbers.csv").exists(), "The cases must be sealed."
    right = ("even", "odd")[int(text.split()[-1]) % 2]
    prompt = pathlib.Path("prompt.txt").read_text()
    shown = re.search(rf"Output: (.*{right}.*)", prompt)
    return (shown[1] if shown else right) if "parity" in prompt else "no idea"
"""
NUMBERS = [(f"Take {number}", ("even", "odd")[number % 2]) for number in range(60)]
TABLE = 'callable = "bot:answer"\nprompts = ["prompt.txt"]\n'
PIXEL = "data:image/png;base64,iVBORw0KGgo="
IMAGE = {"type": "image_url", "image_url": {"url": PIXEL}}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def project(folder, files, agent=PARITY):
    own = {
        "bot.py": agent,
        "prompt.txt": "Say the parity.",
        "ratchet.toml": f"[agents.bot]\n{TABLE}",
    }
    commit_all(write_files(folder, own | files))
    return folder


@pytest.mark.parametrize(
    ("files", "scorer"),
    [
        ({"samples.jsonl": lines({"input": it, "ideal": [kind]} for it, kind in NUMBERS)}, "exact"),
        (
            {
                "promptfooconfig.yaml": "prompts: [file://prompt.txt]\ntests: file://evals/numbers.csv",
                "evals/numbers.csv": "text,__expected\n"
                + "".join(f"{it},icontains: {kind}\n" for it, kind in NUMBERS),
            },
            "assertions",
        ),
    ],
    ids=["ideal", "promptfoo"],
)
def test_a_right_agent_is_not_taught_to_print_the_file_s_syntax(ratchet, folder, files, scorer):
    task = ratchet.go(project(folder, files), limits=SMALL)
    assert task["state"] == "succeeded", task
    assert task["result"]["outcome"] == "not_verified"
    assert "right" in task["result"]["reason"]
    assert [attempt["validation_score"] for attempt in ratchet.attempts(task)] in ([], [1])
    assert f"`{scorer}`" in task["result"]["drafted"]["parts"]["scorer"]
    assert next(iter(files)) in task["result"]["drafted"]["parts"]["cases"]


def test_details_are_shown_and_outlast_export_and_review(ratchet, folder):
    chat = [{"role": role, "content": role} for role in ("user", "assistant", "user")]
    details = {
        "also_accepted": ["=b"],
        "assertions": [{"type": "not-contains", "value": "sorry"}],
        "turns": ["user", "user"],
        "expected_tools": [{"name": "cancel", "arguments": {"id": 7}}],
        "tool_results": {"cancel": "Done"},
    }
    route = f"/api/projects/{ratchet.post('/api/projects', {'name': folder.name})['id']}/datasets"

    def add(name, content):
        return ratchet.post(route, files={"file": (name, content)})

    def only_case(dataset):
        (case,) = ratchet.get(f"/api/datasets/{dataset['id']}/cases")["items"]
        return case

    dataset = add("a.jsonl", lines([{"question": chat, "truth": "a", **details}]))
    assert dataset["columns"] == {
        "input": "question",
        "expected": "truth,assertions,expected_tools",
        "group": None,
    }
    home = f"/api/datasets/{dataset['id']}"
    copies = [
        add(f"b.{it}", ratchet.api.get(f"{home}/export?format={it}").content)
        for it in ("csv", "xlsx", "jsonl")
    ]
    for copy in [dataset, *copies, ratchet.post(f"{home}/accept", {"accept_all": True})]:
        assert only_case(copy).items() >= {"input": chat, "expected": "a", **details}.items()
    correction = {"labels": [{"case_id": only_case(dataset)["id"], "expected": "c"}]}
    corrected = only_case(ratchet.post(f"{home}/accept", correction))
    assert corrected.items() >= {**details, "expected": "c", "also_accepted": None}.items()


def test_an_open_task_without_labels_gets_a_rubric_and_not_the_brain_s_guesses(
    ratchet, folder, model
):
    agent = (
        "import pathlib\n\ndef answer(text):\n"
        "    is_told = 'parity' in pathlib.Path('prompt.txt').read_text()\n"
        "    return {'pitch': f'Buy it: {text}' if is_told else 'no'}\n"
    )
    criterion = "Does the pitch name the product?"

    def judge(shown):
        assert "expected" not in shown
        return int(shown["output"] == {"pitch": f"Buy it: {shown['input']}"})

    def script(messages):
        asked = messages[-1]["content"]
        if "You are a judge" in messages[0]["content"]:
            return judge_reply(judge, messages)
        if "Write a rubric" in asked:
            return json.dumps({"has_one_right_answer": False, "criteria": [criterion]})
        guesses = ({"pitch": f"A fine thing to own, and number {it} too"} for it in range(25))
        return lines({"number": number, "expected": it} for number, it in enumerate(guesses, 1))

    model.script = script
    project(folder, {"cases.jsonl": lines({"input": it} for it, _ in NUMBERS)}, agent)
    for _ in range(2):
        task = ratchet.go(folder, brain=model.as_brain, limits=SMALL)
        assert task["state"] == "succeeded", task
        assert criterion in task["result"]["drafted"]["parts"]["scorer"]
        assert not ratchet.get(f"/api/datasets/{task['result']['dataset_id']}")["is_labelled"]
    others = [it for it in model.requests if "You are a judge" not in json.dumps(it)]
    assert len(others) == 2, "One batch of answers and one rubric, for both tasks."


def test_under_contains_an_answer_with_every_label_scores_nothing(database, folder):
    rows = [{"input": it, "expected": kind} for it, kind in NUMBERS]
    rig = Rig(folder, 'callable = "bot:answer"\nscorer = "contains"', {"bot.py": ""}, rows=rows)
    with rig.evaluation() as evaluation:
        case = rig.cases[0]
        grades = [evaluation.grade(case, it) for it in (f"It is {case.expected}.", "odd, even")]
    assert [grade.score for grade in grades] == [1, 0]


def test_the_judge_gets_a_case_s_rubric_and_answers_once_the_other_assertions_hold(
    database, folder, model
):
    asserted = [{"type": "llm-rubric", "value": "Is brief"}, {"type": "not-contains", "value": "!"}]
    rows = [
        {"input": it, "ideal": [kind, "unsure"], "assertions": asserted} for it, kind in NUMBERS
    ]
    table = 'callable = "bot:answer"\nrubric = "Is polite"\njudge = "openai:scripted"'
    model.replies('{"reason": "Fine.", "score": 1}')
    rig = Rig(folder, table, {"bot.py": ""}, rows=rows, model=model)
    with rig.evaluation() as evaluation:
        assert [evaluation.grade(rig.cases[0], it).score for it in ("No!", "No.")] == [0, 1]
    ((instruction, data),) = [request["messages"] for request in model.requests]
    assert "Is polite" in instruction["content"]
    assert "- Is brief" in instruction["content"]
    assert json.loads(data["content"])["equally_right_answers"] == ["unsure"]


@pytest.mark.parametrize(
    ("prompt", "case"),
    [
        (
            "Look.",
            lambda text: {"input": [{"role": "user", "content": [text, IMAGE]}], "expected": "dot"},
        ),
        (
            "Look.",
            lambda text: {
                "messages": [
                    {"role": "user", "content": [text, IMAGE]},
                    {"role": "assistant", "content": "dot"},
                ]
            },
        ),
        ("Look. {question}", lambda text: {"input": [text, IMAGE], "expected": "dot"}),
        (
            "{question} {photo}",
            lambda text: {"input": {"question": text["text"], "photo": PIXEL}, "expected": "dot"},
        ),
    ],
    ids=["chat", "fine-tuning", "parts", "field"],
)
def test_prompt_only_sends_an_image_as_an_image(database, folder, model, prompt, case):
    rows = [case({"type": "text", "text": it}) for it, _ in NUMBERS]
    model.replies("dot")
    table = 'prompts = ["prompt.txt"]\nmodel = "openai:scripted"'
    (rollout,) = Rig(folder, table, {"prompt.txt": prompt}, rows=rows, model=model).run()
    text, image = model.requests[0]["messages"][-1]["content"]
    assert (rollout.score, image["image_url"]["url"]) == (1, PIXEL)
    assert "Take" in text["text"]
    assert "base64" not in text["text"]


def test_a_pushed_prompt_in_a_code_page_is_read_with_a_note(ratchet, folder):
    text = "Odpowiedz krótko: czy zapłaciłem za zamówienie?"
    project_id = ratchet.post("/api/projects", {"name": folder.name})["id"]
    file = folder.with_name("prompt.txt")
    file.write_bytes(text.encode("cp1250"))

    done = Commands(ratchet).run("prompts", "push", "bot", file, "--project", project_id, "--json")

    assert json.loads(done.stdout)["text"] == text
    assert "was read as cp1250" in " ".join(done.stderr.split())
