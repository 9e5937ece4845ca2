"""Holds back write tools: the gateway answers their calls itself, and asks the model again.

The program gets only a reply without such calls, so it cannot run them.
"""

import json
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from app.config import CONFIG_FILE
from app.conversations import (
    ANY_TOOL,
    ENCODERS,
    AnsweredCall,
    FailureKind,
    JsonObject,
    ModelRequest,
    ReplyBody,
    ToolCall,
    decode_error,
    decode_request,
)
from app.core.errors import Conflict, RatchetError, Unavailable
from app.domain.execution.gateway.exchange import GatewayExchange, refusal
from app.domain.execution.gateway.held_results import HeldResults, failed_call
from app.domain.execution.gateway.held_tools import (
    HeldTools,
    is_offered,
    offers_tools,
)
from app.domain.execution.gateway.hidden_turns import Continuation, HiddenRound, HiddenTurns
from app.domain.execution.gateway.recording import Recording, RequestFailure
from app.domain.execution.gateway.upstream import Outgoing
from app.domain.execution.rollouts import HeldResult
from app.domain.tasks import BudgetSpent, LeaseLost, NeedsInput, Question, TaskRun
from app.integrations.runners import Response

# The program's own limit on a tool loop cannot count these.
MOST_HIDDEN_ROUNDS = 20
_CHOICES = {"yes": "Go on, and let it really run", "no": "End this task"}


@dataclass(frozen=True)
class HeldRun:
    """What holding back tools needs and keeps during one run of a program."""

    task: TaskRun
    tools: HeldTools
    results: HeldResults
    hidden: HiddenTurns
    recording: Recording


def held_reply(
    outgoing: Outgoing, run: HeldRun, exchange: Callable[[Outgoing], GatewayExchange]
) -> Response:
    """Return the reply to a program's request, without any call of a held tool."""
    try:
        if outgoing.is_to_model and run.tools.holds_any:
            _require_visible_calls(outgoing, run)
            if outgoing.api in ENCODERS:
                request = decode_request(outgoing.api, outgoing.body)
                if run.tools.concerns(request, outgoing.body) or not run.hidden.is_empty:
                    return _HeldRequest(outgoing, request, run, exchange).reply()
        return exchange(outgoing).reply()
    except Unavailable as error:
        reason = f"called a held tool, for which Ratchet's model gave no result: {error}"
        run.recording.fail(RequestFailure(FailureKind.OUTAGE, reason, time.monotonic()))
    except (BudgetSpent, NeedsInput, LeaseLost, RatchetError) as stop:
        run.recording.stop = stop
    return refusal(403, "Ratchet stopped this request, so that no write tool runs.")


def _require_visible_calls(outgoing: Outgoing, run: HeldRun) -> None:
    """Ask before a request whose tool calls would not pass the gateway in a form that it reads."""
    body = outgoing.body
    for label in run.tools.hosted_servers(body):
        _require_consent(run, label, f"The provider itself calls the MCP server {label}")
    is_deferred = body.get("background") is True and body.get("stream") is not True
    is_unread = outgoing.api is None or is_deferred
    if (is_unread and offers_tools(body)) or "content-encoding" in outgoing.headers:
        parts = urlsplit(outgoing.url)
        fact = f"Ratchet cannot read the tool calls in replies from {parts.hostname}{parts.path}"
        _require_consent(run, f"at {parts.hostname}", fact, can_be_listed=False)


def _require_consent(run: HeldRun, name: str, fact: str, can_be_listed: bool = True) -> None:
    listed = f" With {name} under `live_tools` in {CONFIG_FILE}, Ratchet does not ask."
    text = f"{fact}, so Ratchet cannot hold that back. Go on?{listed if can_be_listed else ''}"
    if run.task.ask(Question(f"unheld {name}", text, _CHOICES)) == "no":
        raise Conflict(f"{fact}. The task was ended, so that no write tool runs.")


