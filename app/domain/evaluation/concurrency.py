"""Finds how many cases may run at once, from the times of finished runs and from refusals."""

from collections import deque
from dataclasses import dataclass
from ipaddress import ip_address
from math import exp, log, sqrt
from statistics import fmean, median, median_low, variance
from urllib.parse import urlsplit

from app.domain.execution import Rollout

MOST_AT_ONCE = 32
# For a hosted model whose requests show no more than that.
MODEST_AT_ONCE = 4
_GROWTH = 4
_SHORTEST_WAIT_SECONDS = 0.1
_TOLERATED_SLOWDOWN = 1.3
_FEWEST_RUNS = 2
_RUNS_KEPT = 64
# After a higher load was too slow, so many rounds of runs pass before it is tried again.
_FIRST_REST_ROUNDS = 2
_CAREFUL_RUNS = 8
_SUCCESSES_A_STEP = 3
_ROUNDS_A_STEP_NEAR_THE_LIMIT = 10


@dataclass(frozen=True)
class RunTiming:
    """Where the time of one answered run went."""

    model_seconds: float
    own_seconds: float
    # Whether it was its process's first case, which also loads what the agent needs.
    is_first: bool = False
    # Whether all its requests went to public addresses, whose load this machine hardly changes.
    is_hosted: bool = False

    @classmethod
    def of(cls, rollout: Rollout, is_first: bool) -> "RunTiming | None":
        """Return a rollout's timing, or None if the agent did not answer."""
        if rollout.latency_ms is None:
            return None
        seconds, steps = rollout.latency_ms / 1000, rollout.steps
        waited = min(sum(step.seconds for step in steps), seconds)
        is_hosted = bool(steps) and all(_is_public(step.url) for step in steps)
        return cls(waited, seconds - waited, is_first, is_hosted)


class ConcurrencyLimit:
    """How many cases may run at once.

    It tries a higher load while cases mostly wait for a model, and keeps it unless they slow
    down. A refusal halves it, as in TCP's congestion control. It is not thread-safe.
    """

    def __init__(self, fixed: int | None, without_waiting: int, timeout: float) -> None:
        self._is_fixed, self._without_waiting = fixed is not None, without_waiting
        self._timeout = timeout
        # The highest load that was no slower, and the load that is being tried.
        self._proven = self._target = fixed or 1
        self._recent: deque[RunTiming] = deque(maxlen=_RUNS_KEPT)
        # Logarithms of seconds: at proven loads, and at higher ones together with that load.
        self._usual: deque[float] = deque(maxlen=_RUNS_KEPT)
        self._trial: list[tuple[float, int]] = []
        self._rest, self._rest_rounds = 0, _FIRST_REST_ROUNDS
        # Once a load was too slow, steps are smaller and take more runs.
        self._is_careful = False
        self._ceiling = self._refused_at = MOST_AT_ONCE
        self._successes = 0

    @property
    def value(self) -> int:
        """How many cases may run at once now."""
        return min(self._target, self._ceiling)

    @property
    def expected(self) -> int:
        """How many are likely to run at once from here on, for a forecast."""
        is_rising = not (self._is_fixed or self._is_careful) and bool(self._recent)
        return max(min(self._most(), self._ceiling), self.value) if is_rising else self.value

    @property
    def seconds_a_run(self) -> float:
        """The median time of the latest runs, or 0 before the first."""
        return median([it.model_seconds + it.own_seconds for it in self._recent] or [0])

    def hold_steady(self) -> None:
        """Stop trying other loads, so that all latencies are measured under the same one."""
        if not self._is_fixed:
            is_hosted = bool(self._recent) and all(it.is_hosted for it in self._recent)
            self._target = MODEST_AT_ONCE if is_hosted else self._without_waiting
            self._is_fixed = True

    def refused(self, load: int) -> None:
        """Note that the provider refused a request while so many cases ran."""
        self._refused_at = min(load, self.value)
        self._ceiling = max(self._refused_at // 2, 1)
        self._successes = 0
        self._trial.clear()

    def observe(self, timing: RunTiming | None, load: int) -> None:
        """Note a run that was not refused. `load` is the most cases that ran at once with it."""
        self._recover()
        if timing is None:
            return
        self._recent.append(timing)
        if self._is_fixed:
            return
        seconds = self._comparable_seconds(timing)
        if load <= self._proven:
            self._usual.append(log(seconds))
            self._rest -= 1
        elif self._target > self._proven:
            self._trial.append((log(seconds), load))
            self._judge_trial()
        if self._rest <= 0 and len(self._usual) >= _FEWEST_RUNS:
            self._target = min(self._most(), round(self._proven * self._growth()))

    def _recover(self) -> None:
        self._successes += 1
        is_near = self._ceiling + 1 >= self._refused_at
        needed = _ROUNDS_A_STEP_NEAR_THE_LIMIT * self._ceiling if is_near else _SUCCESSES_A_STEP
        if self._successes >= needed:
            self._successes, self._ceiling = 0, min(self._ceiling + 1, MOST_AT_ONCE)
            # The load that was refused has now worked, so that refusal told nothing of a limit.
            if self._ceiling > self._refused_at:
                self._refused_at = MOST_AT_ONCE

    def _most(self) -> int:
        waited = median_low(it.model_seconds for it in self._recent)
        waits = waited >= max(self._warm_seconds() or 0, _SHORTEST_WAIT_SECONDS)
        return MOST_AT_ONCE if waits else self._without_waiting

    def _growth(self) -> float:
        """Return a step that a server which takes one request at a time could still bear."""
        bearable = self._timeout / 2 / exp(fmean(self._usual))
        return 2 if self._is_careful else max(min(_GROWTH, bearable), 2)

    def _warm_seconds(self) -> float | None:
        """Return the agent's own time on a case that is not its process's first."""
        warm = [it.own_seconds for it in self._recent if not it.is_first]
        return median(warm) if warm else None

    def _comparable_seconds(self, timing: RunTiming) -> float:
        """Return a run's time without its process's start, since a higher load starts many."""
        warm = self._warm_seconds() if timing.is_first else None
        return max(timing.model_seconds + (timing.own_seconds if warm is None else warm), 1e-3)

    def _judge_trial(self) -> None:
        tried, load = [each[0] for each in self._trial], fmean(each[1] for each in self._trial)
        # A whole round, since the first runs to end are those that met no queue.
        if len(tried) < (max(2 * load, _CAREFUL_RUNS) if self._is_careful else load):
            return
        noise = sqrt(variance(self._usual) * (1 / len(self._usual) + 1 / len(tried)))
        # A server that is already full slows down in proportion to the step, however small.
        tolerated = log(min(_TOLERATED_SLOWDOWN, sqrt(load / self._proven)))
        tolerated += 0 if self._is_careful else min(noise, log(_TOLERATED_SLOWDOWN))
        if fmean(tried) - fmean(self._usual) <= tolerated:
            self._proven = max(round(load), self._proven + 1)
            self._usual.extend(tried)
        else:
            self._target, self._rest = self._proven, self._rest_rounds * self._proven
            self._rest_rounds *= 4
            self._is_careful = True
        self._trial.clear()


def _is_public(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".local", ".localhost", ".internal", ".lan"))
