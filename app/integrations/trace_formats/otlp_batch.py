"""What the two encodings of OTLP share."""

import math
from collections import Counter
from dataclasses import dataclass, field, fields

from app.integrations.saved_files.long_list import in_memory
from app.integrations.trace_formats.otlp_size import Records
from app.integrations.trace_formats.span import Span, Status

STATUSES = {1: Status.OK, 2: Status.ERROR}
TRACE_ID_BYTES = 16
SPAN_ID_BYTES = 8
SCOPE_NAME = "otel.scope.name"
LINKS = "otel.links"
_OWN_FIELDS = [it.name for it in fields(Span) if it.name not in ("resource", "status", "kind")]


class BadSpan(Exception):
    """Its text is the reason."""


@dataclass
class Batch:
    spans: list[Span] = field(default_factory=list)
    # How many spans could not be read, by reason.
    rejected: Counter[str] = field(default_factory=Counter)
    records: Records = field(default_factory=Records, compare=False)

    def cut_long_texts(self) -> None:
        """To somewhat more than is stored, so that storing still cuts and flags them."""
        shared = {id(span.resource): span.resource for span in self.spans}
        resources = {key: in_memory(resource) for key, resource in shared.items()}
        for span in self.spans:
            span.resource = resources[id(span.resource)]
            for name in _OWN_FIELDS:
                if value := getattr(span, name):
                    setattr(span, name, in_memory(value))


def required_id(raw: bytes, size: int, what: str) -> str:
    if len(raw) == size and any(raw):
        return raw.hex()
    if any(raw):
        raise BadSpan(f"its {what} is not {size} bytes long")
    raise BadSpan(f"it has no {what}")


def parent_id(raw: bytes) -> str | None:
    return required_id(raw, SPAN_ID_BYTES, "parent id") if any(raw) else None


def double(number: float) -> float | str:
    """JSON has no NaN or infinity, so they are kept as text."""
    return number if math.isfinite(number) else str(number)
