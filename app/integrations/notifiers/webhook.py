"""A POST of the alert as JSON, to any address."""

import orjson

from app.integrations.notifiers.notifier import (
    ChannelField,
    Notification,
    Notifier,
    Post,
    Target,
    host_of,
    url_problem,
)


def _key_problem(key: str) -> str | None:
    return None if key.isascii() and key.isprintable() else "Must be one line of ASCII."


def _post(target: Target, message: Notification) -> Post:
    headers = {"Idempotency-Key": str(message.id)}
    if "key" in target:
        headers["Authorization"] = f"Bearer {target['key']}"
    return Post(target["url"], orjson.loads(orjson.dumps(message)), headers)


WEBHOOK = Notifier(
    "webhook",
    "The webhook",
    (
        ChannelField("url", "RELAY_URL", url_problem),
        ChannelField("key", "RELAY_KEY", _key_problem, required=False),
    ),
    _post,
    host_of,
)
