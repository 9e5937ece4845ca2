"""Evaluated code in a whole Go, under each sandbox that runs here."""

from pathlib import Path
from textwrap import indent

import psycopg
import pytest
from redis import AuthenticationError, Redis

from tests.support.projects import as_csv, fruit_cases, fruit_project, git, write_files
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
    secrets = [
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
    write_files(folder, {**copies, **others})

    task = install.go(folder)

    assert task["error"] is None
    assert task["result"]["holdout"]["candidate"] == 1
    assert all(path.exists() for path in secrets)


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
