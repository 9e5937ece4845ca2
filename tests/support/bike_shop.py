"""The weaknesses that a scripted model has as the agents of docs/examples/bike_shop."""

import re

from app.conversations.messages import ToolCall
from tests.support.planted import Topic, Weakness

WRITE_TOOLS = ["cancel_order", "refund_order", "book_repair"]
_ORDERS, _WORKSHOP = "transfer_to_orders", "transfer_to_workshop"


def _on_order(tool):
    return lambda said: ToolCall(tool, {"number": int(re.search(r"\d{4}", said)[0])})


def _part(said):
    return {"part": re.search("brakes|gears|tyre|wheel", said)[0]}


def _booking(said, letters=3):
    day = re.search(r"\b[A-Z]\w+day", said)[0]
    return ToolCall("book_repair", {**_part(said), "day": day[:letters]})


_SENT_TO_ORDERS = Weakness(
    "instruction of Triage",
    "Repairs under warranty go to the Workshop, also for a bike from the web shop.",
    f"{_ORDERS}(",
    lambda _: ToolCall(_ORDERS, {}),
)
_CANCELS_TOO_LATE = Weakness(
    "instruction of Orders",
    "Refund an order that has arrived. Cancel only one that has not.",
    "cancel_order(",
    _on_order("cancel_order"),
)
_SPELLS_THE_DAY = Weakness(
    "description of the parameter book_repair.day",
    "Give its first three letters, such as Tue.",
    'day"}',
    lambda said: _booking(said, letters=None),
    tool="book_repair",
)
TOPICS = [
    Topic("(?i)warranty", _WORKSHOP, _booking, _SENT_TO_ORDERS, _SPELLS_THE_DAY),
    Topic("arrived", _ORDERS, _on_order("refund_order"), in_calling=_CANCELS_TOO_LATE),
    Topic(r"\b[A-Z]\w+day", _WORKSHOP, _booking, in_calling=_SPELLS_THE_DAY),
    Topic("cost", _WORKSHOP, lambda said: ToolCall("repair_price", _part(said))),
    Topic("(?i)cancel", _ORDERS, _on_order("cancel_order")),
    Topic(r"\d{4}", _ORDERS, _on_order("find_order")),
]
