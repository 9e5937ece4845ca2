"""What became of a trace file."""

from dataclasses import dataclass, field

_MOST_REASONS = 30


@dataclass
class Reason:
    reason: str
    count: int = 0
    # Where the first was, if that is known.
    example: str | None = None


@dataclass
class Counts:
    stored: int = 0
    known: int = 0
    reasons: list[Reason] = field(default_factory=list)

    @property
    def rejected(self) -> int:
        return sum(reason.count for reason in self.reasons)

    def reject(self, reason: str, count: int = 1, example: str | None = None) -> None:
        if len(self.reasons) >= _MOST_REASONS and all(reason != one.reason for one in self.reasons):
            reason = "other reasons"
        same = next((one for one in self.reasons if one.reason == reason), None)
        if same is None:
            self.reasons.append(same := Reason(reason, 0, example))
        same.count += count


@dataclass
class Report(Counts):
    """Its own counts are of spans, and of records that could not be read."""

    format: str = ""
    traces: int = 0
    scores: Counts = field(default_factory=Counts)
    notes: list[str] = field(default_factory=list)
