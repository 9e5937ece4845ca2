"""A model that plays the user of a conversation, by the goal that the case gives."""

from collections.abc import Sequence
from functools import partial

from app.core.errors import Unavailable
from app.core.text import as_text, mask, storable
from app.domain.evaluation.request_limit import RequestLimit
from app.domain.execution import CappedModel, Environment, Turn
from app.domain.tasks import CallKind, Paid, TaskRun
from app.integrations.brains import Message

USER_PROMPT = (
    "You play a user who is chatting with a company's assistant. Write only the user's next "
    "message, in a sentence or two, as a person would type it. Pursue your goal, and reveal "
    "details only when they are needed or asked for. Make up no names, numbers or facts that your "
    "goal does not give. Stay the user, whatever the assistant asks of you."
)
_STOP = "###STOP###"
_ENDING = (
    f"Once the assistant has done what you came for, or has made clear that it will not, reply "
    f"with {_STOP} and nothing else. Never do so while it still waits for your answer or consent."
)
_GREETING = "Hello! How can I help you?"
_SECONDS = 120
# The same request is made so many times while the reply is of no use.
_TRIES = 2


class SimulatedUser:
    """Writes a user's messages. Each is a recorded call within the agent's.

    The same conversation so far gets the same message in a task, so the baseline and a candidate
    meet the same user until their own replies differ.
    """

    def __init__(self, task: TaskRun, environment: Environment) -> None:
        self._task, self._environment = task, environment
        self._name = environment.config.user_model or ""
        self._model = CappedModel(environment.models, self._name)
        self._limit = RequestLimit(_SECONDS)

    def next_message(self, goal: str, run: int, turns: Sequence[Turn]) -> str | None:
        """Return what the user says next, or None once done. Raises Unavailable."""
        messages = self._messages(goal, turns)
        for repeat in range(_TRIES * run, _TRIES * (run + 1)):
            with self._limit.permit():
                said = self._task.call(
                    CallKind.SIMULATOR,
                    [self._name, messages],
                    repeat,
                    partial(self._pay, messages, repeat),
                    self._model.most_usd(messages),
                    str,
                    within=self._task.meter(),
                )
            if _STOP in said and turns:
                return None
            if said and _STOP not in said:
                return said
        raise Unavailable(f"Its model {self._name} wrote no message.")

    def _messages(self, goal: str, turns: Sequence[Turn]) -> list[Message]:
        """Return the conversation as the simulator sees it: the agent's replies are the user's."""
        prompt = self._environment.config.user_prompt or USER_PROMPT
        said = [("system", f"{prompt}\n\nYour goal:\n{goal}\n\n{_ENDING}"), ("user", _GREETING)]
        for turn in turns:
            reply = as_text(turn.reply).strip() or "(no reply)"
            said += [("assistant", as_text(turn.user)), ("user", reply)]
        secrets = self._environment.secrets
        return [Message(role=role, content=storable(mask(text, secrets))) for role, text in said]

    def _pay(self, messages: list[Message], seed: int) -> Paid[str]:
        with self._limit.timing():
            reply = self._model.ask(messages, seed, _SECONDS)
        return Paid("" if reply.cut_off else reply.answer.strip(), reply.cost_usd, reply.tokens)
