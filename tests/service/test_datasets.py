"""Cases from traces and from a scripted brain, their review, and exports."""

import json
import re

import pytest

from tests.support.assessing import Assessed, run
from tests.support.commands import Commands
from tests.support.projects import fruit_project

KEY = "sk-proj-abcdefghijklmnop1234567890"


def cases(ratchet, dataset):
    return ratchet.get(f"/api/datasets/{dataset['id']}/cases", limit=1000)["items"]


def traced(ratchet):
    def asking(number, text, answer, **options):
        return run(number, text=text, **{"output.value": answer}, **options)

    project = Assessed(ratchet).push(
        asking(1, "Where is my card?", "cards"),
        asking(2, "where is my  card?", "cards"),
        asking(3, f"My key is {KEY}", "=security"),
        asking(4, "Close it", "half an ans", error="boom"),
        asking(5, "Not mine", "other", agent="billing"),
    )
    body = {"name": "support", "selector": {"agent": "support"}}
    agent = ratchet.post(f"{project.path}/agents", body)
    return project, agent, ratchet.post(f"/api/agents/{agent['id']}/datasets/from-traces")


def test_a_production_answer_is_no_label_until_someone_accepts_it(ratchet):
    _, _, dataset = traced(ratchet)
    found = {case["input"].lower().split()[0]: case for case in cases(ratchet, dataset)}
    assert not dataset["is_labelled"]
    assert {
        word: (case["expected"], case["production_answer"]) for word, case in found.items()
    } == {
        "where": (None, "cards"),
        "my": (None, "=security"),
        "close": (None, None),
    }
    assert found["my"]["input"] == "My key is [secret]"

    accept = f"/api/datasets/{dataset['id']}/accept"
    assert ratchet.api.post(accept, json={}).status_code == 422
    unanswered = ratchet.api.post(accept, json={"labels": [{"case_id": found["close"]["id"]}]})
    assert "no answer to accept" in unanswered.json()["message"]
    endless = f'{{"labels": [{{"case_id": "{found["close"]["id"]}", "expected": [1e999]}}]}}'
    refusal = ratchet.api.post(
        accept, content=endless, headers={"Content-Type": "application/json"}
    )
    assert "finite numbers" in refusal.json()["message"]
    labels = [{"case_id": found["where"]["id"]}, {"case_id": found["close"]["id"], "expected": "x"}]
    first = ratchet.post(accept, {"labels": labels})
    assert sorted(
        (case["expected"], case["source"], case["accepted_by"]) for case in cases(ratchet, first)
    ) == [("cards", "trace", "Admin"), ("x", "trace", "Admin")]
    grown = ratchet.post(accept, {"accept_all": True, "add_to": first["id"]})
    assert sorted(case["expected"] for case in cases(ratchet, grown)) == ["=security", "cards", "x"]
    assert cases(ratchet, dataset)[0]["expected"] is None


@pytest.mark.parametrize("name", ["openai-agents-openinference", "langfuse-sdk", "pydantic-ai"])
def test_real_instrumentation_gives_the_user_s_own_words(ratchet, name):
    project = Assessed(ratchet)
    project.push_capture(name)
    body = {"name": "any", "selector": {"service": project.all("traces")[0]["service"]}}
    agent = ratchet.post(f"{project.path}/agents", body)
    found = cases(ratchet, ratchet.post(f"/api/agents/{agent['id']}/datasets/from-traces"))
    assert all(isinstance(case["input"], str) and case["input"][0].isalpha() for case in found)
    assert any(isinstance(case["production_answer"], str) for case in found)


def test_the_brain_s_cases_stay_model_labelled_through_an_export(ratchet, folder, model, tmp_path):
    agent = ratchet.agent(fruit_project(folder))
    lines = [json.dumps({"input": f"crate {n}", "expected": "red"}) for n in (*range(20), 3)]
    cut = "Here you are:\n```json\n" + "\n".join(lines) + '\n{"input": "half'
    model.replies((cut, "length"), "I cannot.")
    body = {"count": 30, "brain": model.as_brain}
    task = ratchet.finish(ratchet.post(f"/api/agents/{agent['id']}/datasets/from-brain", body))
    assert "The model gave 20 of 30 cases." in task["result"]["notes"]
    assert "Name the colour of the fruit." in json.dumps(model.requests[0])

    made, commands = {"id": task["result"]["dataset_id"]}, Commands(ratchet)
    project, file = ("--project", agent["project_id"]), tmp_path / "my cases.xlsx"
    commands.output("datasets", "export", made["id"][:8], file, *project)
    assert "overwrites nothing" in commands.refusal("datasets", "export", "x", file, *project)
    again = commands.json("datasets", "import", file, *project)
    assert again["model_labelled"] == 20
    assert [case | {"id": 0} for case in cases(ratchet, again)] == [
        case | {"id": 0} for case in cases(ratchet, made)
    ]
    assert commands.json("datasets", "review", file.name, "--all", *project)["model_labelled"] == 0
    export = f"/api/datasets/{made['id']}/export"
    assert ratchet.reader().get(export).status_code == 403
    assert "holdout" not in ratchet.reader().get(export, params={"split": "train"}).text


def test_the_brain_labels_traces_without_seeing_production_s_answers(ratchet, model):
    _, agent, dataset = traced(ratchet)
    route = f"/api/agents/{agent['id']}/datasets/from-brain"
    body = {"dataset_id": dataset["id"], "details": "It routes tickets.", "brain": model.as_brain}
    model.replies("Sorry.")
    assert "no usable case" in ratchet.finish(ratchet.post(route, body))["error"]
    model.replies('{"number": 2, "expected": "two"}\n{"number": 9, "expected": "none such"}')
    made = {"id": ratchet.finish(ratchet.post(route, body))["result"]["dataset_id"]}
    ((text, expected, by_model),) = [
        (case["input"], case["expected"], case["model_labelled"]) for case in cases(ratchet, made)
    ]
    assert (text, expected, by_model) == (cases(ratchet, dataset)[1]["input"], "two", True)
    assert not re.search(f"security|{KEY}", json.dumps(model.requests))


def test_ambiguous_columns_are_named_and_can_be_chosen(ratchet, tmp_path):
    commands, file = Commands(ratchet), tmp_path / "cases.csv"
    file.write_text("text,question,label\na,b,c\n")
    importing = ("datasets", "import", file, "--project", Assessed(ratchet).id)
    assert "has `text` and `question`. Which column" in commands.refusal(*importing)
    for column, text in (("text", "a"), ("question", "b")):
        dataset = commands.json(*importing, "--input-column", column)
        assert [case["input"] for case in cases(ratchet, dataset)] == [text]


def test_a_long_text_beside_a_file_is_refused_by_its_own_limit(ratchet):
    refused = ratchet.api.post(
        f"{Assessed(ratchet).path}/datasets",
        data={"input_column": "x" * 600_000},
        files={"file": ("c.csv", "input,expected\na,b")},
    )
    assert refused.status_code == 413
    assert "500 KB" in refused.json()["message"]
