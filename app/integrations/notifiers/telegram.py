"""A bot's message to one Telegram chat."""

import json
import re
from dataclasses import replace

from app.integrations.notifiers.notifier import (
    ChannelField,
    DeliveryFailure,
    Fault,
    Notification,
    Notifier,
    Post,
    Target,
    url_problem,
)

_API = "https://api.telegram.org"
_LONGEST_TEXT = 4096


def _token_problem(token: str) -> str | None:
    is_sound = re.fullmatch(r"[\w:-]+", token, re.ASCII)
    return None if is_sound else "Must be the token that BotFather gave, like 123456:ABC-def."


def _chat_problem(chat: str) -> str | None:
    is_sound = re.fullmatch(r"-?\d+|@\w+", chat, re.ASCII)
    return None if is_sound else "Must be a number, or a public channel's @name."


def _post(target: Target, message: Notification) -> Post:
    """Return the request. It has no parse_mode, so Telegram reads no markup."""
    body = {
        "chat_id": target["chat_id"],
        "text": message.within(_LONGEST_TEXT),
        # Else Telegram would fetch an address that a trace holds.
        "link_preview_options": {"is_disabled": True},
    }
    return Post(f"{target.get('url', _API).rstrip('/')}/bot{target['token']}/sendMessage", body)


def _interpret(content: bytes, failure: DeliveryFailure | None) -> DeliveryFailure | None:
    try:
        reply = json.loads(content)
    except (ValueError, RecursionError):
        reply = None
    if failure is None:
        match reply:
            case {"ok": True}:
                return None
        # A portal or proxy answers 200 with a page of its own.
        return DeliveryFailure(Fault.PASSING, "did not confirm the message")
    match reply:
        case {"parameters": {"migrate_to_chat_id": int(chat)}}:
            return DeliveryFailure(Fault.CHANNEL, f"says that the chat's id is now {chat}")
        case {"parameters": {"retry_after": int(seconds) | float(seconds)}} if seconds > 0:
            failure = replace(failure, wait_seconds=seconds)
    match reply:
        case {"description": str(words)}:
            # The text is plain and fits, so what Telegram refuses is the chat.
            fault = Fault.CHANNEL if failure.fault is Fault.MESSAGE else failure.fault
            return replace(failure, fault=fault, reason=f"{failure.reason}: {words}")
    return failure


TELEGRAM = Notifier(
    "telegram",
    "Telegram",
    (
        ChannelField("token", "TELEGRAM_BOT_TOKEN", _token_problem),
        ChannelField("chat_id", "TELEGRAM_CHAT_ID", _chat_problem, is_secret=False),
        ChannelField("url", "TELEGRAM_API_URL", url_problem, required=False, is_secret=False),
    ),
    _post,
    lambda target: f"chat {target['chat_id']}",
    _interpret,
    seconds_between_messages=1,
)
