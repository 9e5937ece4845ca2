"""Makes cases of what an agent was asked in production. Its answers there are no labels."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from app.conversations import Role, read_message
from app.core.text import MASK, counted, storable
from app.core.typed_json import from_json, to_json
from app.domain.datasets.models import EVALUATORS, Case, CasePart, CaseSource, NewCase, Split
from app.domain.datasets.recorded_requests import (
    RecordedRequests,
    continues,
    recorded_requests,
    tools_by_calls,
    with_tools,
)
from app.domain.datasets.splits import fingerprint
from app.domain.traces import Trace, TraceConversation, TracedStep, read_conversation
from app.integrations.case_files import RecordedCall
from app.integrations.trace_formats import Span

Mask = Callable[[str], str]
# Guardrails and routers stand between one turn's last step and the next turn's first.
_STEPS_AT_AN_EDGE = 4


@dataclass(frozen=True)
class TraceCase:
    """A case, with the traces that it was made from."""

    case: NewCase
    traces: list[Trace]

    def holds_any(self, trace_ids: Collection[str]) -> bool:
        """Return whether one of its traces is among these."""
        return any(trace.trace_id in trace_ids for trace in self.traces)


@dataclass(frozen=True)
class _Run:
    trace: Trace
    said: TraceConversation

    @property
    def steps(self) -> list[TracedStep]:
        return [step for step in self.said.steps if not step.is_inner]

    def follows(self, earlier: "_Run") -> bool:
        """Return whether its model was given the earlier run as history."""
        last, first = earlier.steps[-_STEPS_AT_AN_EDGE:], self.steps[:_STEPS_AT_AN_EDGE]
        # A later step's history is this run's own, which may only resemble the earlier run.
        opening = [
            it for at, it in enumerate(first) if not any(continues(own, it) for own in first[:at])
        ]
        return any(continues(one, other) for one in last for other in opening)

    @property
    def turns(self) -> list[Any]:
        """What the user said in this very trace. Examples in a prompt look like earlier turns."""
        requests = recorded_requests(self.steps, self.said.user_turns)
        if requests and len(requests.turns) > 1:
            return self.said.user_turns[-len(requests.turns) :]
        return _user_turns(self.said.input)[-1:]


def cases_of_session(
    traces: Sequence[tuple[Trace, list[Span]]], mask: Mask, part: CasePart | None = None
) -> list[TraceCase]:
    """Return the cases of one session's traces. Those that continue each other make one."""
    conversations: list[list[_Run]] = []
    for trace, spans in traces:
        run = _Run(trace, read_conversation(spans))
        if not run.said.input or run.said.is_truncated:
            continue
        if conversations and run.follows(conversations[-1][-1]):
            conversations[-1].append(run)
        else:
            conversations.append([run])
    return [TraceCase(_case(runs, mask, part), [it.trace for it in runs]) for runs in conversations]


def with_offered_tools(cases: Sequence[NewCase]) -> tuple[list[NewCase], list[str]]:
    """Give tools to the recordings that have calls but no definitions. Return a note on that too.

    Every case gets the same ones, or they would tell the model which of them to call.
    """
    recordings = [case.recorded_requests for case in cases if case.recorded_requests]
    calls = [(it["name"], it["arguments"]) for case in cases for it in case.recorded_calls or ()]
    if not (calls and recordings) or any(it.tools for each in recordings for it in each.setups):
        return list(cases), []
    tools = tools_by_calls(calls)
    note = (
        "The traces hold no definitions of tools. A replay offers the model the "
        f"{counted(len(tools), 'tool')} that they call, with only the names of their arguments."
    )
    return [
        replace(
            it, recorded_requests=it.recorded_requests and with_tools(it.recorded_requests, tools)
        )
        for it in cases
    ], [note]


def is_in_holdout(
    session: Session, agent_id: UUID, trace: Trace, spans: list[Span], mask: Mask
) -> bool:
    """Return whether a trace, its input or its session is in one of the agent's holdouts."""
    marks = [fingerprint(each.case.input) for each in cases_of_session([(trace, spans)], mask)]
    of_session = (Case.group == trace.session_id) & (Case.source == CaseSource.TRACE)
    twins = select(Case).where(
        Case.dataset_id.in_(select(EVALUATORS.c.dataset_id).filter_by(agent_id=agent_id)),
        Case.split == Split.HOLDOUT,
        or_(Case.fingerprint.in_(marks), *([of_session] if trace.session_id else [])),
    )
    return bool(session.scalar(select(twins.exists())))


def _case(runs: Sequence[_Run], mask: Mask, part: CasePart | None) -> NewCase:
    first, last = runs[0], runs[-1]
    turns = [turn for run in runs for turn in run.turns]
    if is_conversation := len(turns) > 1:
        turns = [*_user_turns(first.said.input)[: -len(first.turns)], *turns]
    said = [text for run in runs for text in run.said.user_turns]
    requests = recorded_requests([step for run in runs for step in run.steps], said)
    calls = [
        RecordedCall(
            name=call.name,
            arguments=_masked(call.arguments, mask),
            result=_masked(call.result, mask),
            is_error=call.is_error,
        )
        for run in runs
        for call in run.said.calls
        if call.result is not None and (run is first or not call.is_earlier)
    ]
    has_answered = not last.trace.failed
    return NewCase(
        _masked(turns if is_conversation else first.said.input, mask),
        None,
        CaseSource.TRACE,
        f"trace {last.trace.trace_id}",
        # The conversations of one session are not independent.
        group=last.trace.session_id,
        trace_id=last.trace.trace_id,
        production_answer=_masked(last.said.answer, mask) if has_answered else None,
        turns=_masked(turns, mask) if is_conversation else None,
        recorded_calls=calls or None,
        recorded_requests=requests
        and from_json(_masked(to_json(requests, RecordedRequests), mask), RecordedRequests),
        part=part,
    )


def _user_turns(given: Any) -> list[Any]:
    """Return the user's messages of an input that is a chat, or else the input as the only one."""
    is_chat = isinstance(given, list) and all(isinstance(it, dict) and "role" in it for it in given)
    messages = map(read_message, given) if is_chat else ()
    return [message.text for message in messages if message.role is Role.USER] or [given]


def _masked(value: Any, mask: Mask, key: str = "") -> Any:
    """Return a JSON value without secrets. A key such as `password` makes its value one."""
    if isinstance(value, dict) and key != "setup_after":
        return {storable(mask(name)): _masked(each, mask, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_masked(each, mask) for each in value]
    if key and value and not isinstance(value, bool) and mask(f"{key}=1").endswith(MASK):
        return MASK
    return storable(mask(value)) if isinstance(value, str) else value
