"""Starts cases ahead of the one that is awaited, and gives their rollouts in order."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass

from app.domain.datasets import Case
from app.domain.evaluation.throttle import RunTicket
from app.domain.execution import NOT_RUN, Rollout

# So many unscored cases in a row are an outage, and asking on would only burn the budget.
_OUTAGE_CASES = 8
# So many more rounds of jobs may start while a slow one is awaited.
_ROUNDS_AHEAD = 2


@dataclass(frozen=True)
class StartedJob:
    """A revision that is being run and scored on a case."""

    ticket: RunTicket
    future: Future[Rollout]


class JobWindow:
    """The jobs from the next one to be taken up to the last one that has been started."""

    def __init__(
        self, jobs: Sequence[tuple[str, Case]], start: Callable[[str, Case], StartedJob]
    ) -> None:
        self._jobs, self._start = jobs, start
        self._taken = 0
        self._started: dict[int, StartedJob] = {}
        self._missing_in_a_row: Counter[str] = Counter()

    @property
    def has_begun(self) -> bool:
        """Whether the next job has been started."""
        return self._taken in self._started

    def fill(self, at_once: int) -> list[Future[Rollout]]:
        """Start jobs until so many are unfinished, and return those to wait for."""
        running = [job.future for job in self._started.values() if not job.future.done()]
        end = self._taken + at_once + _ROUNDS_AHEAD * (at_once - 1)
        for index in range(self._taken, min(end, len(self._jobs))):
            if len(running) >= at_once and self.has_begun:
                break
            if index not in self._started and not self._is_given_up(index):
                self._started[index] = self._start(*self._jobs[index])
                running.append(self._started[index].future)
        # The next one may have ended since it was looked at.
        return [*running, self._started[self._taken].future]

    def take(self) -> Rollout | None:
        """Return the next job's rollout, or None if it is not finished."""
        job, revision = self._started.get(self._taken), self._jobs[self._taken][0]
        if self._is_given_up(self._taken):
            result = NOT_RUN
            if job:
                job.ticket.is_withdrawn = True
        elif job and job.future.done():
            result = self._started.pop(self._taken).future.result()
        else:
            return None
        self._missing_in_a_row[revision] = result.is_missing * (
            self._missing_in_a_row[revision] + 1
        )
        self._taken += 1
        return result

    def withdraw(self) -> list[Future[Rollout]]:
        """Keep the started jobs from making any further run, and return them."""
        for job in self._started.values():
            job.ticket.is_withdrawn = True
        return [job.future for job in self._started.values()]

    def _is_given_up(self, index: int) -> bool:
        return self._missing_in_a_row[self._jobs[index][0]] >= _OUTAGE_CASES
