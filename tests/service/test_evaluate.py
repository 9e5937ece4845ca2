"""ratchet eval, through the command and a real worker."""

import json

import pytest

from tests.support.commands import Commands
from tests.support.projects import (
    PROMPT,
    RULES,
    as_csv,
    calls_made,
    commit_all,
    fruit_cases,
    fruit_project,
    git,
    write_files,
)

TWIST = """
assert not Path("cases.csv").exists()
"""


@pytest.fixture
def evaluate(ratchet, folder):
    fruit_project(
        folder,
        TWIST,
        cases=60,
        config='checks = ["test ! -e broken"]\n',
        files={"prompt.txt": RULES},
    )
    git(folder, "branch", "good")

    def run(*arguments):
        finished = Commands(ratchet).run("eval", folder, *arguments)
        return finished.exit_code, finished.stdout or finished.stderr

    return run


def test_a_revision_cannot_pass_by_changing_its_own_measurement(ratchet, evaluate, folder):
    code, said = evaluate()
    assert (code, "--freeze-from" in said) == (2, True)
    toml = (folder / "ratchet.toml").read_text().replace("agent.py", "-c pass")
    all_red = as_csv((text, "red") for text, _ in fruit_cases(60))
    commit_all(write_files(folder, {"prompt.txt": PROMPT, "cases.csv": all_red}))
    commit_all(write_files(folder, {"ratchet.toml": toml}))

    code, printed = evaluate("--against", "good", "--json")

    task = json.loads(printed)
    result = task["result"]
    assert (code, task["kind"], result["outcome"]) == (1, "evaluate", "failed")
    assert "a clear regression" in result["reason"]
    assert result["revision"] == git(folder, "rev-parse", "HEAD").strip()
    assert result["score"]["estimate"] < 0.5 < result["comparison"]["score"]["estimate"] == 1
    assert {case["output"] for case in result["worst_cases"]} == {"red"}
    cases = ratchet.get(f"/api/datasets/{result['dataset_id']}/cases")["items"]
    holdout = {case["input"] for case in cases if case["split"] == "holdout"}
    assert holdout
    assert holdout.isdisjoint(text for _, text in calls_made(folder))

    code, said = evaluate("--revision", "good", "--min-score", "1")
    assert (code, "Passed." in said) == (0, True)
    code, said = evaluate("--min-score", "0.9", "--with-train")
    assert (code, "below the minimum" in said, "Evaluator 1," in said) == (1, True, True)
    assert f"{60 - len(holdout)} cases" in said


def test_failing_checks_fail_and_unscored_cases_never_pass(ratchet, evaluate, folder):
    commit_all(write_files(folder, {"broken": ""}))

    code, said = evaluate("--freeze-from", "good")
    assert (code, "`test ! -e broken`" in said) == (1, True)
    code, said = evaluate("--revision", "good", "--max-calls", "3")
    assert (code, "limit of 3 calls" in said) == (3, True)
    code, said = evaluate("--revision", "nowhere")
    assert (code, "no branch, tag or commit nowhere" in said) == (2, True)

    (folder / "broken").rename(folder / "bug")
    commit_all(folder)
    ratchet.sql(
        "INSERT INTO regression_checks (id, created_at, agent_id, task_id, trace_ids, title, "
        "command, files, runs, base_revision, failure) SELECT gen_random_uuid(), now(), "
        "agent_id::uuid, id, '[]', 'No bug', %s, '{}', 1, '', '' FROM tasks "
        "WHERE input ->> 'revision' = 'nowhere'",
        """test ! -e bug && echo 'RATCHET_CHECK {"passed": true}' #""",
    )
    code, said = evaluate("--against", "good")
    assert (code, "(No bug) failed" in said) == (1, True)
    code, printed = evaluate("--against", "HEAD", "--json")
    task = json.loads(printed)
    assert (code, "fails on both sides" in str(task["result"]["notes"])) == (0, True)
    assert task["spent"]["calls"] == task["result"]["cases"] + 1
