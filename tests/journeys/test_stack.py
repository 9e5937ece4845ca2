"""`ratchet up`, `down`, `status` and `logs`."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from app.core.processes import python_module
from tests.support.fake_receivers import KEY, FakeReceivers
from tests.support.installs import family, is_alive, kill_all, wait_until
from tests.support.rows.stats import insert_alert


@pytest.fixture
def receivers():
    with FakeReceivers() as fake:
        yield fake


def pids(install):
    return {process["name"]: process["pid"] for process in install.json("status")["processes"]}


def wait_until_supervised_by(install, supervisor):
    """It reads the home's state, since each `ratchet status` would slow the start."""

    def is_ready():
        state = install.state if (install.home / "stack.json").exists() else {}
        return state.get("ready") and state["pids"]["supervisor"] == supervisor.pid

    wait_until(is_ready)
    assert pids(install)["supervisor"] == supervisor.pid


def test_status_lists_live_processes_and_flower_sees_the_workers(ratchet):
    status, running = ratchet.json("status"), pids(ratchet)
    workers = {name for name in running if name.startswith("worker")}
    assert running.keys() - workers == {"supervisor", "postgres", "redis", "web", "beat", "flower"}
    assert all(map(is_alive, running.values()))
    assert psutil.Process(running["postgres"]).uids().real != 0
    seen = ratchet.api.get(f"{status['flower_url']}/api/workers?refresh=1").json()
    assert len(seen) == len(workers) >= 2
    assert "ready to accept connections" in ratchet.run("logs", "postgres", "-n", 1000).stdout
    assert "already running" in ratchet.refusal("up", "--port", 1)


def test_two_ups_give_one_stack_that_heals_survives_kill_9_and_stops_without_a_trace(
    new_install, receivers
):
    install = new_install(**receivers.environment("webhook"), LOOP_KEY="a key of my own")
    first, second = (
        json.loads(up.communicate()[0]) for up in [install.start("up", "--json") for _ in range(2)]
    )
    assert first == second
    project = install.up().post("/api/projects", {"name": "kept"})
    stored = (install.home / "settings.json").read_text()
    assert not any(secret in stored for secret in (KEY, receivers.url, "a key of my own"))

    web = pids(install)["web"]
    os.kill(web, signal.SIGKILL)
    wait_until(lambda: pids(install).get("web", web) != web)

    kill_all(family(install.process("supervisor")))
    wait_until(lambda: not pids(install))
    for name in ("RATCHET_PORT", "RELAY_URL", "RELAY_KEY", "LOOP_KEY"):
        del install.env[name]
    restarted = install.run("tasks")
    assert restarted.returncode == 0
    assert "Kept from the last start: " in restarted.stderr
    assert install.state["url"] == first["url"]
    assert install.get(f"/api/projects/{project['id']}") == project
    insert_alert(install, "After the restart")
    assert "After the restart" in str(receivers.wait_for("webhook"))

    started = family(install.process("supervisor"))[1:]
    assert install.run("down").stdout == "Ratchet has stopped.\n"
    assert [process for process in started if is_alive(process.pid)] == []
    assert install.json("status") == {"url": None, "flower_url": None, "processes": []}


def test_in_the_foreground_everything_dies_with_the_supervisor(new_install):
    install = new_install(LOOP_KEY="a key of my own")
    supervisor = install.start("up", "--foreground")
    wait_until_supervised_by(install, supervisor)
    assert install.up().post("/api/projects", {"name": "x"})["name"] == "x"
    started = family(psutil.Process(supervisor.pid))
    supervisor.kill()
    supervisor.communicate()
    wait_until(lambda: not any(is_alive(process.pid) for process in started), 15)

    # As systemd or launchd starts it, with none of the shell's settings.
    url, boot = install.state["url"], python_module("app.stack.boot")
    bare = {name: install.env[name] for name in install.env.keys() - {"RATCHET_PORT", "LOOP_KEY"}}
    with subprocess.Popen(boot, env=bare) as booted:
        try:
            wait_until_supervised_by(install, booted)
            assert (install.state["url"], len(install.get("/api/projects")["items"])) == (url, 1)
            assert subprocess.run(boot, env=bare).returncode == 0
        finally:
            booted.terminate()
    assert booted.returncode == 0


def test_a_taken_port_is_named_and_nothing_is_left_running(new_install):
    install = new_install()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in install.refusal("up", "--port", port)
    assert install.processes() == []


def test_an_unreachable_database_is_named_without_its_password(new_install, tmp_path):
    install = new_install(RATCHET_DATABASE_URL=f"postgresql://me:hunter2@/db?host={tmp_path}")
    message = install.refusal("up")
    assert "Check RATCHET_DATABASE_URL" in message
    assert "hunter2" not in message
    assert install.processes() == []


def test_a_command_does_not_silently_swap_your_database_for_an_empty_one(new_install, new_database):
    install = new_install()
    assert "postgres" not in str(
        install.json("up", RATCHET_DATABASE_URL=new_database())["processes"]
    )
    install.run("down")
    assert "Set RATCHET_DATABASE_URL" in install.refusal("tasks", RATCHET_DATABASE_URL="")
    assert install.processes() == []
    assert install.run("backup", install.home / "backup").returncode == 0
    assert not (install.home / "postgres").exists()


def test_up_in_a_copy_of_a_running_home_touches_nothing_of_the_original(
    ratchet, new_install, tmp_path
):
    # The start gets as far as the database, which spares the test a second stack.
    copy = new_install(RATCHET_DATABASE_URL=f"postgresql://me@/db?host={tmp_path}")
    copy.home.mkdir()
    for file in filter(Path.is_file, ratchet.home.iterdir()):
        shutil.copy(file, copy.home)
    sockets, before = Path(ratchet.state["sockets"]), ratchet.state
    held = sorted(sockets.iterdir())

    assert copy.run("down").stdout == "Ratchet is not running.\n"
    refused = copy.run("up")

    assert "Check RATCHET_DATABASE_URL" in refused.stderr
    assert "Kept from" not in refused.stderr
    assert (sorted(sockets.iterdir()), ratchet.state) == (held, before)
    assert ratchet.sql("SELECT 1") == [(1,)]
