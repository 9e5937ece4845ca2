from sqlalchemy import ColumnElement, update
from sqlalchemy.orm import Session

from app.core import clock
from app.domain.production.models import Monitor


def wake(session: Session, *which: ColumnElement[bool]) -> None:
    """Makes the next check due now. A monitor that is paused or stopped stays so."""
    now = clock.now()
    session.execute(
        update(Monitor).where(*which, Monitor.next_check_at > now).values(next_check_at=now)
    )
