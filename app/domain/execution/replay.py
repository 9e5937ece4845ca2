"""Replays a case's recorded model requests with a version's prompts. The application is not run."""

import json
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from app.config import AgentConfig
from app.conversations import (
    ChatMessage,
    ModelReply,
    ModelRequest,
    Role,
    ToolCall,
    ToolDefinition,
    arguments_of,
    read_message,
)
from app.core.errors import InvalidInput
from app.core.text import as_text, first_of
from app.domain.datasets import Case, RecordedRequests, RecordedTurn, matching_call
from app.domain.execution.rollouts import (
    Ending,
    HeldResult,
    ModelStep,
    ResultSource,
    Rollout,
    Turn,
)
from app.domain.execution.substitution import Substitution, substituted, substitutions
from app.integrations.brains import BrainReply, Message
from app.integrations.case_files import RecordedCall
from app.slots import Slot, SlotRole, split_address

# The model gets it for a call that no recorded one matches, on either side of a comparison.
NOT_RECORDED = (
    "Error: no result is available. This run is a replay, and its recording holds no call of this "
    "tool with these arguments."
)
_LACKED = "The recording has no result for a call of "
_NO_REQUESTS = "cannot be replayed, since its case holds no recorded model request"
# The model may take so many more steps in a turn than the whole recording has calls.
_SPARE_STEPS = 10

AskModel = Callable[[Sequence[Message], Sequence[ToolDefinition]], BrainReply]
ReadFile = Callable[[str], bytes | None]


def changes_between(
    config: AgentConfig, committed: ReadFile, changed: ReadFile
) -> list[Substitution]:
    """Return the substitutions that turn the committed slots into those of another revision."""
    changes = []
    for address, role in (
        dict.fromkeys(config.prompts, SlotRole()) | config.replayed_slots
    ).items():
        path = split_address(address)[0]
        old, new = (Slot(address, read(path) or b"") for read in (committed, changed))
        changes += substitutions(address, old.template, old.plain, new.plain, role)
    return changes


def lacked_a_result(rollout: Rollout) -> bool:
    """Return whether it is a replay with a tool call that the recording could not answer."""
    return any(run.log.startswith(_LACKED) for run in rollout.runs)


class Replay:
    """One run of one case: the model answers afresh, and the recording answers its tool calls."""

    def __init__(
        self, case: Case, changes: Sequence[Substitution], model: str, ask: AskModel
    ) -> None:
        self._recorded = case.recorded_requests and substituted(case.recorded_requests, changes)[0]
        self._calls: Sequence[RecordedCall] = case.recorded_calls or ()
        self._said = case.turns or []
        self._model, self._ask = model, ask
        self._setup = 0
        self._history: list[Message] = []
        self._made: Counter[int] = Counter()
        self._steps: list[ModelStep] = []
        self._replies: list[BrainReply] = []
        self._turns: list[Turn] = []
        self._unrecorded: list[str] = []

    def run(self) -> Rollout:
        """Return the unscored rollout. It raises what asking the model raises."""
        if not (recorded := self._recorded):
            return Rollout(Ending.ERROR, error=_NO_REQUESTS)
        for number, turn in enumerate(recorded.turns):
            first_step, first_call = len(self._steps), sum(len(it.held) for it in self._steps)
            try:
                answer = self._answer(recorded, turn)
            except InvalidInput as error:
                return self.ended(Rollout(Ending.ERROR, error=f"cannot be asked: {error}"))
            is_known = len(self._said) == len(recorded.turns)
            said = self._said[number] if is_known else turn.messages[-1].text
            self._turns.append(Turn(said, answer, first_step, first_call))
            if answer is None:
                return self.ended(
                    Rollout(Ending.ENDLESS, error="kept calling tools, and did not answer")
                )
        latency_ms = round(1000 * sum(step.seconds for step in self._steps), 3)
        return self.ended(Rollout(Ending.ANSWERED, output=answer, latency_ms=latency_ms))

    def ended(self, rollout: Rollout) -> Rollout:
        """Return a rollout with the steps, turns and spend so far."""
        steps = list(self._steps)
        costs, tokens = (
            [getattr(it, name) for it in self._replies] for name in ("cost_usd", "tokens")
        )
        is_conversation = self._recorded is not None and len(self._recorded.turns) > 1
        return replace(
            rollout,
            log=f"{_LACKED}{first_of(self._unrecorded, 10)}." if self._unrecorded else "",
            cost_usd=sum(costs) if costs and None not in costs else None,
            tokens=sum(tokens) if tokens and None not in tokens else None,
            requests=len(steps),
            turns=tuple(self._turns) if is_conversation else (),
            load_steps=lambda: steps,
        )

    def _answer(self, recorded: RecordedRequests, turn: RecordedTurn) -> str | None:
        """Return the model's answer to a turn, or None if it only ever calls tools."""
        self._setup = self._setup if turn.setup is None else turn.setup
        if not recorded.keeps_tool_calls:
            self._history = [
                each
                for each in self._history
                if each["role"] != "tool" and "tool_calls" not in each
            ]
        self._history += map(_as_sent, turn.messages)
        for _ in range(len(self._calls) + _SPARE_STEPS):
            said = self._step(recorded)
            if not said.tool_calls:
                return said.text
            for call in said.tool_calls:
                self._setup = turn.setup_after.get(call.name, self._setup)
        return None

    def _step(self, recorded: RecordedRequests) -> ChatMessage:
        """Ask the model once, and add its reply and the results of its calls to the history."""
        setup, started = recorded.setups[self._setup], time.monotonic()
        sent = [*(Message(role="system", content=it) for it in setup.instructions), *self._history]
        reply = self._ask(sent, setup.tools)
        seconds = time.monotonic() - started
        turn = reply.tool_turn or Message(role="assistant", content=reply.answer)
        said = read_message(dict(turn))
        results = tuple(map(self._result, said.tool_calls))
        self._history.append(turn)
        self._history += [
            Message(role="tool", content=result.text, tool_call_id=call.id)
            for call, result in zip(said.tool_calls, results, strict=True)
        ]
        messages = tuple(read_message(dict(each)) for each in sent)
        request = ModelRequest(self._model, messages, setup.tools)
        answered = ModelReply(said, is_cut_off=reply.cut_off)
        self._steps.append(ModelStep(request, answered, "", seconds, reply.cost_usd, results))
        self._replies.append(reply)
        return said

    def _result(self, call: ToolCall) -> HeldResult:
        if (first := matching_call(self._calls, call.name, call.arguments)) is None:
            self._unrecorded.append(call.name)
            return HeldResult(NOT_RECORDED, ResultSource.UNRECORDED, is_error=True)
        found = (
            matching_call(self._calls, call.name, call.arguments, self._made[id(first)]) or first
        )
        self._made[id(first)] += 1
        return HeldResult(as_text(found["result"]), ResultSource.RECORDING, found["is_error"])


def _as_sent(message: ChatMessage) -> Message:
    sent = Message(role=message.role.value, content=message.text)
    if message.tool_calls:
        sent["tool_calls"] = [
            {
                "id": it.id,
                "function": {"name": it.name, "arguments": json.dumps(arguments_of(it.arguments))},
            }
            for it in message.tool_calls
        ]
    if message.role is Role.TOOL:
        sent["tool_call_id"] = message.tool_call_id
    return sent
