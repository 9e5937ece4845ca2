"""Reads a trace file of any format and size, for an upload or the command line."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self
from zoneinfo import ZoneInfo

from app.core.errors import InvalidInput
from app.core.text import counted, encoding_note, shorten, storable
from app.integrations.file_parsing import (
    WORKBOOK_STARTS,
    CsvTable,
    DamagedRecord,
    DateOrder,
    DecimalMark,
    DiskCounter,
    InputFile,
    LongList,
    Notation,
    ParsedRecord,
    TextFile,
    as_text_file,
    read_json_values,
    starts_as_json,
    unpacked,
)
from app.integrations.trace_formats import (
    batches,
    braintrust,
    conversation_rows,
    langfuse,
    langsmith,
    otlp_files,
    phoenix,
    plain,
)
from app.integrations.trace_formats.batches import ImportBatch, in_batches
from app.integrations.trace_formats.otlp_files import is_protobuf, read_protobuf_file
from app.integrations.trace_formats.plain import columns_of
from app.integrations.trace_formats.report import ImportReport
from app.integrations.trace_formats.row import BadRow, Item, RowReader, TraceRow, read_rows
from app.integrations.trace_formats.span import Score, Span, SpanLog

_RECORDS_TO_RECOGNISE = 20
_OTHER_FILES = {
    WORKBOOK_STARTS: "a workbook or an archive. Unpack it, or save it as CSV or JSONL",
    (b"PAR1",): "a Parquet file. Save it as JSONL",
    (b"\x28\xb5\x2f\xfd", b"BZh91AY", b"\xfd7zXZ"): "packed, but not with gzip. Unpack it",
}
_HEAD = 2**16
_OBJECT_IN_LINE = re.compile(r'^\{\s*"', re.MULTILINE)
# Under which an API's reply, or a script, puts its list of rows.
_WRAPPERS = ("data", "items", "runs", "traces", "spans", "events", "rows", "records", "results")


@dataclass(frozen=True)
class _Format:
    name: str
    # Goes by a record's keys, so that it also knows a table's header.
    recognises: Callable[[TraceRow], bool]
    # Called once for each file.
    new_reader: Callable[[], RowReader]


# Plain comes last, since any provider's row would pass for a plain run.
FORMATS = (
    _Format("ratchet", batches.recognises, lambda: batches.read),
    _Format("otlp_json", otlp_files.recognises, lambda: otlp_files.read),
    _Format("phoenix_otlp", otlp_files.recognises_phoenix, lambda: otlp_files.read),
    _Format("braintrust", braintrust.recognises, lambda: braintrust.read_braintrust),
    _Format("phoenix", phoenix.recognises, lambda: phoenix.read_phoenix),
    _Format("langfuse", langfuse.recognises, lambda: langfuse.read_langfuse),
    _Format("langsmith", langsmith.recognises, lambda: langsmith.read_langsmith),
    _Format("conversations", conversation_rows.recognises, conversation_rows.ConversationRows),
    PLAIN := _Format("plain", plain.recognises, plain.PlainRuns),
)


def _format_of(row: TraceRow) -> _Format | None:
    return next((known for known in FORMATS if known.recognises(row)), None)


def _is_header(names: Sequence[str]) -> bool:
    return _format_of(TraceRow(dict.fromkeys(names))) is not None


@dataclass(frozen=True)
class ImportHints:
    """The user's answers to what a file may leave ambiguous, as the import's schema has them."""

    date_order: str | None = None
    decimal_mark: str | None = None
    latency_unit: str | None = None
    time_zone: str | None = None


def read_trace_file(
    file: InputFile, hints: ImportHints, report: ImportReport, largest: int | None = None
) -> Iterator[ImportBatch]:
    """Yield a file's spans and scores in batches, and fill in the report on the way.

    Raises InvalidInput if it finds nothing to store.
    """
    is_empty = True
    with unpacked(file, largest) as content:
        for batch in in_batches(_accepted(_items(content, hints, report), report)):
            is_empty = False
            yield batch
    if content.is_cut_short:
        report.reject("the gzip file is cut short, and what followed is missing")
    if is_empty:
        causes = "".join(
            f" {counted(one.count, 'record')} rejected: {one.reason}"
            + (f" ({one.example})." if one.example else ".")
            for one in report.reasons[:3]
        )
        causes = causes or " It has no rows."
        raise InvalidInput(f"{file.name} holds no traces that can be imported.{causes}")


def _accepted(
    items: Iterator[tuple[str, Item]], report: ImportReport
) -> Iterator[Span | Score | SpanLog]:
    traces, last = DiskCounter(), None
    for place, item in items:
        if isinstance(item, BadRow):
            example = place if item.value is None else f"{place}: {item.value}"
            report.reject(storable(item.reason), example=storable(example))
            continue
        if item.trace_id != last:
            last = item.trace_id
            report.traces += traces.add(last) == 1
        yield item


def _items(file: InputFile, hints: ImportHints, report: ImportReport) -> Iterator[tuple[str, Item]]:
    """Yield each span, score or rejected row with its place in the file."""
    head = file.head(2**12)
    for starts, what in _OTHER_FILES.items():
        if head.startswith(starts):
            raise InvalidInput(f"{file.name} is {what}.")
    if is_protobuf(head):
        report.format = "otlp_protobuf"
        yield from read_protobuf_file(file)
        return
    text = as_text_file(file)
    records = _FileRecords.of(text)
    notation = _notation(records, hints)
    if note := encoding_note("The file", text.encoding):
        notation.note(note)
    if text.has_stray_bytes:
        notation.note(f"Some bytes are not {text.encoding}, and were replaced with \ufffd.")
    known = _recognised(records)
    report.format, read = known.name, known.new_reader()
    within = TraceRow({}, notation, is_cells=records.separator is not None)
    for record in records:
        if isinstance(record, DamagedRecord):
            yield f"line {record.line}", BadRow(f"it {record.problem}")
        else:
            for item in read_rows([record.value], read, within):
                yield _place(record), item
    report.notes = storable(notation.notes)


@dataclass(frozen=True)
class _FileRecords:
    """The JSON objects or table rows of a text file. Each iteration reads the file anew."""

    text: TextFile
    # None for JSON.
    separator: str | None

    @classmethod
    def of(cls, text: TextFile) -> Self:
        with text.open() as stream:
            head = stream.read(_HEAD)
        if len(head) < _HEAD and not head.strip():
            raise InvalidInput(f"{text.file.name} is empty.")
        if starts_as_json(head):
            return cls(text, None)
        with text.open(newline="") as stream:
            table = CsvTable(stream, _is_header)
        # The first line may be a title, or the tail of a record that was cut.
        if _OBJECT_IN_LINE.search(head) and not _is_header(table.header):
            return cls(text, None)
        if not _is_header(table.header):
            raise _unknown_format(text.file.name, table.header)
        names = Counter(name.strip().casefold() for name in table.header if name.strip())
        if twice := [name for name in names if names[name] > 1]:
            raise InvalidInput(f"{text.file.name} has two columns named `{twice[0]}`. Rename one.")
        return cls(text, table.separator)

    def __iter__(self) -> Iterator[ParsedRecord | DamagedRecord]:
        return self._json() if self.separator is None else self._table()

    def objects(self) -> Iterator[dict[str, Any]]:
        for record in self:
            if isinstance(record, ParsedRecord) and isinstance(record.value, dict):
                yield record.value

    def _table(self) -> Iterator[ParsedRecord | DamagedRecord]:
        with self.text.open(newline="") as stream:
            table = CsvTable(stream, _is_header)
            names = [name.strip() for name in table.header]
            for record in table:
                if isinstance(record, ParsedRecord):
                    cells = record.value + [""] * (len(names) - len(record.value))
                    record = ParsedRecord(record.line, dict(zip(names, cells, strict=False)))
                yield record

    def _json(self) -> Iterator[ParsedRecord | DamagedRecord]:
        with self.text.open() as stream:
            for record in read_json_values(stream):
                if (
                    isinstance(record, ParsedRecord)
                    and (rows := _wrapped(record.value)) is not None
                ):
                    for position, row in enumerate(rows, 1):
                        yield ParsedRecord(record.line, row, position)
                else:
                    yield record


def _notation(records: _FileRecords, hints: ImportHints) -> Notation:
    return Notation(
        rows=records.objects,
        point_is_usual=records.separator != ";",
        decimal_mark=DecimalMark(hints.decimal_mark) if hints.decimal_mark else None,
        date_order=DateOrder(hints.date_order) if hints.date_order else None,
        time_zone=ZoneInfo(hints.time_zone) if hints.time_zone else None,
        latency_unit=hints.latency_unit,
    )


def _recognised(records: _FileRecords) -> _Format:
    keys: list[str] = []
    found = set()
    for fields in islice(records.objects(), _RECORDS_TO_RECOGNISE):
        keys = keys or list(fields)
        found.add(known := _format_of(TraceRow(fields)))
        if known not in (None, PLAIN):
            break
    if keys and found == {None}:
        raise _unknown_format(records.text.file.name, storable(keys))
    # Without a single object, any reader will list what is damaged.
    return next((known for known in FORMATS if known in found), PLAIN)


def _place(record: ParsedRecord) -> str:
    return f"line {record.line}" + (f", item {record.position}" if record.position else "")


def _unknown_format(name: str, keys: list[str]) -> InvalidInput:
    found = shorten(", ".join(key.strip() for key in keys if key.strip()), 200)
    return InvalidInput(
        f"{name} is not OTLP, nor an export of Langfuse, LangSmith, Phoenix or Braintrust, nor one "
        "row a run with columns such as timestamp, input, output, latency_ms and status, nor one "
        "row a conversation with `messages`." + (f" It has: {found}." if found else "")
    )


def _wrapped(value: Any) -> list[Any] | LongList | None:
    if not isinstance(value, dict):
        return None
    lists = [value[key] for key in _WRAPPERS if isinstance(value.get(key), list | LongList)]
    if not lists:
        return None
    # A run may have `events` or `results` of its own.
    known = _format_of(TraceRow(value))
    if known is PLAIN and not columns_of(tuple(value)).named.keys() & {
        "trace_id",
        "input",
        "latency",
    }:
        known = None
    return None if known else next(filter(None, lists), [])
