"""Connections through REST and the command line, on a real stack, against local fakes."""

from datetime import timedelta
from uuid import uuid4

import pytest

from app.core import clock
from tests.support.commands import Commands
from tests.support.fake_providers import provider_fixture  # noqa: F401
from tests.support.fake_providers.server import KEY, PROJECT, runs
from tests.support.installs import wait_until

NOWHERE = {"provider": "langsmith", "url": "http://127.0.0.1:9", "source_project": "support"}


@pytest.fixture
def project(ratchet):
    return ratchet.post("/api/projects", {"name": f"pulls-{uuid4().hex[:8]}"})["id"]


@pytest.fixture
def connect(ratchet, project):
    """Gives the new connection's path."""

    def add(body):
        added = ratchet.post(f"/api/projects/{project}/connections", body)
        return f"/api/connections/{added['id']}"

    return add


def traces(ratchet, project):
    return ratchet.get(f"/api/projects/{project}/traces")["items"]


def test_credentials_are_encrypted_and_shown_nowhere(ratchet, project, connect, provider):
    fake = provider("langsmith", runs(2))
    path = connect(fake.as_connection | {"credentials": {"api_key": f" {KEY}\n"}})
    assert not fake.requests
    assert ratchet.post(f"{path}/test")["ok"]
    fake.before = lambda request: ({"echo": dict(request.headers)}, 418)

    task = ratchet.finish(ratchet.post(f"{path}/pull"))

    assert "[secret]" in task["result"]["acquisition"]["reason"]
    assert ratchet.get(path)["has_credentials"]
    shown = [ratchet.get(path), ratchet.post(f"{path}/test"), task, ratchet.events(task)]
    tables = ("connections", "acquisitions", "tasks", "task_steps")
    rows = [ratchet.sql(f"SELECT row::text FROM {table} row") for table in tables]
    logs = [log.read_text() for log in (ratchet.home / "logs").glob("*.log")]
    assert KEY not in str([shown, rows, logs, ratchet.get("/api/audit")])


def test_the_diagnosis_names_a_connection_whose_credentials_cannot_be_read(ratchet, connect):
    def problem():
        checks = ratchet.get("/api/diagnosis")["checks"]
        return next(check["problem"] for check in checks if check["name"] == "credentials") or ""

    path = connect(NOWHERE | {"name": "restored"})
    spoil = "UPDATE connections SET encrypted_credentials = 'under another key' WHERE id = %s"
    ratchet.sql(spoil, ratchet.get(path)["id"])
    before = problem()
    ratchet.post(path, {"credentials": {"api_key": KEY}})
    assert "the connection restored of pulls-" in before
    assert "restored" not in problem()


def test_stored_credentials_never_follow_a_changed_url(ratchet, connect, provider):
    fake, elsewhere = provider("langsmith"), provider("langsmith")
    path = connect(fake.as_connection)

    refused = ratchet.api.post(path, json={"url": elsewhere.url, "name": "moved"})
    assert (refused.status_code, ratchet.get(path)["name"]) == (422, "langsmith")
    assert ratchet.post(path, {"url": f"{fake.url}/", "name": "kept"})["has_credentials"]
    assert not ratchet.post(path, {"url": elsewhere.url, "credentials": {}})["has_credentials"]

    assert "has no credentials" in ratchet.post(f"{path}/test")["message"]
    assert not elsewhere.requests


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"provider": "datadog"}, "one of: langfuse, langsmith"),
        ({"url": "localhost:6006"}, "must look like"),
        ({"url": "ftp://127.0.0.1"}, "must look like"),
        ({"url": "http://127.0.0.1:99999"}, "must look like"),
        ({"url": f"http://me:{KEY}@127.0.0.1"}, "no user, password"),
        ({"url": f"http://127.0.0.1?key={KEY}"}, "no user, password"),
        ({"credentials": {"token": KEY}}, "are: api_key"),
        ({"credentials": {KEY: ["api_key"]}}, "credentials"),
        ({"credentials": {"api_key": f"{KEY}\nX-Other: 1"}}, "Copy it again"),
        ({"workspace": "one\ntwo"}, "workspace"),
        ({"provider": "phoenix", "workspace": "ours"}, "takes no workspace"),
        ({"provider": "langfuse"}, "takes no project"),
        ({"provider": "langfuse", "credentials": {"secret_key": KEY}}, "needs public_key too"),
    ],
)
def test_a_bad_connection_is_refused_without_quoting_a_secret(ratchet, project, change, words):
    refused = ratchet.api.post(f"/api/projects/{project}/connections", json=NOWHERE | change)
    assert refused.status_code == 422
    assert words in refused.json()["message"]
    assert KEY not in refused.text
    assert ratchet.get(f"/api/projects/{project}/connections")["items"] == []


def test_a_name_is_taken_once_and_a_window_must_lie_in_the_past(ratchet, project, connect):
    path = connect(NOWHERE)
    assert ratchet.api.post(f"/api/projects/{project}/connections", json=NOWHERE).status_code == 409
    tomorrow = (clock.now() + timedelta(days=1)).isoformat()
    for window in (
        {"since": tomorrow},
        {"since": "2026-01-01T00:00"},
        {"until": "0001-01-01T00:00Z"},
    ):
        assert ratchet.api.post(f"{path}/pull", json=window).status_code == 422


