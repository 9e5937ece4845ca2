"""Decides when each run of an evaluation may start, and on which worker."""

import threading
import time
from bisect import insort
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from app.domain.evaluation.collisions import Collisions, Screen
from app.domain.evaluation.concurrency import ConcurrencyLimit, RunTiming
from app.domain.execution import Ending
from app.domain.tasks import Batch

# Other workers join without notice.
_LOOK_AGAIN_SECONDS = 0.2
_NUMBERS = count()


class Withdrawn(Exception):
    """Nobody waits for this run any more, so it was not started."""


@dataclass(order=True)
class RunTicket:
    """A case's place in line, which its retries keep."""

    number: int = field(default_factory=lambda: next(_NUMBERS))
    is_withdrawn: bool = field(default=False, compare=False)
    # False for an agent that is broken on purpose, whose failures tell nothing of the real one.
    is_typical: bool = field(default=True, compare=False)

    def require_wanted(self) -> None:
        """Raise Withdrawn if the case's result is no longer needed."""
        if self.is_withdrawn:
            raise Withdrawn


@dataclass(eq=False)
class Permit:
    """The right to make one run."""

    ticket: RunTicket
    # None is this worker.
    batch: Batch | None
    # Whether no other run and no other process of the agent may exist beside it.
    is_exclusive: bool
    # The most runs at once, itself included, since it began. 0 while it waits for a process.
    load: int = 0
    began: float = 0


@dataclass(frozen=True)
class RunReport:
    """What a run tells about how many may run at once. It is recorded with the run."""

    ending: Ending
    timing: RunTiming | None = None
    symptoms: tuple[str, ...] = ()
    # The symptom for which the run does not count, if there is one.
    suspicion: str | None = None
    # The symptom of an earlier start of this run, beside other processes.
    suspected: str | None = None
    # Whether the agent waited out a refusal by itself.
    was_refused: bool = False


class Throttle:
    """An evaluation's one rate limit, over all workers. Runs start in the order of their tickets.

    After a refusal all runs wait together.
    """

    def __init__(
        self,
        limit: ConcurrencyLimit,
        own_room: int,
        batches: Callable[[], Sequence[Batch]],
        pause: Callable[[float], None],
    ) -> None:
        self._limit, self._own_room, self._batches, self._pause = limit, own_room, batches, pause
        self.collisions = Collisions()
        self._waiting: list[RunTicket] = []
        self._permits: list[Permit] = []
        self._closed_until = self._halved_at = 0.0
        self._has_given_up = False
        self._change = threading.Condition()

    @property
    def allowed(self) -> int:
        """How many runs the provider and the agent allow at once."""
        return 1 if self.collisions.cause else self._limit.value

    @property
    def at_once(self) -> int:
        """How many of those the workers have room for."""
        return min(self.allowed, self._room)

    @property
    def expected(self) -> int:
        """How many runs are likely to be made at once from here on."""
        with self._change:
            return 1 if self.collisions.is_settled else min(self._limit.expected, self._room)

    @property
    def may_run_several(self) -> bool:
        """Whether several runs at once are allowed, or soon will be."""
        with self._change:
            return self.collisions.cause is None and self._limit.expected > 1

    @property
    def seconds_a_run(self) -> float:
        """The median time of the latest runs."""
        with self._change:
            return self._limit.seconds_a_run

    @property
    def waits_out_outages(self) -> bool:
        """Whether to wait long: not after a case has waited in vain, until a call succeeds."""
        return not self._has_given_up

    def give_up(self) -> None:
        """Note that a case has waited in vain."""
        self._has_given_up = True

    def hold_steady(self) -> None:
        """Keep the number of runs at once as it is from now on, but for refusals."""
        with self._change:
            self._limit.hold_steady()

    @contextmanager
    def permit(
        self, ticket: RunTicket, suspected: str | None, stays_here: bool
    ) -> Iterator[Permit]:
        """Wait until a run may start, and count it until the block ends. Raises Withdrawn.

        The repeat of a run that was `suspected` gets an exclusive permit.
        """
        with self._change:
            insort(self._waiting, ticket)
            try:
                while not (permit := self._granted(ticket, suspected, stays_here)):
                    self._change.wait(_LOOK_AGAIN_SECONDS)
            finally:
                self._waiting.remove(ticket)
                self._change.notify_all()
            self._permits.append(permit)
        try:
            while (seconds := self._closed_until - time.monotonic()) > 0:
                self._pause(seconds)
                ticket.require_wanted()
            yield permit
        finally:
            with self._change:
                self._permits.remove(permit)
                self._change.notify_all()

    def begin(self, permit: Permit) -> None:
        """Note that a run has got its process, and adds to the load from now on."""
        with self._change:
            permit.began = time.monotonic()
            running = [each for each in self._permits if each.load or each is permit]
            for each in running:
                each.load = max(each.load, len(running))

    def screen(self, has_company: bool) -> Screen:
        """Return which symptoms make a run a suspect."""
        with self._change:
            return self.collisions.screen(has_company)

    def refused(self, seconds: float) -> None:
        """Note a refused run, and hold all runs back for so long."""
        with self._change:
            now = time.monotonic()
            # Runs that were refused in one burst count once.
            if now >= self._closed_until:
                self._halve(now)
            self._closed_until = max(self._closed_until, now + seconds)

    def finished(self, permit: Permit, report: RunReport) -> None:
        """Learn from a run that was not refused in the end."""
        with self._change:
            self._has_given_up = False
            if report.suspicion or not permit.ticket.is_typical:
                return
            if permit.load <= 1 and permit.batch is None:
                self.collisions.ran_alone(report.ending, report.symptoms, report.suspected)
            if not report.was_refused:
                self._limit.observe(report.timing, permit.load)
            elif permit.began > self._halved_at:
                self._halve(time.monotonic())

    @property
    def _room(self) -> int:
        return self._own_room + sum(batch.usable_room for batch in self._batches())

    def _halve(self, now: float) -> None:
        self._limit.refused(max((each.load for each in self._permits), default=1))
        self._halved_at = now

    def _granted(self, ticket: RunTicket, suspected: str | None, stays_here: bool) -> Permit | None:
        ticket.require_wanted()
        is_open = suspected is not None and not self.collisions.is_own(suspected)
        is_exclusive = is_open or self.collisions.cause is not None
        if (
            self._waiting[0] is not ticket
            or len(self._permits) >= (1 if is_exclusive else self.allowed)
            or any(each.is_exclusive for each in self._permits)
        ):
            return None
        rooms: dict[Batch | None, int] = {None: self._own_room}
        if not (is_exclusive or stays_here):
            rooms |= {batch: batch.usable_room for batch in self._batches()}
        busy = {place: sum(it.batch is place for it in self._permits) for place in rooms}
        free = [place for place, room in rooms.items() if busy[place] < room]
        return Permit(ticket, min(free, key=busy.__getitem__), is_exclusive) if free else None
