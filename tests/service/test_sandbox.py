"""Evaluated code under real bubblewrap."""

import os

import pytest

from app.core.programs import installed
from tests.support.projects import fruit_project


def test_under_bubblewrap_an_agent_reaches_no_key_no_database_and_no_holdout(new_install, folder):
    path = f"{installed('bubblewrap', '0')}{os.pathsep}{os.environ['PATH']}"
    install = new_install(RATCHET_SANDBOX="auto", PATH=path, LOOP_KEY="the-admin-key")
    (sandbox,) = (check for check in install.json("doctor")["checks"] if check["name"] == "sandbox")
    if sandbox["status"] != "ok" and not os.environ.get("CI"):
        pytest.skip(sandbox["detail"])
    install.up().post(
        f"/api/projects/{install.post('/api/projects', {'name': 'x'})['id']}/secrets",
        {"values": {"A": "b"}},
    )
    out_of_reach = [
        install.home / "secret.key",
        install.home / "mirrors",
        folder / "cases.csv",
        folder / ".git/HEAD",
    ]
    hidden = [*map(str, out_of_reach), install.state["sockets"]]
    twist = f"""
    def reachable(path):
        try:
            return bool(os.listdir(path) if os.path.isdir(path) else open(path, "rb").read())
        except OSError:
            return False
    assert not any(map(reachable, {hidden})), "it reached a secret"
    assert len([name for name in os.listdir("/proc") if name.isdigit()]) < 5, "it sees the workers"
    assert not os.access({str(folder / "prompt.txt")!r}, os.W_OK), "it can write to the project"
    assert not os.access(sys.prefix, os.W_OK), "it can write to its Python"
    import urllib.request
    own = urllib.request.Request(os.environ["RATCHET_URL"] + "/api/prompts/fruit")
    own.add_header("X-Loop-Key", os.environ["RATCHET_KEY"])
    assert json.load(urllib.request.urlopen(own))["text"] == prompt.rstrip("\\n")
    Path("scratch.txt").write_text("its own worktree is writable")
    """
    fruit_project(
        folder, twist, config='checks = ["python -c 1"]\nsetup = "touch built"\nconcurrency = 2'
    )

    task = install.go(folder)

    assert task["error"] is None
    assert task["result"]["holdout"]["candidate"] == 1
    assert all(path.exists() for path in out_of_reach)
