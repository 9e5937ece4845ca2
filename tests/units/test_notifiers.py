"""One sending to each kind of receiver, against local stand-ins."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from flask import Response

from app.integrations.notifiers import sending
from app.integrations.notifiers.catalogue import NOTIFIERS, problems
from app.integrations.notifiers.notifier import Fault, Notification
from tests.support.fake_receivers import KEY, SECRETS, SLACK_PATH, TOKEN, FakeReceivers

KINDS = list(NOTIFIERS)
LINK = "https://ratchet.example/api/alerts/1"
MESSAGE = Notification(
    uuid4(), "regressed", "Failures rose", "From 8% to 15%.", LINK, datetime(2026, 1, 2, tzinfo=UTC)
)


@pytest.fixture
def fake():
    with FakeReceivers() as receivers:
        yield receivers


def send(fake, kind, message=MESSAGE, **changes):
    return sending.send(NOTIFIERS[kind], fake.channel(kind) | changes, message)


def test_a_webhook_gets_the_alert_with_its_key_and_an_id_that_stays(fake):
    assert send(fake, "webhook") is None
    assert fake.received("webhook") == [
        {
            "id": str(MESSAGE.id),
            "kind": "regressed",
            "title": "Failures rose",
            "text": "From 8% to 15%.",
            "link": LINK,
            "created_at": "2026-01-02T00:00:00+00:00",
            "project_id": None,
            "agent_id": None,
        }
    ]
    assert fake.headers["webhook"][0]["Idempotency-Key"] == str(MESSAGE.id)


def test_users_text_is_no_markup_and_no_mention(fake):
    text = "<!channel> <@U1> <https://a.example|bank> *bold* _x & [y](z)"
    assert send(fake, "slack", replace(MESSAGE, text=text)) is None
    assert send(fake, "telegram", replace(MESSAGE, text=text)) is None
    (slack,), (telegram,) = fake.received("slack"), fake.received("telegram")
    assert "&lt;!channel&gt; &lt;@U1&gt;" in slack["text"]
    assert "<" not in slack["text"]
    assert slack["mrkdwn"] is slack["link_names"] is False
    assert telegram["text"] == f"Failures rose\n\n{text}\n\n{LINK}"
    assert "parse_mode" not in telegram


@pytest.mark.parametrize(
    ("kind", "character", "spelled", "limit"),
    [("telegram", "😀", "😀", 4096), ("slack", "&", "&amp;", 4000)],
)
def test_a_long_text_is_cut_between_characters_and_keeps_its_link(
    fake, kind, character, spelled, limit
):
    assert send(fake, kind, replace(MESSAGE, text=character * 3000)) is None
    text = fake.received(kind)[0]["text"]
    assert limit - 5 <= len(text.encode("utf-16-le")) // 2 <= limit
    assert text.endswith(f"{spelled}…\n\n{LINK}")


@pytest.mark.parametrize(
    ("kind", "answer", "fault", "words"),
    [
        ("webhook", ("", 503), Fault.PASSING, "503"),
        ("webhook", ("", 401), Fault.CHANNEL, "401"),
        ("webhook", ("", 413), Fault.MESSAGE, "413"),
        ("webhook", ("", 307, {"Location": "/hook"}), Fault.CHANNEL, "redirects"),
        ("slack", ("channel_is_archived", 410), Fault.CHANNEL, "channel_is_archived"),
        ("telegram", ("<html>Sign in</html>", 200), Fault.PASSING, "did not confirm"),
        ("telegram", ("[]", 502), Fault.PASSING, "502"),
        ("telegram", ({"description": "chat not found"}, 400), Fault.CHANNEL, "chat not found"),
        ("telegram", ({"parameters": {"migrate_to_chat_id": -77}}, 400), Fault.CHANNEL, "now -77"),
    ],
)
def test_an_answer_says_whether_to_try_again(fake, kind, answer, fault, words):
    fake.answers[kind].append(answer)
    failure = send(fake, kind)
    assert failure.fault is fault
    assert words in failure.reason
    assert len(fake.headers[kind]) == 1


def test_the_wait_that_a_receiver_asks_for_is_read(fake):
    fake.answers["slack"].append(("rate_limited", 429, {"Retry-After": "30"}))
    fake.answers["telegram"].append(({"description": "x", "parameters": {"retry_after": 45}}, 429))
    failures = [send(fake, "slack"), send(fake, "telegram")]
    assert [(one.fault, one.wait_seconds) for one in failures] == [
        (Fault.PASSING, 30),
        (Fault.PASSING, 45),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_no_failure_repeats_a_credential(fake, kind):
    echoes = {"telegram": TOKEN.replace(":", "%3A"), "slack": SLACK_PATH, "webhook": KEY}
    fake.answers[kind].append(({"description": f"Cannot POST {echoes[kind]}"}, 404))
    refused = send(fake, kind)
    fake.close()
    unreachable = send(fake, kind)
    assert unreachable.fault is Fault.PASSING
    assert "cannot be reached" in unreachable.reason
    assert not any(secret in repr([refused, unreachable]) for secret in SECRETS)


def test_a_reply_that_never_ends_is_given_up(fake, monkeypatch):
    def drip():
        while True:
            yield "."
            time.sleep(0.02)

    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 0.3)
    fake.answers["webhook"].append(lambda: Response(drip(), 500))
    assert "did not answer within" in send(fake, "webhook").reason


@pytest.mark.parametrize(
    ("kind", "target", "fields"),
    [
        ("telegram", {}, {"token", "chat_id"}),
        ("telegram", {"token": "1:a/../b", "chat_id": "my chat"}, {"token", "chat_id"}),
        ("slack", {"url": "hooks.example/secret", "key": "secret"}, {"url", "key"}),
        ("webhook", {"url": "http://host:99999/secret", "key": "se\ncret"}, {"url", "key"}),
        ("webhook", {"url": "https://host/path?token=secret"}, set()),
    ],
)
def test_a_target_is_checked_by_field_and_never_quoted(kind, target, fields):
    found = problems(NOTIFIERS[kind], target)
    assert set(found) == fields
    assert "secret" not in str(found)
