"""A Slack incoming webhook."""

import html
import re
from dataclasses import replace

from app.integrations.notifiers.notifier import (
    ChannelField,
    DeliveryFailure,
    Notification,
    Notifier,
    Post,
    Target,
    host_of,
    url_problem,
)

# Slack splits a longer text into several messages.
_LONGEST_TEXT = 4000


def _post(target: Target, message: Notification) -> Post:
    """Return the request. Angle brackets are escaped, which rules out mentions and hidden links."""
    text = message.within(_LONGEST_TEXT, lambda text: html.escape(text, quote=False))
    plainly = {"mrkdwn": False, "link_names": False, "unfurl_links": False, "unfurl_media": False}
    return Post(target["url"], {"text": text, **plainly})


def _interpret(content: bytes, failure: DeliveryFailure | None) -> DeliveryFailure | None:
    """Add Slack's one-word error, such as no_service. A longer reply might repeat the URL."""
    if failure and re.fullmatch(rb"[a-z_]{1,60}", content.strip()):
        return replace(failure, reason=f"{failure.reason}: {content.strip().decode()}")
    return failure


SLACK = Notifier(
    "slack",
    "Slack",
    (ChannelField("url", "SLACK_WEBHOOK_URL", url_problem),),
    _post,
    host_of,
    _interpret,
    seconds_between_messages=1,
)
