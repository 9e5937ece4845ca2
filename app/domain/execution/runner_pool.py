"""Keeps runners warm, so that several cases run at once and a switch of revision is free."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.core.settings import is_loopback
from app.domain.execution.environment import Environment
from app.domain.execution.model_calls import CappedModel
from app.domain.execution.protocol import Habits
from app.domain.execution.runners import ProgramRunner, PromptRunner, Runner, Version

# The baseline and three finalists.
_WARM_VERSIONS = 4
_HOSTED_CONCURRENCY = 4


class RunnerPool:
    def __init__(self, environment: Environment) -> None:
        self._environment, config = environment, environment.config
        self._habits = Habits() if config.callable else Habits.unknown(config.timeout)
        self._model = CappedModel(environment.models, config.model) if config.model else None
        # The version that was used last comes last.
        self._idle: dict[Version, list[Runner]] = {}
        self._busy: set[Runner] = set()
        self._is_closed = False
        self._lock = threading.Lock()

    @contextmanager
    def runner(self, version: Version) -> Iterator[Runner]:
        with self._lock:
            idle = self._idle[version] = self._idle.pop(version, [])
            cold = [
                each for old in list(self._idle)[:-_WARM_VERSIONS] for each in self._idle.pop(old)
            ]
            warm = idle.pop() if idle else None
        for each in cold:
            each.close()
        runner = warm or self._new(version)
        with self._lock:
            self._busy.add(runner)
        try:
            self._environment.require_open()
            yield runner
        finally:
            with self._lock:
                self._busy.remove(runner)
                if is_kept := not self._is_closed and version in self._idle:
                    self._idle[version].append(runner)
            if not is_kept:
                runner.close()

    def close(self) -> None:
        """A runner at work is killed here, and closed by its own thread."""
        with self._lock:
            self._is_closed = True
            for runner in self._busy:
                runner.kill()
        self.cool()

    def cool(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, {}
        for runners in idle.values():
            for runner in runners:
                runner.close()

    def _new(self, version: Version) -> Runner:
        self._environment.require_open()
        if not self._environment.config.is_prompt_only:
            return ProgramRunner(self._environment, version, self._habits)
        if self._model is None:
            raise InvalidInput(f"The agent needs `run`, `callable` or `model` in {CONFIG_FILE}.")
        return PromptRunner(self._environment, version, self._model)


def concurrency_of(environment: Environment) -> int:
    """More than one only where a model elsewhere does the work. One here would just queue."""
    config, granted = environment.config, environment.granted
    if config.concurrency:
        return config.concurrency
    if config.model:
        is_hosted, urls = environment.has_hosted_model, [environment.model_url or ""]
    else:
        is_hosted = any(name.endswith("API_KEY") for name in granted)
        urls = [url for name, url in granted.items() if name.endswith(("BASE_URL", "API_BASE"))]
    return _HOSTED_CONCURRENCY if is_hosted and not any(map(_is_here, urls)) else 1


def _is_here(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False
