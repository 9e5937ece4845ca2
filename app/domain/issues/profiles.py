"""What one trace shows of its agents."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Self

from app.domain.issues.runs import Run, tool_name
from app.domain.traces import Trace

LONGEST_NAME = 200
# Some frameworks make one up for an unnamed agent, anew at each start.
_RANDOM_ID = re.compile(r"(?i)[0-9a-f]{8}-?(?:[0-9a-f]{4}-?){3}[0-9a-f]{12}")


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
        lead = None if _RANDOM_ID.search(run.lead_agent or "") else run.lead_agent
        return cls(run.trace, lead, models, tools)
