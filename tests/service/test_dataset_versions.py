"""A dataset's versions: edits, two people at once, changed files, and which version a task uses."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.assessing import Assessed, run
from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.projects import FEW_CASES, as_csv, fruit_cases, fruit_project, git


class Editor:
    """Works on one dataset through REST, as a person would."""

    def __init__(self, ratchet, dataset):
        self.ratchet, self.home = ratchet, f"/api/datasets/{dataset['id']}"

    @property
    def newest(self):
        return self.ratchet.get(self.home, newest=True)

    def cases(self, dataset_id=None, **query):
        route = f"/api/datasets/{dataset_id or self.newest['id']}/cases"
        return {it["number"]: it for it in self.ratchet.items(route, limit=1000, **query)}

    def first(self, split):
        return next(iter(self.cases(split=split).values()))

    def edit(self, case, **values):
        return self.ratchet.api.post(f"{self.home}/cases/{case['id']}", json=values)


@pytest.fixture
def upload(ratchet):
    route = f"{Assessed(ratchet).path}/datasets"

    def send(content, name="cases.csv", **columns):
        return ratchet.post(route, files={"file": (name, content)}, data=columns)

    send.listed = lambda: ratchet.items(route)
    return send


def test_edits_keep_splits_and_earlier_versions_and_hide_the_holdout(ratchet, upload):
    first = upload(as_csv(fruit_cases(40)))
    editor = Editor(ratchet, first)
    before, held, seen = editor.cases(), editor.first("holdout"), editor.first("train")

    editor.edit(held, input="Zürich's quince", expected="gold", group="g").raise_for_status()
    editor.edit(seen, input="a plain ZÜRICH pear").raise_for_status()
    assert editor.edit(seen, input="a plain ZÜRICH pear").json()["version"] == 3

    assert {n: it["split"] for n, it in editor.cases().items()} == {
        n: it["split"] for n, it in before.items()
    }
    assert editor.cases(first["id"]) == before
    assert set(editor.cases(search="zürich")) == {held["number"], seen["number"]}
    *_, second, _ = versions = ratchet.items(f"{editor.home}/versions")
    assert [(it["version"], it["summary"]) for it in versions] == [
        (3, "Edited 1 case."),
        (2, "Edited 1 case."),
        (1, "Read 40 cases from cases.csv."),
    ]
    changes, reader = f"/api/datasets/{second['id']}/changes", ratchet.reader()
    assert ratchet.items(changes)[0]["changed_fields"] == ["input", "expected", "group"]
    assert reader.get(changes).json()["items"] == []
    cases = f"/api/datasets/{editor.newest['id']}/cases"
    for query in ({"search": "quince"}, {"number": held["number"]}):
        assert reader.get(cases, params=query).json() == {"items": [], "next_cursor": None}

    assert ratchet.post(f"{editor.home}/restore")["version"] == 4
    assert editor.cases()[held["number"]]["input"] == held["input"]
    assert [it["version"] for it in upload.listed()] == [4]


def test_two_people_at_once_lose_nothing(ratchet, upload):
    editor = Editor(ratchet, upload(as_csv(fruit_cases(8))))
    cases = editor.cases()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: editor.edit(cases[n], expected=f"new {n}"), (1, 2, 3, 4)))
    editor.edit(cases[1], tags=["late"]).raise_for_status()
    late = editor.edit(cases[2], expected="other")
    assert (late.status_code, '"new 2"' in late.json()["message"]) == (409, True)
    assert ratchet.api.post(f"{editor.home}/cases/{cases[3]['id']}/remove").status_code == 409
    # A page that was loaded before those edits accepts its answers as they were.
    ratchet.post(f"{editor.home}/review", {"answers": {cases[4]["id"]: cases[4]["expected"]}})
    now = editor.cases()
    assert [now[n]["expected"] for n in (1, 2, 3, 4)] == ["new 1", "new 2", "new 3", "new 4"]
    assert now[1]["tags"] == ["late"]


def test_corrections_outlast_changes_of_the_file(ratchet, upload):
    rows = fruit_cases(12)
    editor = Editor(ratchet, upload(as_csv(rows)))
    cases = editor.cases()
    for number in (1, 2, 3, 4):
        editor.edit(cases[number], expected="corrected")
    editor.edit(cases[5], input="reworded here")
    editor.edit(cases[6], expected="")
    ratchet.post(f"{editor.home}/cases", {"input": "added here", "expected": "blue"})
    assert upload(as_csv(rows))["id"] == editor.newest["id"]

    changed = [(rows[1][0], "disputed"), (f"Please, {rows[3][0]}".replace(",", ""), rows[3][1])]
    changed += [rows[0], (rows[4][0], "from the file"), *rows[5:], ("new in the file", "pink")]
    notes = " ".join(upload(as_csv(changed))["notes"])

    now = {number: (it["input"], it["expected"]) for number, it in editor.cases().items()}
    assert [now[number][1] for number in (1, 2, 4)] == ["corrected"] * 3
    assert now[5] == ("reworded here", "from the file")
    assert (now[13], now[14]) == (("added here", "blue"), ("new in the file", "pink"))
    assert now.keys().isdisjoint((3, 6))
    assert "also corrected in case 2." in notes
    assert "no longer had the corrected case 3." in notes
    upload(as_csv(rows))
    assert editor.cases()[3]["expected"] == "corrected"

    # Its export, put in the file's place, doubles no case.
    count = editor.newest["case_count"]
    exported = ratchet.api.get(f"/api/datasets/{editor.newest['id']}/export").content
    assert upload(exported)["case_count"] == count
    assert len(upload.listed()) == 1
    upload(as_csv([("another agent's", "case")]))
    upload(as_csv([(text, "another agent's answer") for text, _ in rows]))
    assert len(upload.listed()) == 3


def test_commands_edit_a_case_with_turns_and_tools(ratchet, upload):
    chat = {"turns": ["Hi", "Refund 7"], "expected_tools": [{"name": "lookup"}]}
    dataset = upload(json.dumps(chat), "chats.jsonl")
    editor, commands = Editor(ratchet, dataset), Commands(ratchet)

    def command(name, *words):
        return ("datasets", name, "chats.jsonl", *words, "--project", dataset["project_id"])

    call = {"name": "refund", "arguments": {"order": 8}}
    settings = ("--set", "turns=Hi\nRefund 8", "--set", f"expected_tools={json.dumps([call])}")
    commands.output(*command("edit", "1", *settings))
    case = editor.cases()[1]
    assert (case["input"], case["turns"]) == (["Hi", "Refund 8"],) * 2
    assert case["expected_tools"] == [call]
    assert "not valid JSON" in commands.refusal(*command("edit", "1", "--set", "expected_tools=[{"))
    assert "expected answer" in commands.refusal(*command("add", "--input", "Bye"))
    commands.output(*command("add", "--input", "Bye", "--set", "expected_tools=close"))
    assert "Refund" not in commands.output(*command("cases", "--search", "close"))
    commands.output(*command("remove", "1"))
    assert "without a case" in commands.refusal(*command("remove", "2"))
    commands.output(*command("restore", "2"))
    assert "Restored version 2." in commands.output(*command("versions"))


def test_go_and_eval_use_the_corrections_of_the_file_in_ratchet_toml(ratchet, folder):
    agent = ratchet.agent(fruit_project(folder, cases=FEW_CASES))
    first = ratchet.go(folder)["result"]
    editor = Editor(ratchet, {"id": first["dataset_id"]})
    case = editor.first("validation")
    editor.edit(case, expected="corrected").raise_for_status()

    scored = ratchet.finish(ratchet.post(f"/api/agents/{agent['id']}/evaluate"))["result"]
    assert scored["dataset_id"] == editor.newest["id"]
    assert "The cases are version 2 of cases.csv, the newest." in scored["notes"]

    with (folder / "cases.csv").open("a") as file:
        file.write("one more cherry,red\n")
    git(folder, "commit", "-am", "Add a case")
    second = ratchet.go(folder, limits={"max_calls": 7})["result"]
    used = editor.cases(second["dataset_id"])
    assert (used[case["number"]]["expected"], len(used)) == ("corrected", FEW_CASES + 1)
    assert "The cases are version 3 of cases.csv, the newest." in second["notes"]
    assert editor.cases(first["dataset_id"])[case["number"]] == case

    # The unchanged file does not undo a restore.
    restored = ratchet.post(f"/api/datasets/{scored['dataset_id']}/restore")
    assert ratchet.go(folder, limits={"max_calls": 7})["result"]["dataset_id"] == restored["id"]


def test_go_uses_the_answered_part_of_cases_from_traces(ratchet, folder):
    config = '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\n'
    fruit_project(folder, files={"ratchet.toml": config})
    git(folder, "rm", "cases.csv")
    git(folder, "commit", "-m", "Remove the cases")
    agent, project = ratchet.agent(folder), Assessed(ratchet, folder)
    traces = enumerate(fruit_cases(60), 1)
    project.push(*(run(n, text=text, **{"output.value": it}) for n, (text, it) in traces))
    body = {"name": "support", "selector": {"agent": "support"}}
    traced = ratchet.post(f"{project.path}/agents", body)
    dataset = ratchet.post(f"/api/agents/{traced['id']}/datasets/from-traces")
    editor = Editor(ratchet, dataset)
    cases = editor.cases()
    answers = {it["id"]: it["production_answer"] for it in list(cases.values())[:55]}
    ratchet.post(f"{editor.home}/review", {"answers": answers | {cases[1]["id"]: "corrected"}})

    go = {"goal": "quality", "dataset_id": dataset["id"], "limits": {"max_calls": 7}}
    result = ratchet.finish(ratchet.post(f"/api/agents/{agent['id']}/go", go))["result"]

    used = editor.cases(result["dataset_id"])
    assert (len(used), used[1]["expected"], editor.newest["case_count"]) == (55, "corrected", 60)
    assert any(note.startswith("Left out: 5 cases") for note in result["notes"])
    assert len(ratchet.items(f"{project.path}/datasets")) == 1


def test_a_renamed_dataset_follows_its_file_and_a_deleted_one_can_be_restored(ratchet, upload):
    rows = fruit_cases(12)
    editor = Editor(ratchet, first := upload(as_csv(rows)))
    upload(as_csv([("another input", "blue")]), "other.csv")
    rename = f"{editor.home}/rename"
    refused = [ratchet.api.post(rename, json={"name": it}).status_code for it in ("other.csv", " ")]
    assert refused == [409, 422]
    page = Visitor(ratchet).visit(f"/datasets/{first['id']}").press("Rename", name="Fruit")
    second = upload(as_csv([*rows, ("one more cherry", "red")]))
    assert (second["name"], second["version"], second["first_id"]) == ("Fruit", 2, first["id"])

    page = page.press("Delete this dataset")
    assert "This dataset has been deleted." in page.text
    assert [it["name"] for it in upload.listed()] == ["other.csv"]
    assert editor.edit(editor.cases()[1], expected="late").status_code == 409
    page.press("Restore this dataset")
    assert second in upload.listed()

    commands, project = Commands(ratchet), ("--project", first["project_id"])
    assert commands.json("datasets", "rename", "Fruit", "Colours", *project)["name"] == "Colours"
    assert not commands.json("datasets", "delete", "Colours", *project)["is_newest"]
    assert commands.json("datasets", "restore", first["id"][:8], "1", *project)["version"] == 3


def test_a_default_go_uses_a_correction_of_an_upload_and_leaves_a_deleted_dataset(ratchet, folder):
    config = '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\n'
    fruit_project(folder, files={"ratchet.toml": config})
    git(folder, "rm", "cases.csv")
    git(folder, "commit", "-m", "Remove the cases")
    agent = ratchet.agent(folder)
    route = f"/api/projects/{agent['project_id']}/datasets"
    file = {"file": ("upload.csv", as_csv(fruit_cases(FEW_CASES)))}

    def go():
        return ratchet.go(folder, limits={"max_calls": 7})["result"]["dataset_id"]

    editor = Editor(ratchet, ratchet.post(route, files=file))
    before, first = editor.cases(), go()
    editor.edit(before[1], expected="corrected").raise_for_status()
    assert editor.cases(go())[1]["expected"] == "corrected"

    ratchet.post(f"{editor.home}/delete")
    request = {"goal": "quality", "dataset_id": first}
    named = ratchet.api.post(f"/api/agents/{agent['id']}/go", json=request)
    assert (named.status_code, editor.cases(first)) == (409, before)
    again = ratchet.post(route, files=file)
    assert (again["version"], go()) == (1, again["id"])
    splits = [[it["split"] for it in editor.cases(each).values()] for each in (first, again["id"])]
    assert splits[0] == splits[1]
