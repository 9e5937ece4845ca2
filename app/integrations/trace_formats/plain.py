"""Reads plain runs: a table, or JSON objects, with one row for each run."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from app.core import clock
from app.core.next_steps import NextStep
from app.core.text import digest, normalise, shorten
from app.integrations.file_parsing import DiskCounter, truncated
from app.integrations.trace_formats.attributes import score
from app.integrations.trace_formats.batches import known_fields
from app.integrations.trace_formats.conventions import apply_conventions
from app.integrations.trace_formats.row import (
    BadRow,
    Item,
    TraceRow,
    folded,
    is_unknown,
    non_empty,
    required,
)
from app.integrations.trace_formats.span import Score, Span, SpanStatus, nanoseconds
from app.integrations.trace_formats.usage import read_usage

_NANOSECONDS = {
    name: size
    for size, names in (
        (1, "ns nanos nanoseconds"),
        (10**3, "us \u03bcs micros microseconds"),
        (10**6, "ms msec msecs millis millisecond milliseconds"),
        (10**9, "s sec secs second seconds"),
        (60 * 10**9, "min mins minute minutes"),
    )
    for name in names.split()
}
# The first name that a file has wins.
_NAMES = {
    "trace_id": "trace_id run_id request_id id uuid event_id",
    "span_id": "span_id",
    "parent_id": "parent_span_id parent_id",
    "start": "started_at start_time start_timestamp start started timestamp created_at datetime "
    "ts timestamp_ms created time",
    "date": "date start_date day",
    "end": "ended_at end_time end_timestamp end ended finished_at completed_at",
    "name": "name trace_name run_name operation",
    "agent": "agent agent_name",
    "service": "service service_name app application",
    "model": "model model_name",
    "input": "input inputs user_input prompt question query request user_message",
    "output": "output outputs response answer completion reply",
    "cost": "cost_usd total_cost_usd cost total_cost",
    "tokens": "tokens total_tokens token_count tokens_used",
    "input_tokens": "input_tokens prompt_tokens tokens_in",
    "output_tokens": "output_tokens completion_tokens tokens_out",
    "usage": "usage token_usage",
    "status": "status status_code outcome state",
    "success": "success ok succeeded",
    "error": "error error_message exception is_error failed",
    "session_id": "session_id session conversation_id thread_id",
    "environment": "environment env",
    "release": "release version app_version",
    "revision": "revision commit git_sha git_commit commit_sha",
    "metadata": "metadata",
    "scores": "scores",
}
_DURATION = re.compile(
    r"(?:total|e2e|endtoend)?(?:latency|duration|elapsed(?:time)?|took|timetaken|runtime(?=.)"
    r"|(?:response|execution|processing)time)"
    rf"(?:in)?({'|'.join(_NANOSECONDS)})?"
)
_SCORE = re.compile(r"(.+_)?(score|reward|rating)|quality|scores?_.+")
_MEASURED = {"start", "date", "latency", "cost", "tokens", "status", "success", "error", "scores"}
_LABELS = ("name", "agent", "service", "model", "session_id", "environment", "release", "revision")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|average|mean", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"\d{1,6}(\.0)?")
_WITH_UNIT = re.compile(rf"(.*\d) ?({'|'.join(_NANOSECONDS)})")
_AS_CLOCK = re.compile(r"(?:0 days )?(\d{1,2}):(\d\d):(\d\d(?:[.,]\d{1,9})?)")
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d.*")
_YES, _NO = ("true", "yes", "1", "1.0"), ("false", "no", "0", "0.0")
_WORDS = {
    SpanStatus.OK: re.compile(r"ok|success(ful)?|succeeded|pass(ed)?|completed?|done|2\d\d"),
    SpanStatus.ERROR: re.compile(
        r"err(or|ored)?|fail(ed|ure)?|exception|crash(ed)?|timed?[ _]?out|[45]\d\d"
    ),
    SpanStatus.UNSET: re.compile("unset|unknown"),
}


@dataclass(frozen=True)
class RunColumns:
    """Which of a file's columns hold which fields of a run."""

    # From a field of _NAMES, or "latency", to the name that the file gives it.
    named: dict[str, str]
    latency_unit: str | None
    # These two lead from the file's name to a plain one.
    scores: dict[str, str]
    others: dict[str, str]

    @property
    def describe_a_run(self) -> bool:
        """Whether there are enough known columns to read the rows as runs."""
        is_telling = self.named.keys() & _MEASURED or self.named.keys() >= {"input", "output"}
        return len(self.named) + len(self.scores) > 1 and bool(is_telling or self.scores)

    @property
    def hold_only_scores(self) -> bool:
        """Whether the rows only give scores to traces that they name."""
        names_a_trace = folded(self.named.get("trace_id", "")) == "traceid"
        is_bare = self.named.keys() <= {"trace_id", "span_id", "scores"}
        return names_a_trace and is_bare and bool(self.scores or "scores" in self.named)


