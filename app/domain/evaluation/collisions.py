"""Tells an agent's own failures from those that come of running it twice at once.

A run that shows a new symptom while others run is a suspect. It is not counted, and its case
runs again alone. A symptom that also shows alone is the agent's own, and counts from then on.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any

from app.core.text import one_line
from app.domain.execution import Ending, Rollout

_HELD = re.compile(
    r"address (is )?already in use|EADDRINUSE|port .{0,30}(in use|allocated)|is locked"
    r"|already (running|locked|accessed|held)|another (instance|process)|BlockingIOError"
    r"|resource temporarily unavailable|FileExistsError|EEXIST|SQLITE_BUSY|ELOCKED"
    r"|(acquire|obtain|get|set) .{0,20}\block\b|\block\b.{0,80}(not be acquired|is held)",
    re.IGNORECASE,
)
_ERROR_CLASS = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
RESOURCE_HELD = "a port or a lock was taken"
FAILED_ELSEWHERE = "it failed on a worker where the agent had not answered yet"
_INPUT_LOST = "its model got another input"
_REPLY_LOST = "its output was not its model's reply"
# Many agents always reword these, so they mean something only after so many runs alone without.
_RUNS_TO_KNOW_THE_AGENT = 2
# An agent with this many kinds of failure of its own would have most of its cases run twice.
_MOST_OWN_FAILURES = 5
# How many runs stay alone after each collision whose cause is unknown. It may have been chance.
_RUNS_ALONE = (12, 48, inf)


def symptoms_of(rollout: Rollout, case_input: Any) -> list[str]:
    """Return what in a run could have come from another process of the agent."""
    if rollout.ending is Ending.RETRYABLE:
        return []
    if rollout.ending is not Ending.ANSWERED:
        said = f"{rollout.log[-1000:]}\n{rollout.error}"
        if _HELD.search(said):
            return [RESOURCE_HELD]
        return [" ".join([rollout.ending, *_ERROR_CLASS.findall(said)[-1:]])]
    # An agent may catch the error, and answer with it.
    symptoms = [RESOURCE_HELD] if _HELD.search((rollout.text or "")[:1000]) else []
    if steps := rollout.steps:
        sent = _plain(" ".join(it.text for step in steps[:3] for it in step.request.messages))
        replies = _plain(" ".join(step.reply.message.text for step in steps if step.reply.message))
        if _plain(max(_texts(case_input), key=len, default="")) not in sent:
            symptoms.append(_INPUT_LOST)
        output = _plain(rollout.text or "")
        if output not in replies or (replies and not output):
            symptoms.append(_REPLY_LOST)
    return symptoms


@dataclass(frozen=True)
class Screen:
    """Which symptoms make a run a suspect."""

    own: tuple[str, ...] = ()
    # Whether any other does, or only the plain sign of a port or a lock.
    is_strict: bool = False
    # Set on a worker where the agent has not answered yet, and may lack something.
    doubts_failures: bool = False

    def suspicion(self, ending: Ending, symptoms: Collection[str]) -> str | None:
        """Return the symptom that makes a run a suspect, if there is one."""
        if self.doubts_failures and ending is not Ending.ANSWERED:
            return FAILED_ELSEWHERE
        new = (it for it in symptoms if it not in self.own)
        return next((it for it in new if self.is_strict or it == RESOURCE_HELD), None)


# For a run that has no company, or whose company the user chose.
NO_SCREEN = Screen(own=(RESOURCE_HELD,))


class Collisions:
    """What an evaluation has learned of its agent's runs, alone and together."""

    def __init__(self) -> None:
        self._own: set[str] = set()
        self._answers_alone = self._unexplained = 0
        self._runs_left_alone: float = 0
        # The symptom that did not show alone, for as long as cases run one at a time for it.
        self.cause: str | None = None

    @property
    def is_settled(self) -> bool:
        """Whether cases will run one at a time to the end, unless the symptom shows alone too."""
        return self.cause is not None and self._runs_left_alone == inf

    def screen(self, has_company: bool) -> Screen:
        """Return the screen for a run beside other runs, or else beside idle processes only."""
        is_known = self._answers_alone >= _RUNS_TO_KNOW_THE_AGENT
        own = {*self._own, *(() if is_known else (_INPUT_LOST, _REPLY_LOST))}
        failures = self._own - {_INPUT_LOST, _REPLY_LOST}
        return Screen(tuple(sorted(own)), has_company and len(failures) < _MOST_OWN_FAILURES)

    def is_own(self, symptom: str) -> bool:
        """Return whether the agent has shown a symptom while it ran alone."""
        return symptom in self._own

    def ran_alone(self, ending: Ending, symptoms: Collection[str], suspected: str | None) -> None:
        """Note a run without company. `suspected` is the symptom for which it was repeated."""
        if ending is Ending.RETRYABLE:
            return
        self._own.update(symptoms)
        self._answers_alone += ending is Ending.ANSWERED
        self._runs_left_alone -= 1
        if self.cause in self._own or self._runs_left_alone <= 0:
            self.cause = None
        if suspected == RESOURCE_HELD and suspected not in self._own:
            self.cause, self._runs_left_alone = suspected, inf
        elif suspected and suspected not in self._own and self.cause is None:
            self.cause = suspected
            self._runs_left_alone = _RUNS_ALONE[min(self._unexplained, len(_RUNS_ALONE) - 1)]
            self._unexplained += 1


def _plain(text: str) -> str:
    return one_line(text).casefold()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
