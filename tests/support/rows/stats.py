from uuid import uuid4

from tests.support.fake_receivers import FakeReceivers
from tests.support.installs import wait_until


def insert_alert(install, title="Failures rose", text="From 8% to 15%."):
    """As a workflow's step would leave it. Returns its id."""
    alert_id = uuid4()
    install.sql(
        "INSERT INTO alerts (id, created_at, key, kind, title, text, is_routed) "
        "VALUES (%s, now(), %s, 'regressed', %s, %s, false)",
        *(alert_id, str(alert_id), title, text),
    )
    return str(alert_id)


def leave_rows(install, verified_go_task):
    """The channel is left stopped, so that later alerts start no task."""
    with FakeReceivers() as fake:
        channel = install.post("/api/notification-channels", fake.channel("webhook") | {"key": "x"})
        insert_alert(install)
        path = f"/api/notification-channels/{channel['id']}"
        wait_until(lambda: install.get(path)["state"] == "stopped")
        going = "SELECT FROM tasks WHERE kind = 'notify' AND finished_at IS NULL"
        wait_until(lambda: not install.sql(going))
