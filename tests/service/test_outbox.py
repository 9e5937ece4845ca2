"""The outbox on real Postgres, with this process as the tick and the worker."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import delete, func, select, update

from app.core.database import transaction
from app.core.errors import Conflict
from app.core.settings import settings
from app.domain.notifications import channels
from app.domain.notifications.alerts import raise_alert
from app.domain.notifications.channels import sync_environment_channels
from app.domain.notifications.models import Alert, Channel, Delivery
from app.domain.notifications.outbox import ATTEMPTS_IN_FRONT, MOST_TRIES, start_deliveries
from app.domain.secrets.known import known_secrets
from app.domain.tasks import lifecycle
from app.domain.tasks.execution import execute
from app.domain.tasks.models import Task, TaskState
from app.domain.tasks.periodic import interrupt_expired
from app.domain.tasks.run import claim
from app.domain.tasks.workflows import NOTIFY
from app.integrations.notifiers.catalogue import NOTIFIERS
from tests.support.clocks import MovedClock
from tests.support.fake_receivers import SECRETS, FakeReceivers
from tests.support.production import call
from workers.workflows import notify


@pytest.fixture
def fake(database, monkeypatch):
    def empty():
        with transaction() as session:
            for table in (Channel, Alert):
                session.execute(delete(table))

    for notifier in NOTIFIERS.values():
        for field in notifier.fields:
            monkeypatch.delenv(field.variable, raising=False)
    empty()
    with FakeReceivers() as receivers:
        yield receivers
    empty()


@pytest.fixture
def clock(tmp_path, monkeypatch):
    moved = MovedClock(tmp_path)
    for name, value in moved.variables.items():
        monkeypatch.setenv(name, value)
    return moved


def add(fake, kind="webhook"):
    target = fake.channel(kind)
    with transaction() as session:
        return channels.add_channel(session, target.pop("kind"), None, target).id


def alert(title="Failures rose", key=None, **more):
    with transaction() as session:
        key = key or str(uuid4())
        return raise_alert(session, key=key, kind="regressed", title=title, text="Why.", **more)


def rows(table):
    with transaction() as session:
        return session.scalars(select(table).order_by(table.position)).all()


def tick():
    """The ids of the tasks that then wait."""
    start_deliveries()
    waiting = select(Task.id).where(Task.kind == "notify", Task.state == TaskState.QUEUED)
    with transaction() as session:
        return session.scalars(waiting.order_by(Task.position)).all()


def work():
    started = tick()
    for task_id in started:
        execute(task_id, NOTIFY, notify.run)
    return len(started)


def titles(fake):
    return [body["title"] for body in fake.received("webhook")]


def test_an_alert_is_raised_once_for_a_key_also_at_the_same_moment(fake):
    with ThreadPoolExecutor(4) as pool:
        raised = list(pool.map(lambda _: alert("A\0\nb", key="same"), range(4)))
    assert sum(one is not None for one in raised) == 1
    assert [one.title for one in rows(Alert)] == ["A\ufffd b"]


def test_an_alert_is_undone_with_its_transaction(fake):
    add(fake)
    with transaction() as session:
        raise_alert(session, key="k", kind="regressed", title="T", text="")
        session.rollback()
    assert (work(), rows(Alert)) == (0, [])


def test_without_a_channel_an_alert_is_stored_and_a_later_channel_is_spared_it(fake):
    alert("old")
    assert work() == 0
    add(fake)
    alert("new")
    work()
    assert titles(fake) == ["new"]
    assert len(rows(Alert)) == 2


def test_the_tick_sends_nothing_and_one_task_sends_all_in_order(fake, monkeypatch):
    add(fake)
    for title in "abc":
        alert(title, path="/api/proposals/7")
    assert len(tick()) == len(tick()) == 1
    assert not fake.headers["webhook"]
    public = settings().model_copy(update={"public_url": "https://ratchet.example/"})
    monkeypatch.setattr("app.domain.notifications.models.settings", lambda: public)
    work()
    assert titles(fake) == ["a", "b", "c"]
    assert fake.received("webhook")[0]["link"] == "https://ratchet.example/api/proposals/7"
    assert work() == 0


def test_a_retry_waits_as_long_as_it_was_asked_and_has_the_same_id(fake, clock):
    add(fake)
    fake.answers["webhook"].append(("", 429, {"Retry-After": "600"}))
    raised = alert()
    work()
    assert rows(Channel)[0].state == "retrying"
    clock.advance(seconds=500)
    alert("later")
    assert work() == 0
    clock.advance(seconds=101)
    work()
    assert titles(fake) == ["Failures rose", "later"]
    ids = [headers["Idempotency-Key"] for headers in fake.headers["webhook"]]
    assert ids[:2] == [str(raised.id)] * 2
    assert (rows(Channel)[0].state, rows(Channel)[0].error) == ("ready", None)


def test_a_dead_channel_backs_off_holds_up_no_other_and_stops_after_a_day(fake, clock):
    add(fake, "slack"), add(fake)
    fake.answers["slack"] += [("", 500)] * 100
    for title in "abcde":
        alert(title)
    began, waits = clock.now(), []
    assert work() == 2
    assert titles(fake) == list("abcde")
    while not (dead := rows(Channel)[0]).is_stopped:
        waits.append((dead.retry_at - clock.now()).total_seconds())
        clock.move_to(dead.retry_at)
        work()
    assert len(fake.headers["slack"]) == MOST_TRIES
    assert waits[0] < waits[3] < waits[6] < waits[-1] < 4500
    assert timedelta(hours=20) < clock.now() - began < timedelta(hours=30)
    work()
    assert titles(fake)[-1] == "The channel slack has stopped"
    assert {one.state for one in rows(Delivery) if one.channel_id == dead.id} == {"pending"}


def test_a_refusal_stops_the_channel_until_a_test_gets_through(fake, clock):
    channel_id = add(fake)
    fake.answers["webhook"].append(("", 403))
    alert("stale")
    work()
    clock.advance(days=8)
    alert("waited")
    assert work() == 0
    assert (rows(Channel)[0].state, rows(Channel)[0].error) == (
        "stopped",
        "The webhook answered 403.",
    )
    assert [one.kind for one in rows(Alert)].count("channel_stopped") == 1
    with transaction() as session:
        assert channels.try_channel(session, channel_id) is None
    work()
    assert titles(fake) == ["A test from Ratchet", "waited"]
    assert rows(Delivery)[0].error == "It waited over 7 days."


def test_a_refused_message_is_not_sent_again_and_the_next_goes(fake):
    add(fake)
    fake.answers["webhook"].append(("", 413))
    alert("too large"), alert("next")
    assert (work(), work()) == (1, 0)
    assert titles(fake) == ["next"]
    assert [one.state for one in rows(Delivery)] == ["failed", "delivered"]


def test_a_failed_test_shows_until_a_message_arrives(fake):
    channel_id = add(fake)
    for status in (400, 403, 500):
        fake.answers["webhook"].append(("", status))
        with transaction() as session:
            channels.try_channel(session, channel_id)
            assert [one.state for one in channels.failing_channels(session)] == ["failing"]
        alert()
        work()
        with transaction() as session:
            assert channels.failing_channels(session) == []


def test_refused_alerts_make_a_channel_failing_and_can_be_sent_again(fake, clock):
    channel_id, _ = add(fake), add(fake, "slack")
    fake.answers["webhook"] += [("", 400)] * 3
    _, second = alert("old"), alert("older")
    work()
    clock.advance(days=8)
    alert("recent")
    work()
    shown = call("get_channel", channel_id=channel_id)
    assert (shown["state"], shown["failed"], titles(fake)) == ("failing", 3, [])
    needs = call("list_needs", {"limit": 100})["items"]
    assert [it["kind"] for it in needs if "channel" in it["title"]] == ["channel"]
    (report,) = (it["text"] for it in fake.received("slack") if "refused an alert" in it["text"])
    assert f"/settings/notifications/{channel_id}" in report

    call("test_channel", channel_id=channel_id)
    work()
    assert titles(fake) == ["A test from Ratchet", "recent"]
    one = {"alert_id": str(second.id)}
    assert call("resend_alerts", one, channel_id=channel_id)["waiting"] == 1
    with pytest.raises(Conflict, match="no failed delivery"):
        call("resend_alerts", one, channel_id=channel_id)
    work()
    call("resend_alerts", channel_id=channel_id)
    work()
    shown = call("get_channel", channel_id=channel_id)
    assert (shown["state"], shown["failed"], titles(fake)[2:]) == ("ready", 0, ["older", "old"])


def test_an_alert_that_always_breaks_the_receiver_lets_others_pass(fake, clock):
    add(fake)
    fake.answers["webhook"] += [("", 500)] * ATTEMPTS_IN_FRONT
    alert("first"), alert("second")
    for _ in range(ATTEMPTS_IN_FRONT + 1):
        work()
        clock.advance(hours=2)
    assert titles(fake) == ["second", "first"]


@pytest.mark.parametrize("deaths", [1, 3])
def test_dead_workers_do_not_stall_the_outbox(fake, clock, deaths):
    add(fake)
    alert()
    (task_id,) = tick()
    for _ in range(deaths):
        claim(task_id)
        with transaction() as session:
            past = func.now() - timedelta(seconds=1)
            session.execute(update(Task).where(Task.id == task_id).values(lease_expires_at=past))
        interrupt_expired()
    clock.advance(seconds=5)
    work()
    assert titles(fake) == ["Failures rose"]
    assert all(task.finished_at for task in rows(Task) if task.kind == "notify")


def test_a_cancelled_task_or_a_removed_channel_loses_no_other_delivery(fake, clock):
    slack, _ = add(fake, "slack"), add(fake)
    alert()
    started = tick()
    with transaction() as session:
        kept = next(one for one in rows(Channel) if one.id != slack)
        lifecycle.cancel_task(session, kept.task_id, "Test")
        channels.remove_channel(session, slack)
    clock.advance(seconds=5)
    assert len(started) == work() == 2
    assert (titles(fake), fake.received("slack")) == (["Failures rose"], [])


def test_channels_follow_the_environment_and_keep_their_outbox(fake, monkeypatch):
    def restart(**variables):
        with monkeypatch.context() as patch, transaction() as session:
            for name, value in variables.items():
                patch.setenv(name, value)
            sync_environment_channels(session)
        return {one.kind: one.error or one.state for one in rows(Channel)}

    relay = fake.environment("webhook")
    assert restart() == {}
    assert restart(**relay, TELEGRAM_CHAT_ID="1") == {
        "telegram": "TELEGRAM_BOT_TOKEN is unset.",
        "webhook": "ready",
    }
    with (
        pytest.raises(Conflict, match=r"Restart Ratchet.* with RELAY_URL"),
        transaction() as session,
    ):
        channels.remove_channel(session, rows(Channel)[1].id)
    with pytest.raises(Conflict, match="leads there already"):
        add(fake)
    assert restart()["webhook"] == "RELAY_URL is unset."
    alert("meanwhile")
    assert work() == 0
    restart(**relay)
    work()
    assert titles(fake) == ["meanwhile"]


def test_a_channel_that_is_both_added_and_in_the_environment_sends_once(fake, monkeypatch):
    add(fake)
    for name, value in fake.environment("webhook").items():
        monkeypatch.setenv(name, value)
    with transaction() as session:
        sync_environment_channels(session)
    assert [one.name for one in rows(Channel)] == ["webhook"]


def test_credentials_are_known_for_masking(fake):
    for kind in NOTIFIERS:
        add(fake, kind)
    with transaction() as session:
        assert set(SECRETS) <= set(known_secrets(session, uuid4()))


def test_a_credential_under_another_secret_key_stops_its_channel(fake):
    add(fake)
    with transaction() as session:
        session.execute(update(Channel).values(encrypted_target="of another key"))
        assert channels.unreadable_channels(session) == ["the channel webhook"]
    alert()
    work()
    assert rows(Channel)[0].is_stopped
    assert "RATCHET_SECRET_KEY" in rows(Channel)[0].error
