"""What `/readyz` and `ratchet doctor` notice in a service that nobody watches."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from tests.support.fake_receivers import FakeReceivers
from tests.support.installs import wait_until
from tests.support.pushing import push_traffic
from tests.support.rows.stats import insert_alert
from tests.support.traces import otlp_span, push


def problems(stack):
    checks = stack.client().get("/readyz").json()["checks"]
    return {check["name"]: check["problem"] for check in checks if not check["ok"]}


@contextmanager
def full_disk(stack, *tables):
    """Postgres answers each insert into these tables as it does on a full disk."""
    stack.sql(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$"
    )
    try:
        for table in tables:
            stack.sql(f"CREATE TRIGGER refuse BEFORE INSERT ON {table} EXECUTE FUNCTION refuse()")
        yield
    finally:
        stack.sql("DROP FUNCTION refuse CASCADE")


def test_a_full_disk_gives_a_gap_and_one_alert_and_is_not_ready(stack):
    traced, reporting = (stack.post("/api/projects", {"name": uuid4().hex})["id"] for _ in range(2))

    def gaps(project):
        return [
            gap["reason"] for gap in stack.get(f"/api/projects/{project}/evidence/gaps")["items"]
        ]

    with full_disk(stack, "traces", "projects", "evidence_gaps", "alerts"):
        event = {"json": {"agent": "bot", "reward": 1}, "headers": {"X-Ratchet-Project": reporting}}
        refusals = [
            *(push(stack.api, traced, otlp_span(trace=number)) for number in (1, 2)),
            stack.api.post("/api/events", **event),
            stack.api.post("/api/projects", json={"name": "one more"}),
        ]
        assert [(each.status_code, "disk" in each.text) for each in refusals] == [(503, True)] * 4
        assert stack.client().get("/readyz").status_code == 503
        doctor = stack.run("doctor")
        assert (doctor.returncode, "refused a write" in doctor.stdout) == (1, True)

    wait_until(lambda: gaps(traced) == gaps(reporting) == ["disk"])
    assert len(stack.get("/api/alerts", kind="write_refused")["items"]) == 1
    now = datetime.now(UTC)
    push_traffic(stack, traced, now - timedelta(minutes=1), now, "first", 100, count=1)
    wait_until(lambda: "disk" not in problems(stack), 10)


def test_a_blocked_monitor_a_stopped_channel_and_silence_fail_doctor_until_they_are_mended(stack):
    project = stack.post("/api/projects", {"name": uuid4().hex})
    shop = {"name": "shop", "selector": {"service": "shop"}}
    agent = stack.post(f"/api/projects/{project['id']}/agents", shop)
    # Enabled only below, so that no scheduled check comes between.
    paused = {"environment": "production", "enabled": False}
    monitor = stack.post(f"/api/agents/{agent['id']}/monitors", paused)
    check = stack.finish(stack.post(f"/api/monitors/{monitor['id']}/analyze"))
    wait_until(lambda: not stack.sql("SELECT FROM monitor_checks WHERE NOT settled"))
    # As a restart leaves a check that was running.
    stack.sql(
        "WITH stopped AS (UPDATE tasks SET state = 'interrupted', finished_at = NULL WHERE id = %s)"
        "UPDATE monitor_checks SET settled = false WHERE task_id = %s",
        *[check["id"]] * 2,
    )
    stack.sql(
        "UPDATE monitors SET enabled = true, silent_since = now() WHERE id = %s", monitor["id"]
    )
    with FakeReceivers() as fake:
        channel = stack.post("/api/notification-channels", fake.channel("webhook") | {"key": "x"})
        insert_alert(stack, "Nobody gets this")
        wait_until(lambda: problems(stack).keys() == {"monitors", "channels", "traffic"})

    assert "shop" not in str(problems(stack))
    statuses = [stack.client().get(path).status_code for path in ("/readyz", "/readyz?strict")]
    assert statuses == [200, 503]
    doctor = stack.run("doctor")
    assert doctor.returncode == 1
    assert "run no check: shop in production" in doctor.stdout
    assert "traces have stopped: shop in production" in doctor.stdout
    assert f"deliver no alert: {channel['name']}" in doctor.stdout

    stack.post(f"/api/tasks/{check['id']}/discard")
    stack.post(f"/api/notification-channels/{channel['id']}/remove")
    assert problems(stack).keys() == {"traffic"}
    stack.post(f"/api/monitors/{monitor['id']}/pause")
    assert stack.client().get("/readyz?strict").status_code == 200
