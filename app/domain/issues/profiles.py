"""What one trace shows of its agents."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from app.domain.issues.runs import Run, tool_name
from app.domain.traces.models import Trace

LONGEST_NAME = 200


@dataclass(frozen=True)
class Profile:
    """Each model and tool comes with the agent that used it, where a span names one."""

    trace: Trace
    lead: str | None
    models: Counter[tuple[str | None, str]]
    tools: set[tuple[str | None, str]]

    @classmethod
    def of(cls, run: Run) -> Self:
        calls = [(run.agent_of(span), span.model) for span in run.model_calls]
        models = Counter((agent, model[:LONGEST_NAME]) for agent, model in calls if model)
        tools = {(run.agent_of(span), tool_name(span)[:LONGEST_NAME]) for span in run.tool_calls}
        return cls(run.trace, run.lead_agent, models, tools)
