"""The tick's part: one task for each channel that has something to send."""

from functools import cache

from sqlalchemy import Select, exists, or_, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import transaction
from app.domain.notifications.environment import adopt_variables
from app.domain.notifications.models import Alert, Channel, Delivery, DeliveryState
from app.domain.notifications.retries import MOST_TRIES, next_try
from app.domain.notifications.routing import route_new_alerts, stop_channel
from app.domain.tasks import GOING, NOTIFY, Task, TaskState, move, submit


def start_deliveries() -> None:
    _adopt_variables_once()
    with transaction() as session:
        if not session.scalar(select(or_(exists().where(~Alert.is_routed), _due().exists()))):
            return
        route_new_alerts(session)
        due = _due().with_for_update(skip_locked=True, key_share=True)
        for channel in session.scalars(due).all():
            _start(session, channel)


@cache
def _adopt_variables_once() -> None:
    with transaction() as session:
        adopt_variables(session)


def _due() -> Select[Channel]:
    return select(Channel).where(
        ~Channel.is_stopped,
        or_(Channel.retry_at.is_(None), Channel.retry_at <= clock.now()),
        exists().where(Delivery.channel_id == Channel.id, Delivery.state == DeliveryState.PENDING),
        ~exists().where(Task.id == Channel.task_id, Task.state.in_(GOING)),
    )


def _start(session: Session, channel: Channel) -> None:
    if channel.task_id:
        earlier = Task.get(session, channel.task_id, lock=True)
        if earlier.state in GOING:
            return
        if not earlier.finished_at:
            move(session, earlier, TaskState.CANCELLED, "A new task took over its deliveries.")
    if channel.tries >= MOST_TRIES:
        cause = channel.error or "Its tasks did not finish."
        stop_channel(session, channel, f"{cause} Ratchet tried {channel.tries} times.")
        return
    task_input = {"channel_id": str(channel.id)}
    channel.task_id = submit(session, NOTIFY, task_input, auto_resume=True).id
    channel.tries += 1
    channel.retry_at = next_try(channel.tries)
