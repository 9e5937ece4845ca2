"""Records a cycle's problems and notes, so that one part can fail while the rest goes on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import RatchetError, bug_notice
from app.core.outages import is_outage
from app.core.settings import settings
from app.domain.approvals import Cycle
from app.domain.secrets import Masker
from app.domain.tasks import LeaseLost, TaskRun
from schemas.task_results import CycleRemark

log = logging.getLogger(__name__)

_LONGEST_MESSAGE = 1000


class Journal:
    """Writes problems and notes to a task's cycle, with credentials masked."""

    def __init__(self, task: TaskRun) -> None:
        self._task = task
        self._mask = Masker(settings().credentials)

    def cycle(self, session: Session) -> Cycle:
        """Return the task's cycle."""
        return session.scalars(select(Cycle).filter_by(task_id=self._task.id)).one()

    @contextmanager
    def part(self, name: str, agent: str | None = None) -> Iterator[None]:
        """Run one part of the cycle, and record its failure as a problem instead of raising it."""
        try:
            yield
        except RatchetError as error:
            self.problem(name, agent, str(error))
        except Exception as error:
            if isinstance(error, LeaseLost) or is_outage(error):
                raise
            log.exception("A part of the cycle hit a bug")
            self.problem(name, agent, bug_notice(error))

    def problem(self, part: str, agent: str | None, message: str) -> None:
        """Record something that failed."""
        self._add("problems", part, agent, message)

    def note(self, part: str, agent: str | None, message: str) -> None:
        """Record something that the cycle left on purpose."""
        self._add("notes", part, agent, message)

    def _add(self, column: str, part: str, agent: str | None, message: str) -> None:
        shown = self._mask.excerpt(message, _LONGEST_MESSAGE)
        remark = CycleRemark(part, agent, shown)
        with self._task.fenced() as session:
            cycle = self.cycle(session)
            # A resumed cycle comes by the same places again.
            if remark not in getattr(cycle, column):
                setattr(cycle, column, [*getattr(cycle, column), remark])