@lru_cache(maxsize=256)
def columns_of(names: tuple[str, ...]) -> RunColumns:
    """Match a file's column names with the usual names of a run's fields."""
    plain = {folded(name).removesuffix("utc"): name for name in names if _is_usable(name)}
    named = {}
    for field, usual in _NAMES.items():
        if fitting := [plain[name] for name in map(folded, usual.split()) if name in plain]:
            named[field] = fitting[0]
    durations = [(found[1], plain[name]) for name in plain if (found := _DURATION.fullmatch(name))]
    unit = None
    if durations:
        unit, named["latency"] = min(durations, key=lambda duration: duration[0] is None)
    rest = {name: _snake(name) for name in names if name not in named.values() and _snake(name)}
    scores = {
        name: re.sub("^scores?_", "", key) for name, key in rest.items() if _SCORE.fullmatch(key)
    }
    others = {name: key for name, key in rest.items() if name not in scores}
    return RunColumns(named, unit, scores, others)


def _is_usable(name: str) -> bool:
    """Return False for a column in another currency than dollars, such as `Cost (€)`."""
    return all(mark == "$" or unicodedata.category(mark) != "Sc" for mark in name)


def _snake(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.sub(r"[\W_]+", "_", normalise(words)).strip("_")


def recognises(row: TraceRow) -> bool:
    """Return whether a row's keys describe a run."""
    return columns_of(tuple(row.fields)).describe_a_run


class PlainRuns:
    """The reader for one file of plain runs. It remembers their ids, to find duplicates."""

    def __init__(self) -> None:
        self._seen = DiskCounter()
        self._has_named_others = False
        # A later import wins, so that a corrected file corrects its runs.
        self._version = nanoseconds(clock.now())

    def __call__(self, row: TraceRow) -> Iterator[Item]:
        """Yield the spans and scores of one row."""
        columns = columns_of(tuple(row.fields))
        if not columns.named:
            raise BadRow("it has none of a run's usual keys")
        run = _Run(row, columns)
        if _SUMMARY.fullmatch(run.text("trace_id") or ""):
            raise BadRow("it is a row of totals")
        span = run.span()
        if columns.hold_only_scores:
            row.notation.note("The rows hold only scores, which go to the traces that they name.")
            trace_id = required(row, columns.named["trace_id"])
            for key, value in span.scores.items():
                yield Score(trace_id, key, value, run.text("span_id"))
            return
        self._identify(span, run)
        span.version = self._version
        if row.notation.saw_time_without_zone and not row.notation.time_zone:
            row.notation.note("Times without a zone were read as UTC.")
        # JSON objects may each have other keys, and would crowd out the notes that matter more.
        if columns.others and not self._has_named_others:
            self._has_named_others = True
            names = shorten(", ".join(name.strip() for name in columns.others), 200)
            row.notation.note(f"These columns were kept as attributes only: {names}.")
        yield span

    def _identify(self, span: Span, run: "_Run") -> None:
        # Without the defaults, so that a new field in Span changes no id.
        said = {name: value for name, value in known_fields(span).items() if value}
        given, content = run.text("trace_id"), digest(truncated(said))[:32]
        if given is None:
            # Two runs may look alike, and a second import must give each the same id again.
            nth = self._seen.add("content", content)
            span.trace_id = content if nth == 1 else f"{content}-{nth}"
        elif folded(run.columns.named["trace_id"]) == "id" and _ROW_NUMBER.fullmatch(given):
            # The next file will count from 1 again.
            span.trace_id = f"{given.removesuffix('.0')}-{content[:12]}"
        else:
            span.trace_id = given
        if span_id := run.text("span_id"):
            span.span_id, span.parent_id = span_id, run.text("parent_id")
        else:
            span.span_id, span.is_root = span.trace_id, True
        if self._seen.add("id", span.trace_id, span.span_id) == 1:
            self._seen.add("first", span.trace_id, span.span_id, content)
        elif not self._seen.has("first", span.trace_id, span.span_id, content):
            raise BadRow("its id is that of an earlier, different row", span.trace_id)


class _Run:
    def __init__(self, row: TraceRow, columns: RunColumns) -> None:
        self.row, self.columns = row, columns

    def text(self, field: str) -> str | None:
        text = self.row.text(self.columns.named[field]) if field in self.columns.named else None
        return None if is_unknown(text) else text

    def span(self) -> Span:
        row, named = self.row, self.columns.named
        span = Span("", "", finished=True)
        for field in _LABELS:
            setattr(span, field, self.text(field))
        span.name = span.name or span.agent
        _read_times(span, row, self.columns)
        _read_status(span, row, self.columns)
        for field, column, read in (
            ("input", "input", row.get),
            ("output", "output", row.get),
            ("cost_usd", "cost", row.cost),
            ("total_tokens", "tokens", row.tokens),
            ("input_tokens", "input_tokens", row.tokens),
            ("output_tokens", "output_tokens", row.tokens),
            ("metadata", "metadata", row.mapping),
        ):
            if column in named:
                setattr(span, field, read(named[column]))
        if "usage" in named:
            usage = row.child(named["usage"])
            if usage.has_any("cache_read_input_tokens", "cache_creation_input_tokens"):
                read_usage(span, usage.fields)
            span.input_tokens = span.input_tokens or usage.tokens("input_tokens", "prompt_tokens")
            span.output_tokens = span.output_tokens or usage.tokens(
                "output_tokens", "completion_tokens"
            )
            span.total_tokens = span.total_tokens or usage.tokens("total_tokens")
        self._read_scores(span, row, self.columns.scores)
        if "scores" in named:
            nested = row.child(named["scores"])
            self._read_scores(span, nested, {name: name for name in nested.fields})
        span.attributes |= non_empty(
            {key: row.fields[name] for name, key in self.columns.others.items()}
        )
        return apply_conventions(span)

    @staticmethod
    def _read_scores(span: Span, row: TraceRow, keys: dict[str, str]) -> None:
        for name, key in keys.items():
            value = row.score(name)
            if (number := score(value)) is not None:
                span.scores[key] = number
            elif not is_unknown(value):
                row.notation.note(f"`{name}` holds values that are not numbers, and so no scores.")


def _read_times(span: Span, row: TraceRow, columns: RunColumns) -> None:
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


def _read_status(span: Span, row: TraceRow, columns: RunColumns) -> None:
    status, success, error = (
        row.message(columns.named[field]) if field in columns.named else None
        for field in ("status", "success", "error")
    )
    word = normalise(status or "").removeprefix("status_code_").removesuffix(".0").rstrip(".")
    said = next((value for value, words in _WORDS.items() if words.fullmatch(word)), None)
    if said is None and not is_unknown(status):
        span.attributes["status"] = status
        row.notation.note(f"The status `{shorten(word, 40)}` is neither a success nor a failure.")
    succeeded, failed = normalise(success or ""), normalise((error or "")[:20])
    if not is_unknown(failed) and failed not in (*_YES, *_NO, "{}", "[]"):
        span.error = error
    if said in (SpanStatus.OK, SpanStatus.ERROR):
        span.status = SpanStatus(said)
    elif succeeded in (*_YES, *_NO):
        span.status = SpanStatus.OK if succeeded in _YES else SpanStatus.ERROR
    elif span.error or failed in (*_YES, *_NO):
        span.status = SpanStatus.OK if failed in _NO else SpanStatus.ERROR


def _time(row: TraceRow, name: str | None, date_name: str | None) -> int | None:
    if name is None:
        return None
    if date_name and _TIME_OF_DAY.fullmatch(time := row.text(name) or ""):
        row = TraceRow({name: f"{row.text(date_name) or ''} {time}"}, row.notation)
    return row.time(name)


def _latency(row: TraceRow, columns: RunColumns, can_do_without: bool) -> int | None:
    name, unit = columns.named["latency"], columns.latency_unit or row.notation.latency_unit
    text = normalise(cell) if isinstance(cell := row.get(name), str) else ""
    if clock := _AS_CLOCK.fullmatch(text):
        minutes = int(clock[1]) * 60 + int(clock[2])
        return round((minutes * 60 + Decimal(clock[3].replace(",", "."))) * 10**9)
    if with_unit := _WITH_UNIT.fullmatch(text):
        row, unit = TraceRow({name: with_unit[1]}, row.notation), with_unit[2]
    number = row.number(name)
    if number is None or (unit is None and can_do_without):
        return None
    if unit is None:
        raise BadRow(
            f"its `{name}` may be in seconds or in milliseconds. Name the column latency_s or "
            "latency_ms, or give "
            f"{NextStep.SET_IMPORT_OPTION.link('the latency unit', field='latency_unit')}",
            number,
        )
    if number < 0:
        raise BadRow(f"its `{name}` is negative", number)
    return round(number * _NANOSECONDS[unit])