def test_only_an_admin_makes_ratchet_call_a_provider(ratchet, connect, provider):
    fake = provider("phoenix")
    path, reader = connect(fake.as_connection), ratchet.reader()
    assert reader.get(path).is_success
    for action in ("", "/test", "/preview", "/pull", "/remove"):
        assert reader.post(path + action).status_code == 403
    assert not fake.requests


def test_a_preview_shows_what_a_selector_picks_and_stores_nothing(
    ratchet, project, connect, provider
):
    held = runs(7, metadata={"stage": "canary"})
    held[1].name = held[2].name = held[6].name = "billing"
    fake = provider("braintrust", held)
    path, selector = (
        connect(fake.as_connection),
        {"name": "billing", "environment_attribute": "stage"},
    )

    found = ratchet.post(f"{path}/preview", {"selector": selector, "max_traces": 6})

    assert [(one["trace_id"], one["environment"], one["span_count"]) for one in found["items"]] == [
        (run.id, "canary", 3) for run in held[1:3]
    ]
    assert (found["examined"], found["has_more"], found["failure"]) == (6, True, None)
    assert traces(ratchet, project) == ratchet.get(f"{path}/acquisitions")["items"] == []
    fake.before = lambda _: ({}, 429, {"Retry-After": "60"})
    assert "a pause of 60 s" in ratchet.post(f"{path}/preview")["failure"]


def test_a_refused_key_makes_the_task_ask_and_it_goes_on_once_mended(
    ratchet, project, connect, provider
):
    fake = provider("langfuse", runs(6))
    path = connect(fake.as_connection)
    fake.before = lambda request: (
        ({}, 401) if "isRoot" in request.url and "cursor" in request.args else None
    )

    task = ratchet.finish(ratchet.post(f"{path}/pull", {"max_traces": 5}))
    assert (task["state"], len(traces(ratchet, project))) == ("needs_input", 4)
    assert [step["code"] for step in task["next_steps"]] == ["change_credentials"]
    fake.before = lambda _: None
    task = ratchet.finish(ratchet.post(f"/api/tasks/{task['id']}/answer", {"answer": "retry"}))

    second, first = ratchet.get(f"{path}/acquisitions")["items"]
    assert (
        task["result"]["acquisition"] == second == ratchet.get(f"/api/acquisitions/{second['id']}")
    )
    assert (first["stop"], second["continues_id"]) == ("credentials", first["id"])
    assert (second["stop"], len(traces(ratchet, project))) == ("limit", 5)


def test_a_pull_that_waits_can_be_cancelled(ratchet, connect, provider):
    fake = provider("phoenix")
    path = connect(fake.as_connection)
    fake.before = lambda _: ({}, 429, {"Retry-After": "100"})
    task = ratchet.post(f"{path}/pull")
    wait_until(lambda: fake.requests)
    assert ratchet.get(f"{path}/acquisitions")["items"][0]["state"] == "running"

    ratchet.post(f"/api/tasks/{task['id']}/cancel")

    ratchet.wait_until_let_go(task)
    [acquisition] = ratchet.get(f"{path}/acquisitions")["items"]
    assert (acquisition["state"], "cancelled" in acquisition["reason"]) == ("partial", True)


def test_the_command_line_from_connecting_to_removing(ratchet, project, provider):
    commands = Commands(ratchet)
    fake, name = provider("langsmith", runs(5)), f"prod {uuid4().hex[:8]}"
    add = ("connections", "add", "langsmith", "--name", name, "--source-project", PROJECT)
    shell = {"LANGSMITH_ENDPOINT": fake.url, "LANGSMITH_API_KEY": ""}
    shell["LANGSMITH_WORKSPACE_ID"] = fake.workspace = str(uuid4())
    assert "Set LANGSMITH_API_KEY" in commands.refusal(*add, "--project", project, **shell)
    added = commands.json(*add, "--project", project, **shell | {"LANGSMITH_API_KEY": "outdated"})
    assert (added["url"], added["workspace"]) == (fake.url, shell["LANGSMITH_WORKSPACE_ID"])

    assert "refused access (401)" in commands.refusal("connections", "test", name)
    commands.json("connections", "change", name, "--credentials", LANGSMITH_API_KEY=KEY)
    preview = commands.output(
        "connections", "preview", name, "--attribute", "environment=production"
    )
    assert "Picked 5 of 5 traces" in preview
    capped = commands.output("connections", "pull", name, "--since", "3d", "--max-traces", 3)
    assert f"connections pull '{name}'" in capped
    assert commands.json("connections", "pull", name)["result"]["acquisition"]["traces"] == 2
    assert "Complete: 2 traces" in commands.output("connections", "list", "--project", project)

    commands.output("connections", "remove", name)
    assert ratchet.get(f"/api/projects/{project}/connections")["items"] == []
    assert len(traces(ratchet, project)) == 5
