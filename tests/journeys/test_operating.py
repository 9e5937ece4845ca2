"""Backup, restore, doctor and metrics."""

import json
from importlib import import_module
from pkgutil import iter_modules

import psycopg
from prometheus_client.parser import text_string_to_metric_families

from app.core import clock
from app.migrations.tables import metadata
from app.migrations.upgrade import upgrade
from tests.support import rows
from tests.support.assessing import Assessed, run, trace_id
from tests.support.fake_providers import provider_fixture  # noqa: F401
from tests.support.fake_providers.server import runs
from tests.support.installs import free_port, wait_until
from tests.support.projects import FEW_CASES, HeldProject, fruit_project

# Each install has its own LOOP_KEY, whose sessions end with it, and its own workers and ticks.
OWN_TABLES = {"keys", "browser_sessions", "pulses", "uptimes", "trace_cursors"}
# These hold only work in progress, of which there is none when the backup is made.
EMPTY_AT_REST = {"task_batches", "task_batch_calls", "trace_rereadings"}
TABLES = sorted(metadata().tables.keys() - OWN_TABLES)


def records(install):
    return {table: sorted(map(str, install.sql(f"TABLE {table}"))) for table in TABLES}


def add_evidence(install, fake_provider):
    """A row in each table of traces, connections and issues."""
    project = Assessed(install).push(run(1, error="boom"), run(2))
    route = f"/api/projects/{project.id}"
    install.post(f"{route}/evidence/delete", {"before": clock.now().isoformat()})
    project.push(run(1, error="boom"))
    install.post(f"{route}/scores", {"scores": [{"trace_id": trace_id(1), "key": "k", "value": 1}]})
    install.post(f"{route}/connections", fake_provider.as_connection)
    project.assess()
    project.act(project.issue("failed_run"), "rule")


def test_a_backup_restored_into_an_empty_home_gives_the_same_records(
    new_install, folder, tmp_path, provider
):
    old, new, archive = new_install().up(), new_install(), tmp_path / "my backup"
    fruit_project(folder, cases=FEW_CASES, config='env = ["TOKEN"]\n')
    verified = old.json("optimize", folder, TOKEN="a-granted-secret")
    patch = f"/api/improvements/{verified['result']['improvement_id']}/patch"
    unfinished = HeldProject(tmp_path / "unfinished")
    paused = old.start_go(unfinished.folder)
    unfinished.wait_until_held()
    old.post(f"/api/tasks/{paused['id']}/pause")
    reader = old.post("/api/keys", {"name": "reader", "scope": "read"})["key"]
    add_evidence(old, provider("langsmith", runs(2)))
    for feature in iter_modules(rows.__path__):
        import_module(f"{rows.__name__}.{feature.name}").leave_rows(old, verified)
    wait_until(lambda: not old.sql("SELECT FROM tasks WHERE state IN ('queued', 'running')"))

    assert old.json("backup", archive) == {"path": str(archive)}
    assert new.run("restore", archive).returncode == 0
    assert new.processes() == []

    expected = records(old)
    assert {table for table in TABLES if not expected[table]} <= EMPTY_AT_REST
    assert records(new.up()) == expected
    assert new.client(reader).get(patch).content == old.api.get(patch).content
    assert archive.stat().st_mode & 0o777 == 0o600
    assert "another RATCHET_SECRET_KEY: TOKEN" in new.run("doctor").stdout
    unfinished.assert_verified_and_repeated_only_the_call_in_flight(
        new.json("tasks", "resume", paused["id"])
    )
    # Both projects have the same cases, so the resumed search was the holdout's second use.
    assert new.json("optimize", folder, TOKEN="set-again")["result"]["holdout"]["use"] == 3

    assert "overwrites nothing" in old.refusal("backup", archive)
    assert "already holds projects" in old.refusal("restore", archive)
    assert records(old) == expected
    old.run("down")
    assert old.run("backup", tmp_path / "while stopped").returncode == 0
    assert old.processes() == []


def test_an_older_backup_restores_over_unused_tables_and_a_bad_one_changes_nothing(
    new_install, new_database, tmp_path
):
    source, target = new_database(), new_database()
    upgrade(source, "ratchet_0001")
    upgrade(target)
    old, new = new_install(RATCHET_DATABASE_URL=source), new_install(RATCHET_DATABASE_URL=target)
    with psycopg.connect(source, autocommit=True) as connection:
        connection.execute(
            "INSERT INTO projects (id, created_at, name) VALUES (gen_random_uuid(), now(), 'kept')"
        )
        old.json("backup", tmp_path / "older")
        (tmp_path / "cut").write_bytes((tmp_path / "older").read_bytes()[:-300])
        (tmp_path / "text").write_text("hello")
        connection.execute("UPDATE alembic_version SET version_num = 'ratchet_9999'")
        assert "newer Ratchet" in old.refusal("backup", tmp_path / "newer")

    for name, words in (("cut", "damaged"), ("text", "damaged"), ("missing", "no file")):
        assert words in new.refusal("restore", tmp_path / name)
    assert new.run("restore", tmp_path / "older").returncode == 0

    upgrade(target)
    with psycopg.connect(target) as connection:
        assert connection.execute("SELECT name FROM projects").fetchall() == [("kept",)]


def test_doctor_passes_a_healthy_service_and_names_what_is_wrong(ratchet, new_install):
    # Other tests leave stopped channels and monitors in the shared stack.
    checks = json.loads(ratchet.run("doctor", "--json").stdout)["checks"]
    statuses = {check["name"]: check["status"] for check in checks}
    assert {
        statuses[name] for name in ("service", "postgres", "redis", "worker-searches", "beat")
    } == {"ok"}

    install = new_install(
        RATCHET_MODEL="openai:x", RATCHET_MODEL_URL=f"http://127.0.0.1:{free_port()}/v1"
    )
    report = install.run("doctor")
    assert report.returncode == 1
    assert "Cannot reach the model" in report.stdout
    assert "ratchet up" in report.stdout
    assert "RATCHET_PORT is not valid" in install.run("doctor", RATCHET_PORT="http").stdout
    assert not install.home.exists()


def test_metrics_follow_the_work(ratchet, folder):
    def samples():
        families = text_string_to_metric_families(ratchet.api.get("/metrics").text)
        return {
            (sample.name, *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
        }

    fruit_project(folder, cases=FEW_CASES)
    before, task, after = samples(), ratchet.go(folder), samples()
    rise = {name: after[name] - before[name] for name in after}
    assert rise["ratchet_tasks", "optimize", "succeeded"] == 1
    assert rise["ratchet_calls_total", "agent"] == task["spent"]["calls"]
    assert after["ratchet_workers", "searches"] == after["ratchet_ready", "beat"] == 1
