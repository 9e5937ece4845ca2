"""What a slot's text is to the model: an instruction, a description or a task."""

from dataclasses import dataclass
from enum import StrEnum


class SlotKind(StrEnum):
    """The kind of text that a slot holds."""

    INSTRUCTION = "instruction"
    # Also an agent's description of itself, by which other agents hand off to it.
    TOOL_DESCRIPTION = "tool description"
    PARAMETER_DESCRIPTION = "parameter description"
    TASK = "task"


@dataclass(frozen=True)
class SlotRole:
    """What a slot holds, and for whom. A slot without a role is an instruction."""

    kind: SlotKind = SlotKind.INSTRUCTION
    # What a person calls it, such as `Triage Agent` or `cancel_flight.reason`.
    name: str = ""
    # The agent whose text it is. A tool that several agents have names the first of them.
    agent: str | None = None
    # As the model sees them.
    tool: str | None = None
    parameter: str | None = None

    @property
    def is_description(self) -> bool:
        """Whether it describes a tool or one of its parameters."""
        return self.kind in (SlotKind.TOOL_DESCRIPTION, SlotKind.PARAMETER_DESCRIPTION)