class _HeldRequest:
    """One request of a program, and the hidden requests that follow from it."""

    def __init__(
        self,
        outgoing: Outgoing,
        request: ModelRequest,
        run: HeldRun,
        exchange: Callable[[Outgoing], GatewayExchange],
    ) -> None:
        assert outgoing.api
        self._out, self._request, self._run, self._exchange = outgoing, request, run, exchange
        self._api, self._encoder = outgoing.api, ENCODERS[outgoing.api]
        self._forced = self._encoder.forced_tool(outgoing.body)

    def reply(self) -> Response:
        hidden, body = self._run.hidden, self._out.body
        progress = hidden.begin(self._api, body) if self._out.may_amend else Continuation(body)
        while len(progress.rounds) < MOST_HIDDEN_ROUNDS:
            if response := self._ask(progress):
                return response
        self._run.recording.end_loop(f"called held tools {MOST_HIDDEN_ROUNDS} times in a row")
        return refusal(400, "Ratchet ended an endless loop of tool calls.")

    def _ask(self, progress: Continuation) -> Response | None:
        """Send the next request. Return the program's reply, or None after a hidden round."""
        run, encoder = self._run, self._encoder
        exchange = self._exchange(self._outgoing(progress))
        response = exchange.reply(is_whole=True)
        assert isinstance(response.body, bytes)
        reply = ReplyBody(response.body)
        if exchange.has_failed:
            run.hidden.interrupt(self._out.body, progress)
            return self._after_failure(exchange, response, reply)
        turn = encoder.turn(reply.events)
        if not self._can_hold(reply, turn):
            return response
        if self._names_a_held_tool(reply.unread):
            reason = "sent a reply that is not JSON"
            run.recording.fail(RequestFailure(FailureKind.OUTAGE, reason, time.monotonic()))
            return refusal(502, f"The model {reason}.")
        answered = self._answered(exchange.number, turn)
        if answered and len(answered) == len(encoder.calls(turn)):
            results = encoder.result_items([encoder.result_entry(each) for each in answered])
            progress.rounds.append(HiddenRound([*turn, *results], answered))
            progress.replies.append(reply.events)
            following = encoder.continued(progress.body, reply.events, turn, results)
            progress.body = self._released(following)
            return None
        encoder.remove_calls(reply.events, self._is_held)
        if progress.rounds or answered:
            shown = encoder.turn(reply.events)
            run.hidden.remember(self._api, self._out.body, progress.rounds, answered, shown)
        for events in progress.replies:
            encoder.add_usage(reply.events, events)
        return replace(response, body=reply.encoded())

    def _outgoing(self, progress: Continuation) -> Outgoing:
        out = self._out
        if progress.body is out.body:
            return out
        # Under the program's key, a provider would answer each hidden request with the first reply.
        headers = {name: it for name, it in out.headers.items() if "idempotency" not in name}
        raw = json.dumps(progress.body, separators=(",", ":")).encode()
        return replace(out, body=progress.body, raw=raw, headers=headers)

    def _is_held(self, name: str) -> bool:
        return self._run.tools.is_held(name, self._request, self._forced)

    def _can_hold(self, reply: ReplyBody, turn: list[JsonObject]) -> bool:
        """Return False for a reply that must go unchanged. Raises unless a person allows that."""
        run, encoder = self._run, self._encoder
        text = "".join(each.text for item in turn for each in encoder.read(item))
        for name in run.tools.called_in_text(self._request, text):
            _require_consent(run, name, f"The agent's model calls {name} in plain text")
        for name in (
            unanswerable := list(filter(self._is_held, encoder.unanswerable(reply.events)))
        ):
            fact = f"The agent's model calls {name} in a form that Ratchet cannot answer"
            _require_consent(run, name, fact)
        held = [call.name for call, _ in encoder.calls(turn) if self._is_held(call.name)]
        if self._out.may_amend and not unanswerable:
            return True
        for name in held:
            why = "beside such a call" if unanswerable else "in reply to a request that is signed"
            _require_consent(run, name, f"The agent's model calls {name} {why}")
        return False

    def _names_a_held_tool(self, unread: bytes) -> bool:
        names = (tool.name for tool in self._request.tools)
        return any(name.encode() in unread and self._is_held(name) for name in names)

    def _answered(self, step: int, turn: list[JsonObject]) -> list[AnsweredCall]:
        """Give each held call of a turn its result, and record that with the step."""
        encoder = self._encoder
        answered, results = [], []
        for position, (call, entry) in enumerate(encoder.calls(turn)):
            if self._is_held(call.name):
                result = self._result(call, encoder.takes_text(entry))
                results.append((call, result))
                answered.append(AnsweredCall(call, result.text, result.is_error, position, entry))
                encoder.mend_arguments(call, entry)
        self._run.recording.note_held(step, results)
        return deepcopy(answered)

    def _result(self, call: ToolCall, takes_text: bool) -> HeldResult:
        if not is_offered(call.name, self._out.body):
            return failed_call(f"there is no tool named {call.name}.")
        if not isinstance(call.arguments, dict) and not takes_text:
            return failed_call("the arguments are not a JSON object.")
        started = time.monotonic()
        try:
            return self._run.results.of(call)
        finally:
            self._run.recording.waited(time.monotonic() - started)

    def _released(self, body: JsonObject) -> JsonObject:
        """Lift a forced choice of tool once it is met, unless the answer is a tool call too."""
        answers_by_tool = any(self._run.tools.is_output(tool.name) for tool in self._request.tools)
        stays = self._forced is None or (self._forced == ANY_TOOL and answers_by_tool)
        return body if stays else self._encoder.unforced(body)

    def _after_failure(
        self, exchange: GatewayExchange, response: Response, reply: ReplyBody
    ) -> Response:
        """Pass an error on, without any call that came with it."""
        calls = (call for call, _ in self._encoder.calls(self._encoder.turn(reply.events)))
        unfinished = failed_call("the reply with this call failed.")
        held = [(call, unfinished) for call in calls if self._is_held(call.name)]
        self._run.recording.note_held(exchange.number, held)
        assert isinstance(response.body, bytes)
        # Groq's error holds the model's faulty call, which some frameworks then run.
        if b"failed_generation" in response.body or (
            response.status < 300 and self._names_a_held_tool(reply.unread)
        ):
            status = response.status if response.status >= 400 else 502
            return refusal(status, decode_error(response.body).message[:300])
        self._encoder.remove_calls(reply.events, self._is_held)
        return replace(response, body=reply.encoded())
