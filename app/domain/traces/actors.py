"""Who acts in each span of a trace, and which tool spans are handoffs. It reads no content."""

import re
from collections.abc import Sequence
from functools import cached_property

from app.conversations import handoff_target, is_handoff
from app.domain.traces.tree import Tree
from app.integrations.trace_formats import Span, SpanKind, tool_arguments

_HANDOFF_NAME = re.compile(r"(?i)handoff to (.+)|.+ (?:→|->) (.+?)(?:\.handoff)?")


def tool_name(span: Span) -> str:
    """Return the name of the tool that a span called."""
    return span.tool or span.name or "without a name"


def may_hand_off(span: Span) -> bool:
    """Return whether a tool's name could be that of a handoff. It is a quick first test."""
    return "_to_" in (span.tool or "")


def agent_names(spans: Sequence[Span]) -> list[str]:
    """Return the names to which a run may hand off: its agents, and the nodes of its graph."""
    agents = [span.agent for span in spans if span.agent]
    nodes = [span.name for span in spans if span.name and span.kind is SpanKind.CHAIN]
    return list(dict.fromkeys([*agents, *nodes]))


class Actors:
    """The agent's own spans of a trace by start, each with the agent that it belongs to."""

    def __init__(self, tree: Tree, ordered: Sequence[Span]) -> None:
        self._parents: dict[str, Span | None] = {}
        self._agents: dict[str, str | None] = {}
        self._tools: dict[str, Span | None] = {}
        for span, position in zip(tree.spans, tree.parents, strict=True):
            self._parents[span.span_id] = parent = tree.spans[position] if position >= 0 else None
            self._agents[span.span_id] = span.agent or (self.agent_of(parent) if parent else None)
            is_tool = parent and parent.kind is SpanKind.TOOL
            self._tools[span.span_id] = parent if is_tool else parent and self.tool_above(parent)
        self.spans = [span for span in ordered if span.span_id in self._agents]
        self._put_tools_to_callers()

    def agent_of(self, span: Span) -> str | None:
        """Return the agent that acts in a span. For a tool, that is the one which called it."""
        return self._agents.get(span.span_id)

    def parent_of(self, span: Span) -> Span | None:
        """Return the span that a span lies directly within."""
        return self._parents.get(span.span_id)

    def tool_above(self, span: Span) -> Span | None:
        """Return the nearest tool call that a span lies within."""
        return self._tools.get(span.span_id)

    @cached_property
    def names(self) -> list[str]:
        """The names to which the run may hand off."""
        return agent_names(self.spans)

    @cached_property
    def calls(self) -> list[Span]:
        """The tool calls and handoffs. One that two instrumentations recorded counts once."""
        return [
            span
            for span in self.spans
            if span.kind in (SpanKind.TOOL, SpanKind.HANDOFF)
            and not ((above := self.tool_above(span)) and tool_name(above) == tool_name(span))
        ]

    def is_handoff(self, span: Span) -> bool:
        """Return whether a span hands the run to another agent."""
        return span.kind is SpanKind.HANDOFF or is_handoff(tool_name(span), self.names)

    def handed_to(self, span: Span) -> str | None:
        """Return the agent to which a handoff leads, if the trace names it."""
        if span.kind is not SpanKind.HANDOFF:
            return handoff_target(tool_name(span), self.names, tool_arguments(span))
        named = _HANDOFF_NAME.fullmatch((span.name or "")[:500])
        given = span.attributes.get("gen_ai.handoff.to_agent")
        return str(given) if given else named and (named[1] or named[2])

    def _put_tools_to_callers(self) -> None:
        """Give a tool that lies outside every agent with a model to the last such agent."""
        callers = {self.agent_of(span) for span in self.spans if span.kind is SpanKind.MODEL}
        latest: dict[str | None, str | None] = {}
        for span in self.spans:
            scope = above.span_id if (above := self.tool_above(span)) else None
            if span.kind is SpanKind.MODEL:
                latest[scope] = self.agent_of(span)
            elif span.kind is SpanKind.TOOL and not span.agent:
                own = self.agent_of(span)
                is_caller = own is not None and own in callers
                self._agents[span.span_id] = own if is_caller else latest.get(scope) or own
