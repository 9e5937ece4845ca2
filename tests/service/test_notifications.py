"""Channels and alerts through REST and the command, with real beat and workers."""

import pytest

from tests.support.commands import Commands
from tests.support.fake_receivers import SECRETS, FakeReceivers
from tests.support.installs import wait_until
from tests.support.rows.stats import insert_alert

CHANNELS = "/api/notification-channels"
KINDS = ("telegram", "slack", "webhook")


@pytest.fixture
def fake(ratchet):
    with FakeReceivers() as receivers:
        yield receivers
        for channel in ratchet.get(CHANNELS)["items"]:
            ratchet.post(f"{CHANNELS}/{channel['id']}/remove")


def test_an_alert_reaches_every_channel_and_no_credential_shows(ratchet, fake):
    commands, shown = Commands(ratchet), []
    for kind in KINDS:
        shown.append(commands.output("notifications", "add", kind, **fake.environment(kind)))
    fake.answers["slack"].append(("no_service", 404))
    assert "404: no_service" in commands.refusal("notifications", "test", "slack")
    fake.answers["telegram"].append(({"description": f"Bad gateway for {SECRETS[0]}"}, 502))
    alert_id = insert_alert(ratchet, "Failures [red]rose")
    path = f"/api/alerts/{alert_id}"

    def states():
        return [delivery["state"] for delivery in ratchet.get(path)["deliveries"]]

    wait_until(lambda: states() == ["delivered"] * 3)
    link = f"{ratchet.state['url']}/alerts/{alert_id}"
    for kind in KINDS:
        assert sum(link in str(body) for body in fake.received(kind)) == 1
    assert "Failures [red]rose" in commands.output("notifications", "alerts")
    assert "chat -1001234  ready" in commands.output("notifications", "list")
    channel_id = ratchet.get(CHANNELS)["items"][0]["id"]
    sent = ratchet.get(f"{CHANNELS}/{channel_id}/deliveries", state="delivered")["items"]
    assert alert_id in [delivery["alert_id"] for delivery in sent]

    shown += [ratchet.api.get(one).text for one in (path, CHANNELS, "/api/tasks", "/api/audit")]
    shown += [log.read_text() for log in (ratchet.home / "logs").iterdir()]
    for table in ("notification_channels", "deliveries", "tasks", "task_events"):
        shown.append(str(ratchet.sql(f"SELECT * FROM {table}")))
    assert any("Bad gateway for [secret]" in text for text in shown)
    assert not any(secret in text for secret in SECRETS for text in shown)

    commands.output("notifications", "remove", "slack")
    assert states() == ["delivered"] * 2
    assert "No single channel" in commands.refusal("notifications", "test", "slack")


def test_a_person_acknowledges_an_alert_once(ratchet):
    def listed(**query):
        return [alert["id"] for alert in ratchet.get("/api/alerts", **query)["items"]]

    alert_id = insert_alert(ratchet)
    assert alert_id in listed(acknowledged=False, kind="regressed")
    assert alert_id not in listed(kind="improved") + listed(agent_id=alert_id)
    assert ratchet.client().post(f"/api/alerts/{alert_id}/acknowledge").status_code == 401
    Commands(ratchet).output("notifications", "acknowledge", alert_id)
    first = ratchet.get(f"/api/alerts/{alert_id}")
    assert first["acknowledged_by"]
    assert ratchet.post(f"/api/alerts/{alert_id}/acknowledge") == first
    assert alert_id in listed(acknowledged=True)
    assert alert_id not in listed(acknowledged=False)


def test_a_channel_that_cannot_work_is_refused_by_field(ratchet, fake):
    for body, fields in [
        ({"kind": "pigeon"}, {"kind"}),
        (fake.channel("telegram") | {"token": " ", "chat_id": -5}, {"token"}),
        ({"kind": "slack", "url": SECRETS[1]}, {"url"}),
        (fake.channel("webhook") | {"name": "two words"}, {"name"}),
    ]:
        response = ratchet.api.post(CHANNELS, json=body)
        assert (response.status_code, set(response.json()["errors"])) == (422, fields)
        assert SECRETS[1] not in response.text
    ratchet.post(CHANNELS, fake.channel("webhook") | {"name": "ours"})
    same_name = ratchet.api.post(CHANNELS, json=fake.channel("slack") | {"name": "ours"})
    assert same_name.status_code == 409
    refusal = Commands(ratchet).refusal("notifications", "add", "slack", SLACK_WEBHOOK_URL=None)
    assert "Set SLACK_WEBHOOK_URL" in refusal
