"""docker-compose.yml, read by the real docker-compose. No engine runs, so no image is built."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from app.core.account import as_server_account, socket_folder
from app.core.processes import ProcessGroup
from app.core.programs import installed
from app.stack import postgres, redis
from app.stack.kept_settings import KEPT_VARIABLES
from tests.support.installs import free_port, wait_until
from tests.support.projects import FEW_CASES, fruit_project

ROOT = Path(__file__).parents[2]
REQUIRED = [
    "LOOP_KEY",
    "RATCHET_SECRET_KEY",
    "POSTGRES_PASSWORD",
    "REDIS_PASSWORD",
    "FLOWER_PASSWORD",
    "RATCHET_PROJECTS_DIR",
]


def compose_config(variables):
    program = installed("docker-compose", "5") / "docker-compose"
    command = [program, "--env-file", ".env.example", "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.fixture
def variables(tmp_path):
    return {
        **{name: f"my-{name.lower()}" for name in REQUIRED},
        "RATCHET_PROJECTS_DIR": str(tmp_path / "projects"),
    }


@pytest.mark.parametrize("missing", REQUIRED)
def test_it_refuses_to_start_without_each_key(variables, missing):
    del variables[missing]
    refused = compose_config(variables)
    assert refused.returncode != 0
    assert f"Set {missing} in .env" in refused.stderr


def test_only_web_is_published_and_all_that_stays_up_is_checked(variables):
    services = json.loads(compose_config(variables).stdout)["services"]
    published = {
        name: [port["host_ip"] for port in each["ports"]]
        for name, each in services.items()
        if "ports" in each
    }
    assert published == {"web": ["127.0.0.1"]}
    assert {name for name, service in services.items() if "healthcheck" not in service} == {
        "migrate"
    }
    assert [name for name, service in services.items() if "LOOP_KEY" in service["environment"]] == [
        "web"
    ]


def start_stores(services, cleanup):
    """Postgres and Redis on TCP, with compose's passwords. Returns the addresses that differ."""
    folder, database_port, redis_port = (
        cleanup.enter_context(socket_folder()),
        free_port(),
        free_port(),
    )
    account, programs = as_server_account(), postgres.postgres_programs()
    user, password = (
        services["postgres"]["environment"][f"POSTGRES_{name}"] for name in ("USER", "PASSWORD")
    )
    (folder / "password").write_text(password)
    (folder / "password").chmod(0o644)
    initdb = [
        "-D",
        folder / "data",
        "-U",
        user,
        "--pwfile",
        folder / "password",
        "-A",
        "scram-sha-256",
        "--locale=C",
        "--no-sync",
        "-E",
        "UTF8",
    ]
    subprocess.run([programs / "initdb", *initdb], check=True, **account)
    single_user = [programs / "postgres", "--single", "-D", folder / "data", "postgres"]
    subprocess.run(single_user, input=f"CREATE DATABASE {user}".encode(), check=True, **account)
    redis_command = services["redis"]["command"]
    for command in (
        [
            programs / "postgres",
            "-D",
            folder / "data",
            "-k",
            folder,
            "-h",
            "127.0.0.1",
            "-p",
            database_port,
        ],
        [
            redis.programs() / redis_command[0],
            *redis_command[1:],
            "--bind",
            "127.0.0.1",
            "--port",
            redis_port,
        ],
    ):
        server = ProcessGroup(list(map(str, command)), signal.SIGINT, **account)
        cleanup.callback(server.end, 20)
        cleanup.callback(server.ask_to_stop)
    ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(database_port)]
    wait_until(lambda: subprocess.run(ready).returncode == 0)
    return {"postgres:5432": f"127.0.0.1:{database_port}", "redis:6379": f"127.0.0.1:{redis_port}"}


