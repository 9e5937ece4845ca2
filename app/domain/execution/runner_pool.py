"""Keeps an agent's runners started, as far as the machine's cores and memory allow."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain

from app.core.memory import available_bytes, resident_bytes
from app.domain.execution.environment import Environment
from app.domain.execution.runners import Runner, RunnerFactory, Version

# The baseline and the candidates that race side by side.
_WARM_VERSIONS = 8
_MOST_RUNNERS, _MOST_WITH_RETIRED = 72, 104
_STARTS_A_CORE = 2
_SPARE_BYTES = 256 * 2**20
_MEASURE_EVERY_SECONDS = 1
_LOOK_AGAIN_SECONDS = 0.02


class RunnerPool:
    """Lends runners, so that several cases run at once and a switch of revision is free.

    Unless the user set `concurrency`, a new process waits while others are starting on every core,
    or while memory is short. So an agent that is slow to load gets few processes, and reuses them.
    """

    def __init__(self, environment: Environment) -> None:
        self._environment, config = environment, environment.config
        self.factory = RunnerFactory(environment)
        self._paces_starts = not (config.concurrency or config.is_prompt_only)
        # The version that was used last comes last.
        self._idle: dict[Version, list[Runner]] = {}
        # With whether each was lent without a running process.
        self._busy: dict[Runner, bool] = {}
        # Those that wait to be closed.
        self._retired: list[Runner] = []
        self._closer, self._closing = ThreadPoolExecutor(1, "closer"), threading.Lock()
        self._being_made = self._largest_bytes = 0
        self._measured_at = 0.0
        self._is_closed = False
        self._lock, self._first_in_line = threading.Lock(), threading.Lock()

    @property
    def has_idle_processes(self) -> bool:
        """Whether a process of the agent is alive that runs no case."""
        with self._lock:
            unused = chain(self._retired, *self._idle.values())
            return self._closing.locked() or any(map(_is_warm, unused))

    @contextmanager
    def runner(
        self, version: Version, while_waiting: Callable[[], None] = lambda: None
    ) -> Iterator[Runner]:
        """Lend an idle runner of this version, or a new one. `while_waiting` may raise."""
        with self._first_in_line:
            while not self._has_room(version):
                self._environment.require_open()
                while_waiting()
                time.sleep(_LOOK_AGAIN_SECONDS)
            with self._lock:
                idle = self._idle[version] = self._idle.pop(version, [])
                runner = idle.pop() if idle else None
                self._being_made += 1
        try:
            self._close_unused()
            runner = runner or self.factory.new(version)
            with self._lock:
                self._busy[runner] = not _is_warm(runner)
        finally:
            with self._lock:
                self._being_made -= 1
        try:
            self._environment.require_open()
            yield runner
        finally:
            self.measure()
            with self._lock:
                del self._busy[runner]
                if is_kept := not self._is_closed and version in self._idle:
                    self._idle[version].append(runner)
            if not is_kept:
                runner.close()

    def measure(self) -> None:
        """Note how much memory a process at work holds, at most once a second."""
        now = time.monotonic()
        if not self._paces_starts or now < self._measured_at + _MEASURE_EVERY_SECONDS:
            return
        with self._lock:
            pids = [it.process.pid for it in self._busy if it.process]
        # The one that has been at work for longest.
        if pid := next(filter(None, pids), None):
            self._measured_at = now
            self._largest_bytes = max(self._largest_bytes, resident_bytes(pid))

    def close(self) -> None:
        """Close all runners. One at work is killed here, and closed by its own thread."""
        with self._lock:
            self._is_closed = True
            for runner in self._busy:
                runner.kill()
        self.close_idle()

    def retire_idle(self) -> None:
        """Lend none of the idle runners again, without waiting until they are closed."""
        with self._lock:
            for runners in self._idle.values():
                self._retire(runners)
                runners.clear()

    def close_idle(self, but: Version | None = None) -> None:
        """Close the idle runners, except for one of the version `but`."""
        with self._lock:
            kept = self._idle.get(but, [])[-1:] if but else []
            others = [it for it in chain(self._retired, *self._idle.values()) if it not in kept]
            self._retired = []
            self._idle = {version: kept if version == but else [] for version in self._idle}
        with self._closing:
            _close_all(others)

    def _has_room(self, version: Version) -> bool:
        """Return whether a runner can be lent now. Short of memory, it closes an idle one."""
        with self._lock:
            if not self._paces_starts or any(map(_is_warm, self._idle.get(version, [])[-1:])):
                return True
            at_work = len(self._busy) + self._being_made
            growing = sum(self._busy.values()) + self._being_made
            starting = self._being_made + sum(
                not it.process.has_taken_input for it in self._busy if it.process
            )
        if starting >= _STARTS_A_CORE * (os.cpu_count() or 1):
            return False
        if available_bytes() >= _SPARE_BYTES + (growing + 1) * self._largest_bytes:
            return True
        with self._lock:
            lists = (self._retired, *self._idle.values())
            unused = next((runners.pop(0) for runners in lists if runners), None)
        if unused:
            unused.close()
        return not (unused or at_work or self._closing.locked())

    def _close_unused(self) -> None:
        """Retire the idle runners that were used longest ago, where there are too many."""
        with self._lock:
            for version in list(self._idle)[:-_WARM_VERSIONS]:
                self._retire(self._idle.pop(version))
            excess = len(self._busy) + sum(map(len, self._idle.values())) - _MOST_RUNNERS
            for runners in self._idle.values():
                while runners and excess > 0:
                    self._retire([runners.pop(0)])
                    excess -= 1
            room = max(_MOST_WITH_RETIRED - _MOST_RUNNERS - excess, 0)
            overdue, self._retired = self._retired[room:], self._retired[:room]
        _close_all(overdue)

    def _retire(self, runners: list[Runner]) -> None:
        """Have runners closed one by one while cases wait for a model. Call it under the lock."""
        self._retired += runners
        for _ in runners:
            self._closer.submit(self._close_one_retired)

    def _close_one_retired(self) -> None:
        with self._closing:
            with self._lock:
                runner = self._retired.pop() if self._retired else None
            if runner:
                runner.close()


def _is_warm(runner: Runner) -> bool:
    return runner.process is not None and runner.process.pid is not None


def _close_all(runners: list[Runner]) -> None:
    """Close runners side by side, since each may take a second to exit."""
    if runners:
        with ThreadPoolExecutor(len(runners)) as threads:
            list(threads.map(lambda runner: runner.close(), runners))
