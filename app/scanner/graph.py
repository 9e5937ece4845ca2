"""A system as a graph: an entry agent with all that it can hand off to or call."""

from dataclasses import dataclass
from enum import StrEnum


class LinkKind(StrEnum):
    """How one part of a system leads to another."""

    HANDOFF = "handoff"
    # The source calls the target as a tool, and gets its answer.
    TOOL = "tool"
    # The target checks the source's input or output. It is no member, so Go leaves it alone.
    GUARDRAIL = "guardrail"
    # A team or a step runs the target.
    RUNS = "runs"
    # The target comes after the source.
    NEXT = "next"


class NodeKind(StrEnum):
    """What a part of a system is."""

    AGENT = "agent"
    # A crew, a workflow or a pipeline, which has no instructions of its own.
    TEAM = "team"
    # A node of a graph, a task of a crew or a step of a workflow.
    STEP = "step"
    GUARDRAIL = "guardrail"


@dataclass(frozen=True)
class SystemNode:
    """One part of a system."""

    # As in the code, and unique in its system.
    name: str
    kind: NodeKind
    # Which agent it is: its key in a scan, and its id once it is stored. None for a step.
    agent: str | None = None


@dataclass(frozen=True)
class SystemLink:
    """A way from one node to another, by their names."""

    source: str
    target: str
    kind: LinkKind


@dataclass(frozen=True)
class SystemGraph:
    """The nodes of a system, nearest to its entry first, and the links between them."""

    nodes: list[SystemNode]
    links: list[SystemLink]

    @property
    def members(self) -> list[SystemNode]:
        """Its agents and teams, the entry first."""
        return [node for node in self.nodes if node.kind in (NodeKind.AGENT, NodeKind.TEAM)]
