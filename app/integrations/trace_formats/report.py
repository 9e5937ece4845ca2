"""The report of a trace file's import."""

from dataclasses import dataclass, field

_MOST_REASONS = 30


@dataclass
class RejectionReason:
    """Why records were rejected, and how many."""

    reason: str
    count: int = 0
    # Where the first was, if that is known.
    example: str | None = None


@dataclass
class ImportCounts:
    """How many items were stored, already known, or rejected."""

    stored: int = 0
    known: int = 0
    reasons: list[RejectionReason] = field(default_factory=list)

    @property
    def rejected(self) -> int:
        """The number of rejected items."""
        return sum(reason.count for reason in self.reasons)

    def reject(self, reason: str, count: int = 1, example: str | None = None) -> None:
        """Count rejected items under a reason."""
        if len(self.reasons) >= _MOST_REASONS and all(reason != one.reason for one in self.reasons):
            reason = "other reasons"
        same = next((one for one in self.reasons if one.reason == reason), None)
        if same is None:
            self.reasons.append(same := RejectionReason(reason, 0, example))
        same.count += count


@dataclass
class ImportReport(ImportCounts):
    """The result of an import. Its own counts are of spans and unreadable records."""

    format: str = ""
    traces: int = 0
    scores: ImportCounts = field(default_factory=ImportCounts)
    logs: ImportCounts = field(default_factory=ImportCounts)
    notes: list[str] = field(default_factory=list)
