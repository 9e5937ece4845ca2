"""What became of the spans or scores that were offered."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class IngestCounts:
    """Each item is counted once. Add outcomes with `+`."""

    # New, or a version that changed what was known.
    stored: int = 0
    known: int = 0
    # How many were rejected for each reason. A reason reads like "it has no trace id".
    reasons: Counter[str] = field(default_factory=Counter)
    # The traces of those stored or known.
    trace_ids: set[str] = field(default_factory=set)

    @property
    def rejected(self) -> int:
        return self.reasons.total()

    def __add__(self, other: "IngestCounts") -> "IngestCounts":
        return IngestCounts(
            self.stored + other.stored,
            self.known + other.known,
            self.reasons + other.reasons,
            self.trace_ids | other.trace_ids,
        )
