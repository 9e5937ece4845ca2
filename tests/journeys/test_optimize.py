"""`ratchet optimize`, as a user runs it. The agents are scripted."""

import subprocess

import pytest

from tests.support.commands import Commands
from tests.support.installs import free_port
from tests.support.projects import (
    PROMPT,
    as_csv,
    calls_made,
    commit_all,
    fruit_cases,
    fruit_project,
    git,
    write_files,
)


def every_file(folder):
    return {
        file: (file.read_bytes(), file.stat().st_mtime_ns)
        for file in folder.rglob("*")
        if file.is_file()
    }


def take_the_change(report):
    command = report.split("To take the change:")[1].strip()
    subprocess.run(command, shell=True, check=True, capture_output=True)


def test_it_shows_the_diff_the_interval_and_the_verdict_and_changes_nothing(ratchet, folder):
    fruit_project(folder, 'Path("litter.txt").write_text("x")', 60, files={"notes.txt": "one"})
    write_files(folder, {"notes.txt": "staged"})
    git(folder, "add", "notes.txt")
    write_files(folder, {"agent.py": "raise SystemExit('half edited')", "new.txt": "untracked"})
    before = every_file(folder)

    finished = ratchet.run("optimize", folder)

    assert finished.returncode == 0
    assert every_file(folder) == before  # The index, HEAD and all else under .git too.
    positions = [
        finished.stdout.index(part) for part in ("+Examples:", "95% interval", "Verified.")
    ]
    assert positions == sorted(positions)
    assert "Scorer: `exact`" in finished.stdout
    assert "Drafted" not in finished.stdout
    assert "without your uncommitted changes to agent.py, notes.txt, new.txt" in finished.stdout
    assert ratchet.agent_processes() == []
    take_the_change(finished.stdout)
    tested = [prompt for prompt, _ in calls_made(folder) if prompt != PROMPT]
    assert (folder / "prompt.txt").read_text() == tested[-1]


@pytest.mark.parametrize("layout", ["no git", "no commit", "subfolder", "untracked subfolder"])
def test_any_folder_works_and_its_patch_applies(ratchet, tmp_path, layout):
    top = write_files(tmp_path / "top", {"README": "A repository."})
    if layout == "untracked subfolder":
        commit_all(top)
    folder = fruit_project(
        top / "services" / "früit", cases=60, files={"prompt.txt": "Name it.\r\n"}, commit=False
    )
    if layout == "subfolder":
        commit_all(top)
    if layout == "no commit":
        git(folder, "init", "-q")
    before = every_file(folder)
    report = Commands(ratchet).output("optimize", folder, "--max-calls", 130)
    assert every_file(folder) == before
    take_the_change(report)
    assert b"Name it.\r\n\r\nExamples:\r\n" in (folder / "prompt.txt").read_bytes()


def test_with_json_the_output_is_the_finished_task(ratchet, folder):
    task = Commands(ratchet).json(
        "optimize", fruit_project(folder, cases=60), "--max-calls", 130, "--agent", "fruit"
    )
    assert task.keys() >= {
        "id",
        "kind",
        "state",
        "progress",
        "spent",
        "question",
        "result",
        "error",
    }
    assert task["result"].keys() >= {"outcome", "reason", "improvement_id", "dataset_id", "holdout"}
    assert task["result"]["holdout"].keys() >= {"cases", "baseline", "candidate", "p_value"}
    assert task["limits"]["max_calls"] == 130


def test_markup_is_shown_as_text_and_given_cases_are_not_said_to_be_left_out(ratchet, folder):
    fruit_project(folder, files={"prompt.txt": "[/bold] \x1b[2J :smile:"})
    write_files(folder, {"more.csv": as_csv(fruit_cases(60)), "new.txt": ""})
    report = Commands(ratchet).output("optimize", folder, "--cases", folder / "more.csv")
    assert "[/bold] \ufffd[2J :smile:" in report
    assert "without your uncommitted changes to new.txt." in report


