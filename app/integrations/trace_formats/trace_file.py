"""Reads a trace file of any format and size. An upload and the command line both come here."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from zoneinfo import ZoneInfo

from app.core.errors import InvalidInput
from app.core.text import counted, encoding_note, storable
from app.integrations.saved_files.disk_counter import DiskCounter
from app.integrations.saved_files.numbers import DecimalMark
from app.integrations.saved_files.opening import WORKBOOK_STARTS, SavedFile, as_text_file, unpacked
from app.integrations.saved_files.records import Damaged, Record
from app.integrations.saved_files.spelling import Spelling
from app.integrations.saved_files.times import DateOrder
from app.integrations.trace_formats import protobuf_file
from app.integrations.trace_formats.batches import Batch, in_batches
from app.integrations.trace_formats.conversion import Item, each
from app.integrations.trace_formats.file_records import FileRecords, unknown_format
from app.integrations.trace_formats.formats import FORMATS, PLAIN, Format, format_of
from app.integrations.trace_formats.report import Report
from app.integrations.trace_formats.row import BadRow, Row
from app.integrations.trace_formats.span import Score, Span

_RECORDS_TO_RECOGNISE = 20
_OTHER_FILES = {
    WORKBOOK_STARTS: "a workbook or an archive. Unpack it, or save it as CSV or JSONL",
    (b"PAR1",): "a Parquet file. Save it as JSONL",
    (b"\x28\xb5\x2f\xfd", b"BZh91AY", b"\xfd7zXZ"): "packed, but not with gzip. Unpack it",
}


@dataclass(frozen=True)
class Hints:
    """What a file may leave open. The values are those of the import's schema."""

    date_order: str | None = None
    decimal_mark: str | None = None
    latency_unit: str | None = None
    time_zone: str | None = None


def read_trace_file(
    file: SavedFile, hints: Hints, report: Report, largest: int | None = None
) -> Iterator[Batch]:
    """Fills in the report as it goes. Raises InvalidInput if it finds nothing to store."""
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


def _accepted(items: Iterator[tuple[str, Item]], report: Report) -> Iterator[Span | Score]:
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


def _items(file: SavedFile, hints: Hints, report: Report) -> Iterator[tuple[str, Item]]:
    """Each with its place in the file."""
    head = file.head(2**12)
    for starts, what in _OTHER_FILES.items():
        if head.startswith(starts):
            raise InvalidInput(f"{file.name} is {what}.")
    if protobuf_file.is_protobuf(head):
        report.format = "otlp_protobuf"
        yield from protobuf_file.read(file)
        return
    text = as_text_file(file)
    records = FileRecords.of(text)
    spelling = _spelling(records, hints)
    if note := encoding_note("The file", text.encoding):
        spelling.note(note)
    if text.has_stray_bytes:
        spelling.note(f"Some bytes are not {text.encoding}, and were replaced with \ufffd.")
    known = _recognised(records)
    report.format, read = known.name, known.new_reader()
    within = Row({}, spelling, is_cells=records.separator is not None)
    for record in records:
        if isinstance(record, Damaged):
            yield f"line {record.line}", BadRow(f"it {record.problem}")
        else:
            for item in each([record.value], read, within):
                yield _place(record), item
    report.notes = storable(spelling.notes)


def _spelling(records: FileRecords, hints: Hints) -> Spelling:
    return Spelling(
        rows=records.objects,
        point_is_usual=records.separator != ";",
        decimal_mark=DecimalMark(hints.decimal_mark) if hints.decimal_mark else None,
        date_order=DateOrder(hints.date_order) if hints.date_order else None,
        time_zone=ZoneInfo(hints.time_zone) if hints.time_zone else None,
        latency_unit=hints.latency_unit,
    )


def _recognised(records: FileRecords) -> Format:
    keys: list[str] = []
    found = set()
    for fields in islice(records.objects(), _RECORDS_TO_RECOGNISE):
        keys = keys or list(fields)
        found.add(known := format_of(Row(fields)))
        if known not in (None, PLAIN):
            break
    if keys and found == {None}:
        raise unknown_format(records.text.file.name, storable(keys))
    # Without a single object, any reader will list what is damaged.
    return next((known for known in FORMATS if known in found), PLAIN)


def _place(record: Record) -> str:
    return f"line {record.line}" + (f", item {record.position}" if record.position else "")
