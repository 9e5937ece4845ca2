"""A judge's model. Each request is reserved, charged and recorded, and tried again if it fails."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

from app.core.errors import Unavailable
from app.domain.evaluation.case_runner import OUTAGE_TRIES, TRIES, retry_pause
from app.domain.evaluation.request_limit import RequestLimit
from app.domain.evaluation.scorers.grade import Grade
from app.domain.execution import CappedModel
from app.domain.tasks import CallKind, Paid, TaskRun
from app.integrations.brains import BrainReply, Busy, Message
from app.integrations.models import Models

_TRIES = 3
# The numbers of further tries in an outage start here, apart from those of the usual ones.
_FIRST_OUTAGE_TRY = 100
_SECONDS = 120
_OVERDUE_SECONDS = 10
_LONGEST_DATA = 100_000
_FAILED = "The judge failed."


@dataclass(frozen=True)
class _Outage(Grade):
    """No grade, because the judge's server was busy."""

    retry_after: float | None


@dataclass(frozen=True)
class _Quote:
    quote: str


_RESPONSE = cast(type[Grade], _Outage | Grade)


def got_no_reply(grade: Grade) -> bool:
    """Return whether a grade is missing because of the judge's server, and not of what was sent."""
    return grade.score is None and grade.feedback.startswith(_FAILED)


class JudgeModel:
    """The model that judges within one task. Any thread may ask it."""

    def __init__(self, task: TaskRun, models: Models, name: str) -> None:
        self._task, self._name = task, name
        self._model, self._limit = CappedModel(models, name), RequestLimit(_SECONDS)
        # False from when a request has waited in vain, until the judge answers again.
        self._waits_out_outages = True

    def grade(
        self, instruction: str, data: str, read: Callable[[BrainReply], Grade], second_try: bool
    ) -> Grade:
        """Return what `read` makes of the reply, asking again while that has no score."""
        if len(data) > _LONGEST_DATA:
            return Grade(None, f"The case and its output pass {_LONGEST_DATA:,} characters.")
        messages = _messages(instruction, data)
        request, asked_to_wait, is_outage = [self._name, messages], None, False
        for number in range(TRIES + OUTAGE_TRIES):
            attempt = number + _TRIES * second_try
            if number >= _TRIES:
                attempt = number + _FIRST_OUTAGE_TRY * (1 + second_try)
                # A server that asks for no real wait has had its tries.
                is_patient = is_outage and (asked_to_wait is None or asked_to_wait >= 1)
                is_recorded = self._task.has_call(CallKind.JUDGE, request, attempt)
                if not (is_recorded or (is_patient and self._waits_out_outages)):
                    break
            if not self._task.has_call(CallKind.JUDGE, request, attempt):
                self._task.pause(retry_pause(number, asked_to_wait))
            with self._limit.permit():
                recorded = self._task.call(
                    CallKind.JUDGE,
                    request,
                    attempt,
                    partial(self._pay, messages, attempt, read),
                    reserve_usd=self._model.most_usd(messages),
                    returns=_RESPONSE,
                )
            is_outage = isinstance(recorded, _Outage)
            asked_to_wait = recorded.retry_after if isinstance(recorded, _Outage) else None
            if recorded.score is not None:
                break
        self._waits_out_outages = not is_outage
        return Grade(recorded.score, recorded.feedback)

    def quote(self, instruction: str, data: str, read: Callable[[BrainReply], str]) -> str:
        """Ask once, and return the words that `read` finds in the reply."""
        messages = _messages(instruction, data)

        def pay() -> Paid[_Quote]:
            reply = self._model.ask(messages, 0, _SECONDS)
            return Paid(_Quote(read(reply)), reply.cost_usd, reply.tokens)

        request, most_usd = [self._name, messages], self._model.most_usd(messages)
        return self._task.call(CallKind.JUDGE, request, 0, pay, most_usd, _Quote).quote

    def _pay(
        self, messages: list[Message], seed: int, read: Callable[[BrainReply], Grade]
    ) -> Paid[Grade]:
        try:
            with (
                self._task.waits.on(f"the judge {self._name}", _OVERDUE_SECONDS),
                self._limit.timing(),
            ):
                reply = self._model.ask(messages, seed, _SECONDS)
        except Unavailable as error:
            failure = f"{_FAILED} {error}"
            if isinstance(error, Busy):
                return Paid(_Outage(None, failure, error.wait_seconds), self._model.refusal_usd())
            return Paid(Grade(None, failure))
        return Paid(read(reply), reply.cost_usd, reply.tokens)


def _messages(instruction: str, data: str) -> list[Message]:
    return [{"role": "system", "content": instruction}, {"role": "user", "content": data}]
