"""A Ratchet home, driven through the real command."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
import psycopg

from app.stack import postgres, redis
from tests.support.contract import check_reply
from tests.support.rest import RestCalls

RATCHET = str(Path(sys.executable).with_name("ratchet"))
# A developer's own service, model and chat must get nothing from a test.
_NOT_INHERITED = (
    "RATCHET_", "LOOP_KEY", "OPENAI_", "ANTHROPIC_", "TELEGRAM_", "SLACK_", "RELAY_", "NEXUS_",
    "TRACE_", "LEARN_", "PROMPTS_", "CYCLE_", "REWARD_THRESHOLD", "ERROR_ESCALATE",
)  # fmt: skip
_PORTS_A_PROCESS = 1000
_FIRST_PORT = 20_000 + _PORTS_A_PROCESS * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
# The offset keeps two test runs on one machine apart.
_PORTS = (_FIRST_PORT + number % _PORTS_A_PROCESS for number in count(os.getpid() * 97))


def wait_until(condition, seconds=60):
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "it never happened"
        # Asking takes time from the processes that are waited for.
        time.sleep(min(0.05 + waited / 10, 0.25))
    return value


def any_address(route):
    """A path of that route, to records that do not exist."""
    return re.sub(r"\{\w+\}", str(uuid4()), re.sub(r"\{(version|number|n)\}", "1", route))


def free_port():
    """Below the ports that the system hands out: any connection may take one of those meanwhile."""
    for port in islice(_PORTS, _PORTS_A_PROCESS):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def family(process):
    return [process, *process.children(recursive=True)]


@contextmanager
def frozen(*processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


class Install(RestCalls):
    def __init__(self, home, **variables):
        self.home = Path(home)
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_NOT_INHERITED) or name == "RATCHET_CACHE"
        }
        self.env = {
            **inherited,
            "RATCHET_HOME": str(home),
            "RATCHET_PORT": str(free_port()),
            # Scripted agents leave notes beside their project, so only its own tests sandbox them.
            "RATCHET_SANDBOX": "off",
            **variables,
        }

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            [RATCHET, *map(str, arguments)],
            env={**self.env, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, **variables):
        process = self.start(*arguments, **variables)
        stdout, stderr = process.communicate()
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **variables):
        finished = self.run(*arguments, "--json", **variables)
        assert finished.returncode == 0, finished.stderr
        return json.loads(finished.stdout)

    def refusal(self, *arguments, **variables):
        """The one error message of a command that must fail."""
        finished = self.run(*arguments, **variables)
        assert finished.returncode == 1, finished.stdout + finished.stderr
        assert finished.stderr.count("Error: ") >= 1
        return finished.stderr.partition("Error: ")[2]

    def up(self):
        self.json("up")
        if "postgres" in self.state["pids"]:
            # Tests kill processes and never the machine, so no commit need wait for the disk.
            self.sql("ALTER SYSTEM SET fsync = off")
            self.sql("SELECT pg_reload_conf()")
        self.api = self.client(
            self.env.get("LOOP_KEY") or (self.home / "loop.key").read_text().strip()
        )
        return self

    def client(self, key=None):
        headers = {"X-Loop-Key": key} if key else {}
        # It speaks plain HTTP, so loading certificates would only cost time.
        return httpx.Client(
            base_url=self.state["url"],
            headers=headers,
            trust_env=False,
            timeout=60,
            verify=False,
            event_hooks={"response": [check_reply]},
        )

    def read_key(self):
        return self.post("/api/keys", {"name": "reader", "scope": "read"})["key"]

    def reader(self):
        return self.client(self.read_key())

    @property
    def state(self):
        return json.loads((self.home / "stack.json").read_text())

    @property
    def database_url(self):
        return postgres.url(Path(self.state["sockets"]))

    @property
    def redis_url(self):
        return redis.url(Path(self.state["sockets"]))

    def sql(self, statement, *parameters):
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def process(self, name):
        return psutil.Process(self.state["pids"][name])

    def wait_until_ready(self):
        def is_ready():
            with suppress(httpx.TransportError):
                always_up = self.state["pids"].keys() - {"worker-overflow"}
                return self.api.get("/readyz").is_success and len(always_up) == 9

        wait_until(is_ready)

    def wait_until_let_go(self, task):
        log = self.home / "logs" / "worker-searches.log"
        wait_until(
            lambda: any(
                "no longer" in line and task["id"] in line for line in log.read_text().splitlines()
            )
        )

    def events(self, task):
        return self.get(f"/api/tasks/{task['id']}/events")["items"]

    def state_changes(self, task):
        return [event for event in self.events(task) if not event["is_announcement"]]

    def processes(self):
        """Every live process that this home gave rise to."""
        sockets = self.state.get("sockets") if (self.home / "stack.json").exists() else None
        found = []
        for process in psutil.process_iter(["environ", "cwd", "cmdline", "status"]):
            info = process.info
            marks = [
                (info["environ"] or {}).get("RATCHET_HOME", ""),
                info["cwd"] or "",
                *(info["cmdline"] or []),
            ]
            ours = any(str(self.home) in mark or (sockets and sockets in mark) for mark in marks)
            if ours and info["status"] != psutil.STATUS_ZOMBIE and process.pid != os.getpid():
                found.append(process)
        return found

    def agent_processes(self):
        worktrees = str(self.home / "worktrees")
        return [process for process in self.processes() if worktrees in (process.info["cwd"] or "")]

    def remove(self):
        if (self.home / "stack.json").exists():
            self.run("down")
        # As root, the database lies outside the home.
        if (self.home / "postgres").is_symlink():
            shutil.rmtree((self.home / "postgres").resolve())

    def task(self, task):
        return self.get(f"/api/tasks/{task['id']}")

    def finish(self, task, seconds=120):
        """Wait for a task to stop. Asking Postgres takes far less CPU than asking a route."""
        going = "SELECT FROM tasks WHERE id = %s AND state IN ('queued', 'running')"
        with (
            suppress(psycopg.OperationalError),
            psycopg.connect(self.database_url, autocommit=True) as connection,
        ):
            wait_until(lambda: not connection.execute(going, [task["id"]]).fetchall(), seconds)
        # Some tests restart Postgres, or run on a database of their own.
        wait_until(lambda: self.task(task)["state"] not in ("queued", "running"), seconds)
        return self.task(task)

    def agent(self, folder):
        project = self.post("/api/projects", {"path": str(folder)})
        detection = self.finish(self.post(f"/api/projects/{project['id']}/detect"))
        assert detection["state"] == "succeeded", detection["error"]
        return self.get(f"/api/projects/{project['id']}/agents")["items"][0]

    def start_go(self, folder, **body):
        return self.post(f"/api/agents/{self.agent(folder)['id']}/go", {"goal": "quality", **body})

    def go(self, folder, **body):
        return self.finish(self.start_go(folder, **body))

    def attempts(self, task):
        return self.get(f"/api/tasks/{task['id']}/attempts")["items"]
