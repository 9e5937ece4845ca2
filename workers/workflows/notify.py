"""Sends what waits for one channel. The outbox holds the progress, so this needs no steps."""

import time
from uuid import UUID

from app.core.database import Json
from app.core.errors import Unavailable
from app.domain.notifications import next_parcel, record_attempt, send_through
from app.domain.tasks import TaskRun
from app.integrations.notifiers import NOTIFIERS

# Then it gives the worker back, and a later task takes the rest.
_TURN_SECONDS = 10


def run(task: TaskRun) -> Json:
    channel_id, deadline = UUID(task.input["channel_id"]), time.monotonic() + _TURN_SECONDS
    delivered, last_failure = 0, None
    while time.monotonic() < deadline:
        with task.fenced() as session:
            parcel = next_parcel(session, channel_id, task.id)
        if parcel is None:
            break
        if delivered or last_failure:
            time.sleep(NOTIFIERS[parcel.channel.kind].seconds_between_messages)
        task.report(f"Sending to {parcel.channel.name}", delivered)
        failure = send_through(parcel.channel, parcel.message)
        with task.fenced() as session:
            record_attempt(session, parcel, failure)
        delivered, last_failure = delivered + (failure is None), failure or last_failure
    if last_failure:
        raise Unavailable(f"{last_failure.reason} `ratchet notifications list` shows what follows.")
    return {"channel_id": str(channel_id), "delivered": delivered}
