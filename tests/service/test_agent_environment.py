"""What evaluated code can see. Each agent here crashes unless its assertions hold."""

import json
import sys
import venv

from tests.support.commands import Commands
from tests.support.projects import (
    RULES,
    as_csv,
    calls_made,
    fruit_cases,
    fruit_project,
    write_files,
)


def perfect_project(folder, twist, config="", files=None):
    """Go ends after the baseline, since there is nothing to gain."""
    return fruit_project(folder, twist, 60, config, {"prompt.txt": RULES, **(files or {})})


def never_crashed(task):
    assert task["error"] is None
    return "The agent already gets" in task["result"]["reason"]


def test_only_granted_variables_reach_the_agent_also_from_a_later_shell(ratchet, folder):
    twist = """
    assert os.environ["FRUIT_TOKEN"] == "granted-value"
    names = sorted(name for name in os.environ if name.startswith(("RATCHET", "LOOP", "OTHER")))
    names = [name for name in names if not name.startswith("RATCHET_GATEWAY")]
    assert names == ["RATCHET_AGENT", "RATCHET_AGENT_ID", "RATCHET_KEY", "RATCHET_URL"]
    """
    perfect_project(folder, twist, config='env = ["FRUIT_TOKEN"]\n')
    assert never_crashed(
        Commands(ratchet).json("optimize", folder, FRUIT_TOKEN="granted-value", OTHER_TOKEN="x")
    )

    commands = Commands(ratchet)
    assert commands.output("secrets", "--project", folder) == "FRUIT_TOKEN  granted to fruit\n"
    commands.output("secrets", "remove", "FRUIT_TOKEN", "--project", folder)
    assert "KeyError: 'FRUIT_TOKEN'" in commands.refusal("optimize", folder)


def test_a_granted_secret_reaches_neither_the_brain_nor_a_reply_nor_a_log(ratchet, folder, model):
    secret, model.key = "sk-very-secret-value", "sk-brain-secret-value"
    twist = 'if "cherry" not in text: reply["output"] = os.environ["TOKEN"]'
    fruit_project(folder, twist, 60, 'env = ["TOKEN"]\n')
    brain = {
        "RATCHET_MODEL": "openai:scripted",
        "RATCHET_MODEL_URL": model.url,
        "RATCHET_MODEL_KEY": model.key,
    }
    task = Commands(ratchet).json("optimize", folder, "--max-calls", 160, TOKEN=secret, **brain)
    assert "[secret]" in json.dumps(model.requests)
    logs = ratchet.run("logs", "--lines", 10_000).stdout
    assert "secret-value" not in json.dumps([model.requests, task, ratchet.attempts(task), logs])

    crashing = fruit_project(
        folder.with_name("crash"), 'sys.exit(os.environ["TOKEN"])', config='env = ["TOKEN"]\n'
    )
    assert "Its last output: [secret]" in Commands(ratchet).refusal(
        "optimize", crashing, TOKEN=secret
    )


def test_a_worktree_has_no_history_and_no_copy_of_the_cases(ratchet, folder):
    twist = 'assert not [*Path().rglob("*.csv"), *Path().rglob(".git")]'
    cases = as_csv(fruit_cases(64))
    config = """copy = ["data"]\nchecks = ["! ls cases.csv"]\n"""
    perfect_project(folder, twist, config=config, files={"backup/more.csv": cases})
    write_files(folder, {"data/more.csv": cases, "data/again.csv": cases})
    assert never_crashed(
        Commands(ratchet).json("optimize", folder, "--cases", folder / "data/more.csv")
    )


def test_ratchet_s_own_packages_never_hide_the_project_s(ratchet, folder):
    twist = """
    import importlib.util, app.colours, yaml
    assert importlib.util.find_spec("workers") is None
    """
    perfect_project(folder, twist, files={"src/app/colours.py": ""})
    assert never_crashed(ratchet.go(folder, shell_path=f"{sys.prefix}/bin:/usr/bin:/bin"))


def test_the_project_s_own_environment_and_its_ignored_files_are_used(ratchet, folder):
    twist = 'import only_here; assert Path(".env").read_text() == "A=1"'
    perfect_project(
        folder,
        twist,
        config='copy = [".env"]\n',
        files={".gitignore": ".venv\n.env\n", ".env": "A=1"},
    )
    venv.create(folder / ".venv")
    write_files(next(folder.glob(".venv/lib/*/site-packages")), {"only_here.py": ""})
    assert never_crashed(ratchet.go(folder))


def test_the_setup_command_runs_once_for_a_lock_file(ratchet, folder, tmp_path):
    setup = f"""\
echo ran >> '{tmp_path}/setups'
'{sys.executable}' -m venv --without-pip .venv
touch "$(echo .venv/lib/*/site-packages)/only_here.py"
"""
    perfect_project(
        folder, "import only_here", config='setup = "sh setup.sh"\n', files={"setup.sh": setup}
    )
    assert never_crashed(ratchet.go(folder))
    assert never_crashed(ratchet.go(folder))
    assert (tmp_path / "setups").read_text() == "ran\n"
    assert not (folder / ".venv").exists()


def test_a_failing_setup_is_quoted(ratchet, folder):
    task = ratchet.go(fruit_project(folder, config='setup = "echo no such package; exit 3"\n'))
    assert "exited with code 3:\nno such package" in task["error"]
    assert calls_made(folder) == []
