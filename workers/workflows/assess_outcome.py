"""An assessment's result, gathered from its steps."""

from dataclasses import asdict, dataclass, field
from typing import Literal

from app.core.database import Json


@dataclass
class Assessment:
    traces: int = 0
    issue_ids: list[str] = field(default_factory=list)
    new_issue_ids: list[str] = field(default_factory=list)
    new_occurrences: int = 0
    bindings: list[Json] = field(default_factory=list)
    acquisition_ids: list[str] = field(default_factory=list)
    # None unless a brain was asked.
    diagnosis: Json | None = None
    missing: list[Json] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, recorded: Json) -> None:
        self.issue_ids = list(dict.fromkeys([*self.issue_ids, *recorded["issue_ids"]]))
        self.new_issue_ids += recorded["new_issue_ids"]
        self.new_occurrences += recorded["new_occurrences"]

    def lacks(self, what: Literal["code", "provider", "brain"], message: str) -> None:
        self.missing.append({"what": what, "message": message})

    def as_result(self) -> Json:
        return {"outcome": "partial" if self.missing else "complete", **asdict(self)}