TWO_AGENTS = '[agents.a]\nrun = "x"\n[agents.b]\nrun = "y"\n'
UNDECLARED = (
    "import openai\ndef triage(ticket):\n"
    "    return openai.responses.create(model='m', instructions='Go', input=ticket).output_text\n"
)
BAD_PROJECTS = {
    "no agent": ({"files": {"ratchet.toml": ""}}, "No agent was found"),
    "no key for a drafted agent": (
        {"files": {"ratchet.toml": "", "bot.py": UNDECLARED}},
        "What does it need?",
    ),
    "no way in for a case": (
        {"files": {"ratchet.toml": "", "bot.py": UNDECLARED.replace("(ticket)", "()")}},
        "found no function or script that gives it an input",
    ),
    "several agents": ({"files": {"ratchet.toml": TWO_AGENTS}}, "--agent: a, b"),
    "broken config": ({"config": "oops"}, "ratchet.toml is not valid TOML"),
    "unknown scorer": ({"config": 'scorer = "vibes"'}, "Use one of: exact"),
    "unreadable cases": ({"files": {"cases.csv": "a,b\n1,2"}}, "Which column holds"),
    "too few cases": ({"cases": 15}, "too small to prove anything"),
    "failing check": ({"config": 'checks = ["false"]'}, "Before any change, the check `false`"),
    "crash": ({"twist": "raise ValueError('boom')"}, "Its last output: ValueError: boom"),
    "missing module": ({"twist": "import not_installed"}, "add `setup`"),
    "hang": ({"twist": "time.sleep(600)", "config": "timeout = 1"}, "gave no answer within 1 s"),
    "junk": (
        {"twist": "print('hello'); continue", "config": "timeout = 2"},
        "It must read lines of",
    ),
    "agent's model is down": (
        {"twist": 'reply = {"id": case["id"], "error": "Connection refused", "retryable": True}'},
        "Check that its model can be reached",
    ),
    "missing local model": ({"config": 'model = "local:/no/such/model"'}, "There is no model at"),
}


@pytest.mark.parametrize(("project", "message"), BAD_PROJECTS.values(), ids=BAD_PROJECTS)
def test_a_bad_project_gets_one_clear_message_and_leaves_no_process(
    ratchet, folder, project, message
):
    assert message in Commands(ratchet).refusal("optimize", fruit_project(folder, **project))
    assert ratchet.agent_processes() == []
    assert len(calls_made(folder)) <= 12


def test_an_uncommitted_config_is_named_as_the_cause(ratchet, folder):
    commit_all(write_files(folder, {"README": "Empty."}))
    message = Commands(ratchet).refusal("optimize", fruit_project(folder, commit=False))
    assert "uncommitted changes to agent.py, cases.csv, prompt.txt, ratchet.toml" in message


def test_an_unreachable_or_locked_brain_is_reported_before_any_spend(ratchet, folder, model):
    fruit_project(folder)
    model.key = "the-right-key"
    for url, message in (
        (f"http://127.0.0.1:{free_port()}/v1", "Cannot reach the model"),
        (model.url, "refused the key"),
    ):
        assert message in Commands(ratchet).refusal(
            "optimize", folder, RATCHET_MODEL="openai:x", RATCHET_MODEL_URL=url
        )
    assert calls_made(folder) == []


def test_mistakes_on_the_command_line_start_nothing(new_install, tmp_path):
    install = new_install()
    assert "does not exist" in install.refusal("optimize", tmp_path / "missing")
    assert "Cannot read" in install.refusal(
        "optimize", tmp_path, "--cases", tmp_path / "missing.csv"
    )
    assert "openai:NAME" in install.refusal("optimize", tmp_path, RATCHET_MODEL="gpt-4")
    assert "RATCHET_LEASE_SECONDS" in install.refusal("up", RATCHET_LEASE_SECONDS="soon")
    assert not install.home.exists()