def test_its_very_commands_and_health_checks_make_a_working_service(
    variables, new_install, tmp_path
):
    services = json.loads(compose_config(variables).stdout)["services"]
    ours = {name: service for name, service in services.items() if "build" in service}
    folder = fruit_project(tmp_path / "projects" / "fruit", cases=FEW_CASES)
    web_port, flower_port = free_port(), free_port()

    def container(name):
        """Options for Popen: only the service's own variables, a home of its own, and loopback."""
        home = tmp_path / name
        home.mkdir(exist_ok=True)
        text = json.dumps(ours[name]["environment"])
        for inside, outside in addresses.items():
            text = text.replace(inside, outside)
        listening = {
            "RATCHET_HOST": "127.0.0.1",
            "RATCHET_PORT": str(web_port),
            "FLOWER_ADDRESS": "127.0.0.1",
            "FLOWER_PORT": str(flower_port),
        }
        image = {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        return {"cwd": home, "env": {**image, **json.loads(text), **listening}}

    def is_healthy(name):
        check = ours[name]["healthcheck"]["test"][1:]
        return subprocess.run(check, capture_output=True, **container(name)).returncode == 0

    def is_ready():
        with suppress(httpx.TransportError):
            return stranger.get(f"{url}/readyz").is_success

    with ExitStack() as cleanup:
        addresses = start_stores(services, cleanup) | {"flower:5555": f"127.0.0.1:{flower_port}"}
        subprocess.run(ours["migrate"]["command"], check=True, **container("migrate"))
        lasting = {name for name in ours.keys() - {"migrate"} if ours[name].get("scale", 1)}
        assert not any(map(is_healthy, lasting))
        for name in lasting:
            cleanup.callback(ProcessGroup(ours[name]["command"], **container(name)).end)
        url, stranger = f"http://127.0.0.1:{web_port}", httpx.Client(trust_env=False)
        # Each health check starts a Python, which would slow what it waits for.
        wait_until(is_ready, 120)
        for name in lasting:
            wait_until(lambda name=name: is_healthy(name))

        laptop = new_install(RATCHET_URL=url, LOOP_KEY=variables["LOOP_KEY"])
        assert laptop.json("optimize", folder)["result"]["outcome"] == "verified"
        assert "outside RATCHET_PROJECTS_DIR" in laptop.refusal(
            "optimize", fruit_project(tmp_path / "elsewhere")
        )
        assert laptop.json("doctor")["ok"]

        statuses = [
            stranger.get(url + path, headers={"Host": "web"}).status_code
            for path in ("/readyz", "/metrics", "/api/tasks")
        ]
        assert statuses == [200, 401, 401]
        workers = f"{url}/flower/api/workers?refresh=1"
        assert stranger.get(workers).status_code == 401
        shown = stranger.get(workers, headers={"X-Loop-Key": variables["LOOP_KEY"]})
        assert len(shown.json()) == 4
        assert variables["REDIS_PASSWORD"] not in shown.text

        database = container("migrate")["env"]["RATCHET_DATABASE_URL"]
        laptop.json("backup", tmp_path / "backup", RATCHET_DATABASE_URL=database)


def test_every_setting_and_the_hosts_name_reach_each_process_that_runs_ratchets_code(variables):
    set_by_compose = {"RATCHET_DATABASE_URL", "RATCHET_REDIS_URL", "RATCHET_PROJECTS_DIR"}
    not_for_all = {"LOOP_KEY", "RATCHET_ALLOWED_HOSTS", "RATCHET_AUTH", "RATCHET_CACHE"}
    set_by_compose.add("RATCHET_WORKERS")
    given = {name: f"my-{name}" for name in {*KEPT_VARIABLES} - set_by_compose - not_for_all}
    assert {"RATCHET_MODEL", "CYCLE_MINUTES", "RELAY_KEY"} <= given.keys()
    services = json.loads(compose_config(variables | given).stdout)["services"]
    for name in ("web", *(name for name in services if name.startswith("worker"))):
        assert given.items() <= services[name]["environment"].items()
        assert services[name]["extra_hosts"] == ["host.docker.internal=host-gateway"]


def test_the_dockerfile_fails_its_build_unless_uv_and_node_run():
    steps = (ROOT / "deploy" / "Dockerfile").read_text().partition("\nUSER ")[0]
    assert all(f"&& {program} --version" in steps for program in ("uv", "node", "npm"))
