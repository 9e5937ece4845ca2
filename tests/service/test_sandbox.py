"""Evaluated code in a whole Go, under each sandbox that runs here."""

import sys
from pathlib import Path
from textwrap import indent

import psycopg
import pytest
from redis import AuthenticationError, Redis

from tests.support.projects import as_csv, fruit_cases, fruit_project, git, write_files
from tests.support.repairs import ScriptedFixer, edit
from tests.support.sandboxes import SANDBOXES

PROBES = """
def reachable(path):
    try:
        return bool(open(path, "rb").read())
    except OSError:
        return False
assert not list(filter(reachable, SECRETS)), list(filter(reachable, SECRETS))
for name in filter(str.isdigit, os.listdir("/proc") if os.path.exists("/proc") else []):
    if reachable(f"/proc/{name}/environ"):
        assert b"the-admin-key" not in open(f"/proc/{name}/environ", "rb").read()
assert all(map(reachable, NEEDED))
for path in (NEEDED[0], os.path.join(sys.prefix, "pyvenv.cfg")):
    try:
        open(path, "a")
    except OSError:
        continue
    raise AssertionError(f"it can write to {path}")
import tempfile, urllib.request
own = urllib.request.Request(os.environ["RATCHET_URL"] + "/api/prompts/fruit")
own.add_header("X-Loop-Key", os.environ["RATCHET_KEY"])
assert json.load(urllib.request.urlopen(own))["text"] == prompt.rstrip("\\n")
for place in (Path(), Path.home(), Path(tempfile.gettempdir())):
    mark = place / "ratchet-test-mark"
    assert not mark.exists() or mark.read_text() == prompt, "another version left this"
    mark.write_text(prompt)
"""
STUBBORN = """\
import json, sys

def answer(text):
    return "?" if "colour" not in open("prompt.txt").read() else "red"

for line in sys.stdin:
    case = json.loads(line)
    print(json.dumps({"id": case["id"], "output": answer(case["input"])}))
"""


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_an_agent_reaches_no_key_and_no_copy_of_its_cases(new_install, tmp_path, sandbox):
    install = new_install(RATCHET_SANDBOX=sandbox, LOOP_KEY="the-admin-key")
    (found,) = (check for check in install.json("doctor")["checks"] if check["name"] == "sandbox")
    assert (found["status"], found["detail"]) == ("ok", sandbox)
    project = install.up().post("/api/projects", {"name": "x"})
    install.post(f"/api/projects/{project['id']}/secrets", {"values": {"A": "b"}})
    folder, linked = tmp_path / "code/my project", tmp_path / "far/away/in/another/place"
    packages = "tools/env/lib/python3.11/site-packages"
    copies = {
        "out/results.csv": as_csv(fruit_cases(110)),
        f"{packages}/cases.csv": as_csv(fruit_cases(90)),
    }
    given = write_files(tmp_path / "a/long/way/from/there", {"mine.csv": as_csv(fruit_cases(120))})
    secrets = [
        given / "mine.csv",
        folder / ".env.local",
        install.home / "secret.key",
        Path(install.state["sockets"], "password"),
        *(folder / name for name in ("cases.csv", ".git/HEAD", *copies)),
        linked / "cases.csv",
        folder.with_name("clone") / "cases.csv",
        folder.with_name("clone") / ".git/HEAD",
    ]
    needed = [folder / "prompt.txt", folder / packages / "library/cases.csv"]
    probes = PROBES.replace("SECRETS", repr(list(map(str, secrets))))
    probes = probes.replace("NEEDED", repr(list(map(str, needed))))
    config = 'checks = ["python -c 1"]\nsetup = "touch built"\nconcurrency = 2'
    fruit_project(
        folder,
        f"if 'probed' not in vars():\n    probed = True\n{indent(probes, '    ')}",
        config=config,
        log=False,
    )
    git(folder, "worktree", "add", "-q", linked)
    git(folder, "clone", "-q", ".", folder.with_name("clone"))
    others = {"tools/env/pyvenv.cfg": "", f"{packages}/library/cases.csv": "input,expected\na,b\n"}
    write_files(folder, {**copies, **others, ".env.local": "LOOP_KEY=the-admin-key\n"})

    task = install.json("optimize", folder, "--cases", given / "mine.csv", "--max-calls", 110)

    assert task["error"] is None
    assert task["result"]["holdout"]["candidate"] == 1
    assert all(path.exists() for path in secrets)


def test_without_a_sandbox_prompts_are_improved_and_a_code_edit_waits_for_consent(
    new_install, model, tmp_path
):
    foreign = "landlock" if sys.platform == "darwin" else "seatbelt"
    install = new_install(RATCHET_SANDBOX=foreign).up()
    (found,) = (check for check in install.json("doctor")["checks"] if check["name"] == "sandbox")
    assert found["status"] == "warning"
    owns = 'owns = ["agent.py"]\n'
    colours = '{"lemon": "yellow", "lime": "green", "plum": "purple"}.get(text.split()[-1], "red")'
    brain = ScriptedFixer(model, edits=[edit("agent.py", 'else "red"', f"else {colours}")])

    task = install.go(
        fruit_project(tmp_path / "prompt", cases=64, config=owns), brain=model.as_brain
    )

    assert task["result"]["outcome"] == "verified"
    assert any("There is no sandbox" in note for note in task["result"]["notes"])
    assert any("There is no sandbox" in event["message"] for event in install.events(task)[:3])

    # No prompt can help this agent.
    folder = fruit_project(tmp_path / "code", cases=64, config=owns, files={"agent.py": STUBBORN})
    access = {"RATCHET_MODEL_URL": model.url, "RATCHET_MODEL_KEY": "scripted"}
    install.run("optimize", folder, "--yes", RATCHET_MODEL="openai:scripted", **access)
    (task,) = install.items("/api/tasks", state="needs_input")

    assert "Edit the code anyway?" in task["question"]["text"]
    assert brain.edit_prompts == []
    task = install.finish(install.post(f"/api/tasks/{task['id']}/answer", {"answer": "yes"}))
    assert task["result"]["outcome"] == "verified"
    assert len(brain.review_prompts) == 1


def test_the_stores_refuse_a_client_without_their_password(ratchet):
    """Landlock before its version 9 does not stop a connection to their sockets."""
    sockets = ratchet.state["sockets"]
    password = Path(sockets, "password").read_text()

    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(host=sockets, port=5432, user="ratchet", dbname="postgres")
    with pytest.raises(AuthenticationError):
        Redis(unix_socket_path=f"{sockets}/redis.sock").ping()

    shown = [word for process in ratchet.processes() for word in process.cmdline()]
    shown += [log.read_text() for log in (ratchet.home / "logs").iterdir()]
    for page in ("/api/workers?refresh=1", "/broker"):
        shown.append(ratchet.api.get(f"/flower{page}").raise_for_status().text)
    assert password not in " ".join(shown)
