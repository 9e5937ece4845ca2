"""A scripted system with planted weaknesses, and a scripted brain for them. Neither is a model.

A weakness lasts until its cure stands in one text, where the agent's request really carries it.
The brain gives a cure only when it is asked for that very text and is shown a run that it spoilt.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.conversations.messages import ModelRequest, Role, ToolCall
from app.domain.execution.rollouts import BROKEN_MARK
from tests.support.scripted_apis import text_of

SIMULATED = "Simulated by the scripted brain."
_ASKED = re.compile(
    r"likeliest cause of its failures is the ([^\n]*):\n```\n(.*?)\n```\n", re.DOTALL
)
_RUN = re.compile(r"^# Example \d+$(.*?)(?=^# Example|^```)", re.DOTALL | re.MULTILINE)

Call = Callable[[str], ToolCall]


@dataclass(frozen=True)
class Weakness:
    # As a request for a rewrite names the text, such as "description of cancel_flight".
    label: str
    cure: str
    # The steps of a run that it spoilt hold this.
    evidence: str
    # What the model does in place of the right handoff or call.
    mistake: Call
    # The tool whose definition must hold the cure. Without one, the instructions must.
    tool: str | None = None

    def is_cured(self, request: ModelRequest) -> bool:
        if self.tool is None:
            return self.cure in text_of(request, Role.SYSTEM)
        offered = [each for each in request.tools if each.name == self.tool]
        return any(self.cure in each.description + json.dumps(each.parameters) for each in offered)


@dataclass(frozen=True)
class Topic:
    """A kind of request, which the model knows by a pattern."""

    cue: str
    handoff: str
    call: Call
    in_routing: Weakness | None = None
    in_calling: Weakness | None = None

    @property
    def weaknesses(self) -> list[Weakness]:
        return [each for each in (self.in_routing, self.in_calling) if each]


def system_model(topics: Sequence[Topic]) -> Callable[[ModelRequest], str | ToolCall]:
    """Hands off once, calls one tool, and answers."""

    def reply(request: ModelRequest) -> str | ToolCall:
        if BROKEN_MARK in text_of(request, Role.SYSTEM):
            return BROKEN_MARK
        said, offered = text_of(request, Role.USER), {tool.name for tool in request.tools}
        made = [call for message in request.messages for call in message.tool_calls]
        topic = next((each for each in topics if re.search(each.cue, said)), None)
        if topic is None or not offered or len(made) > 1:
            return "Is there anything else?"
        weakness = topic.in_calling if made else topic.in_routing
        call = topic.call(said) if made else ToolCall(topic.handoff, {})
        if weakness and not weakness.is_cured(request):
            call = weakness.mistake(said)
        return call if call.name in offered else "I cannot help with that."

    return reply


class CuringBrain:
    """The script of a brain. `cured_by` holds the request that got each cure."""

    def __init__(self, topics: Sequence[Topic]) -> None:
        self._topics = topics
        self.cured_by: dict[str, str] = {}
        self.asked_for: list[str] = []

    def __call__(self, request: ModelRequest) -> str:
        text = text_of(request, Role.USER)
        if "You simulate a tool" in text + text_of(request, Role.SYSTEM):
            return SIMULATED
        if not (asked := _ASKED.search(text)):
            return "I have nothing to add."
        label, current = asked.groups()
        self.asked_for.append(label)
        runs = _RUN.findall(text, asked.end())
        for topic in self._topics:
            for weakness in topic.weaknesses:
                is_shown = any(re.search(topic.cue, it) and weakness.evidence in it for it in runs)
                if weakness.label == label and is_shown and weakness.cure not in current:
                    self.cured_by[label] = text
                    return f"```\n{current}\n{weakness.cure}\n```"
        return f"```\n{current}\nTake care, point {len(self.asked_for)}.\n```"


def results_of(requests: Sequence[ModelRequest], tools: Sequence[str]) -> set[str]:
    """What the model was told that these tools returned."""
    results = set()
    for request in requests:
        calls = (call for message in request.messages for call in message.tool_calls)
        ids = {call.id for call in calls if call.name in tools}
        results |= {each.text for each in request.messages if each.tool_call_id in ids}
    return results
