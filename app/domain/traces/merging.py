"""Two versions of one span."""

from dataclasses import fields, replace

from app.domain.traces.packing import Packed, pack
from app.integrations.trace_formats import Span, SpanStatus


def merged(known: Packed, arrived: Packed) -> Packed:
    """See Span for the rule. Merging either of them in again changes nothing."""
    loser, winner = known.span, arrived.span
    if _rank(winner) <= _rank(loser):
        loser, winner = winner, loser
    span = replace(winner, version=max(winner.version, loser.version))
    for field in fields(Span):
        value, other = getattr(span, field.name), getattr(loser, field.name)
        if isinstance(value, dict):
            setattr(span, field.name, other | value)
        elif value is None or value is False or value is SpanStatus.UNSET or value == []:
            setattr(span, field.name, other)
    if winner.status is SpanStatus.OK:
        span.error = winner.error
    return pack(span)


def _rank(span: Span) -> tuple[bool, int]:
    return not span.running, span.version
