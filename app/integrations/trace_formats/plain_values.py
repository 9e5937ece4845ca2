"""When a plain run took place, how long it took and how it ended."""

import re
from decimal import Decimal

from app.core.text import normalise, shorten
from app.integrations.trace_formats.plain_columns import NANOSECONDS, Columns
from app.integrations.trace_formats.row import BadRow, Row, is_unknown
from app.integrations.trace_formats.span import Span, Status

_WITH_UNIT = re.compile(rf"(.*\d) ?({'|'.join(NANOSECONDS)})")
_AS_CLOCK = re.compile(r"(?:0 days )?(\d{1,2}):(\d\d):(\d\d(?:[.,]\d{1,9})?)")
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d.*")
_YES, _NO = ("true", "yes", "1", "1.0"), ("false", "no", "0", "0.0")
_WORDS = {
    Status.OK: re.compile(r"ok|success(ful)?|succeeded|pass(ed)?|completed?|done|2\d\d"),
    Status.ERROR: re.compile(
        r"err(or|ored)?|fail(ed|ure)?|exception|crash(ed)?|timed?[ _]?out|[45]\d\d"
    ),
    Status.UNSET: re.compile("unset|unknown"),
}


def read_times(span: Span, row: Row, columns: Columns) -> None:
    named = columns.named
    span.start_ns = _time(row, named.get("start", named.get("date")), named.get("date"))
    if span.start_ns is None and named.keys() & {"start", "date"}:
        raise BadRow("it has no start time")
    span.end_ns = _time(row, named.get("end"), named.get("date"))
    has_both = span.start_ns is not None and span.end_ns is not None
    elapsed = _latency(row, columns, has_both) if "latency" in named else None
    if elapsed is None:
        if has_both and span.latency_ms is None:
            raise BadRow("it ends before it starts")
    elif span.start_ns is not None:
        # Spreadsheets drop the fractions of a time, so the latency is the better figure.
        span.end_ns = span.start_ns + elapsed
    elif span.end_ns is not None:
        span.start_ns = span.end_ns - elapsed
    else:
        span.duration_ns = elapsed


def read_status(span: Span, row: Row, columns: Columns) -> None:
    status, success, error = (
        row.message(columns.named[field]) if field in columns.named else None
        for field in ("status", "success", "error")
    )
    word = normalise(status or "").removeprefix("status_code_").removesuffix(".0").rstrip(".")
    said = next((value for value, words in _WORDS.items() if words.fullmatch(word)), None)
    if said is None and not is_unknown(status):
        span.attributes["status"] = status
        row.spelling.note(f"The status `{shorten(word, 40)}` is neither a success nor a failure.")
    succeeded, failed = normalise(success or ""), normalise((error or "")[:20])
    if not is_unknown(failed) and failed not in (*_YES, *_NO, "{}", "[]"):
        span.error = error
    if said in (Status.OK, Status.ERROR):
        span.status = Status(said)
    elif succeeded in (*_YES, *_NO):
        span.status = Status.OK if succeeded in _YES else Status.ERROR
    elif span.error or failed in (*_YES, *_NO):
        span.status = Status.OK if failed in _NO else Status.ERROR


def _time(row: Row, name: str | None, date_name: str | None) -> int | None:
    if name is None:
        return None
    if date_name and _TIME_OF_DAY.fullmatch(time := row.text(name) or ""):
        row = Row({name: f"{row.text(date_name) or ''} {time}"}, row.spelling)
    return row.time(name)


def _latency(row: Row, columns: Columns, can_do_without: bool) -> int | None:
    name, unit = columns.named["latency"], columns.latency_unit or row.spelling.latency_unit
    text = normalise(cell) if isinstance(cell := row.get(name), str) else ""
    if clock := _AS_CLOCK.fullmatch(text):
        minutes = int(clock[1]) * 60 + int(clock[2])
        return round((minutes * 60 + Decimal(clock[3].replace(",", "."))) * 10**9)
    if with_unit := _WITH_UNIT.fullmatch(text):
        row, unit = Row({name: with_unit[1]}, row.spelling), with_unit[2]
    number = row.number(name)
    if number is None or (unit is None and can_do_without):
        return None
    if unit is None:
        raise BadRow(
            f"its `{name}` may be in seconds or in milliseconds. Name the column latency_s or "
            "latency_ms, or give --latency-unit (latency_unit in an upload)",
            number,
        )
    if number < 0:
        raise BadRow(f"its `{name}` is negative", number)
    return round(number * NANOSECONDS[unit])
