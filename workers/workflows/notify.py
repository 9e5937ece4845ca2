"""Sends what waits for one channel. The outbox holds the progress, so this needs no steps."""

import time

from app.core.errors import Unavailable
from app.core.next_steps import NextStep
from app.domain.notifications import next_outgoing_alert, record_attempt, send_through
from app.domain.tasks import NotifyInput, TaskRun
from app.integrations.notifiers import NOTIFIERS
from schemas.task_results import NotifyResult

# Then it gives the worker back, and a later task takes the rest.
_LONGEST_SECONDS = 10


def run(task: TaskRun[NotifyInput]) -> NotifyResult:
    """Send the channel's waiting alerts for a few seconds. Raises Unavailable if one failed."""
    channel_id, deadline = task.input.channel_id, time.monotonic() + _LONGEST_SECONDS
    delivered, last_failure = 0, None
    while time.monotonic() < deadline:
        with task.fenced() as session:
            outgoing = next_outgoing_alert(session, channel_id, task.id)
        if outgoing is None:
            break
        if delivered or last_failure:
            time.sleep(NOTIFIERS[outgoing.channel.kind].seconds_between_messages)
        task.report(f"Sending to {outgoing.channel.name}", delivered)
        failure = send_through(outgoing.channel, outgoing.message)
        with task.fenced() as session:
            record_attempt(session, outgoing, failure)
        delivered, last_failure = delivered + (failure is None), failure or last_failure
    if last_failure:
        see = NextStep.LIST_CHANNELS.link("See what follows", channel_id=channel_id)
        raise Unavailable(f"{last_failure.reason} {see}.")
    return NotifyResult(channel_id, delivered)
