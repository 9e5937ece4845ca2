"""Runs a provider's reader over rows, so that a bad one costs only itself."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from app.core.nesting import DEEPEST
from app.integrations.trace_formats.row import BadRow, Row
from app.integrations.trace_formats.span import Score, Span

Item = Span | Score | BadRow
Reader = Callable[[Row], Iterable[Item]]


@dataclass
class Converted:
    spans: list[Span] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    # How many rows were rejected for each reason.
    reasons: Counter[str] = field(default_factory=Counter)


def convert(rows: Iterable[Any], read: Reader) -> Converted:
    """For instance `convert(reply["data"], langfuse.read)`."""
    converted = Converted()
    for item in each(rows, read, Row({})):
        if isinstance(item, Span):
            converted.spans.append(item)
        elif isinstance(item, Score):
            converted.scores.append(item)
        else:
            converted.reasons[item.reason] += 1
    return converted


def each(rows: Iterable[Any], read: Reader, within: Row) -> Iterator[Item]:
    for fields in rows:
        try:
            yield from read(Row(fields, within.spelling, within.is_cells))
        except BadRow as rejection:
            yield rejection
        except RecursionError:
            yield BadRow(f"it holds a value that is nested over {DEEPEST} deep")


def required(row: Row, *names: str) -> str:
    if text := row.text(*names):
        return text
    raise BadRow(f"it has no `{names[0]}`")


def present(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "", [], {})}
