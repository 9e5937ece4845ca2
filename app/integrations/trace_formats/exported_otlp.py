"""OTLP as it is found in files: many requests, any size, and Phoenix's own spelling of it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from app.core.errors import InvalidInput
from app.integrations.saved_files.long_list import LongList, in_memory
from app.integrations.trace_formats import otlp
from app.integrations.trace_formats.conversion import Item
from app.integrations.trace_formats.row import BadRow, Row

_AFTER_UNDERSCORE = re.compile("_([a-z])")


def recognises(row: Row) -> bool:
    is_span = row.has("startTimeUnixNano", "spanId") and "spanId" in row.fields
    return "resourceSpans" in row.fields or bool(row.items("batches")) or is_span


def recognises_phoenix(row: Row) -> bool:
    return row.has("resource_spans") or row.has("start_time_unix_nano", "span_id")


def read(row: Row) -> Iterator[Item]:
    if row.has("spanId"):
        yield from _spans({}, {}, [row.fields])
        return
    if not row.has_any("resourceSpans", "batches"):
        raise BadRow("it has no `resourceSpans`")
    # Grafana Tempo says `batches`, and OTLP before 1.0 said `instrumentationLibrarySpans`.
    for of_resource in map(Row, row.items("resourceSpans", "batches")):
        for of_scope in map(Row, of_resource.items("scopeSpans", "instrumentationLibrarySpans")):
            resource, scope = of_resource.mapping("resource"), of_scope.mapping("scope")
            yield from _spans(resource, scope, of_scope.items("spans"))


def items_of(batch: otlp.Batch) -> Iterator[Item]:
    yield from batch.spans
    yield from map(BadRow, batch.rejected.elements())


def _spans(resource: dict[str, Any], scope: dict[str, Any], spans: Iterable[Any]) -> Iterator[Item]:
    resource = _camel(in_memory(resource))
    for span in spans:
        of_scope = {"scope": scope, "spans": [_conformant(span)]}
        request = {"resourceSpans": [{"resource": resource, "scopeSpans": [of_scope]}]}
        try:
            yield from items_of(otlp.read_json(request))
        except InvalidInput:
            yield BadRow("its resource is not OTLP")


def _conformant(span: Any) -> Any:
    if not isinstance(span, dict):
        return span
    if any(isinstance(value, LongList) for value in span.values()):
        span = {key: _listed(value) for key, value in span.items()}
    return _camel(span) if "span_id" in span else span


def _listed(value: Any) -> Any:
    return [in_memory(item) for item in value] if isinstance(value, LongList) else value


def _camel(value: Any) -> Any:
    """An attribute's name is a value in OTLP, so it stays as it is."""
    if isinstance(value, dict):
        return {
            _AFTER_UNDERSCORE.sub(lambda found: found[1].upper(), key): _camel(item)
            for key, item in value.items()
            if item is not None
        }
    return [_camel(item) for item in value] if isinstance(value, list) else value
