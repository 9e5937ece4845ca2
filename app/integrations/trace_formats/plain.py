"""A table, or JSON objects, of one row a run."""

import re
from collections.abc import Iterator

from app.core import clock
from app.core.text import digest, shorten
from app.integrations.saved_files.disk_counter import DiskCounter
from app.integrations.saved_files.long_list import in_memory
from app.integrations.trace_formats.attributes import score
from app.integrations.trace_formats.batches import known_fields
from app.integrations.trace_formats.conventions import normalise
from app.integrations.trace_formats.conversion import Item, present, required
from app.integrations.trace_formats.plain_columns import Columns, columns_of
from app.integrations.trace_formats.plain_values import read_status, read_times
from app.integrations.trace_formats.row import BadRow, Row, folded, is_unknown
from app.integrations.trace_formats.span import Score, Span, nanoseconds

_LABELS = ("name", "agent", "service", "model", "session_id", "environment", "release", "revision")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|average|mean", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"\d{1,6}(\.0)?")


def recognises(row: Row) -> bool:
    return columns_of(tuple(row.fields)).describe_a_run


class PlainRuns:
    """Reads one file, whose ids it remembers."""

    def __init__(self) -> None:
        self._seen = DiskCounter()
        self._has_named_others = False
        # A later import wins, so that a corrected file corrects its runs.
        self._version = nanoseconds(clock.now())

    def __call__(self, row: Row) -> Iterator[Item]:
        columns = columns_of(tuple(row.fields))
        if not columns.named:
            raise BadRow("it has none of a run's usual keys")
        run = _Run(row, columns)
        if _SUMMARY.fullmatch(run.text("trace_id") or ""):
            raise BadRow("it is a row of totals")
        span = run.span()
        if columns.hold_only_scores:
            row.spelling.note("The rows hold only scores, which go to the traces that they name.")
            trace_id = required(row, columns.named["trace_id"])
            for key, value in span.scores.items():
                yield Score(trace_id, key, value, run.text("span_id"))
            return
        self._identify(span, run)
        span.version = self._version
        if row.spelling.saw_time_without_zone and not row.spelling.time_zone:
            row.spelling.note("Times without a zone were read as UTC.")
        # JSON objects may each have other keys, and would crowd out the notes that matter more.
        if columns.others and not self._has_named_others:
            self._has_named_others = True
            names = shorten(", ".join(name.strip() for name in columns.others), 200)
            row.spelling.note(f"These columns were kept as attributes only: {names}.")
        yield span

    def _identify(self, span: Span, run: "_Run") -> None:
        # Without the defaults, so that a new field in Span changes no id.
        said = {name: value for name, value in known_fields(span).items() if value}
        given, content = run.text("trace_id"), digest(in_memory(said))[:32]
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
    def __init__(self, row: Row, columns: Columns) -> None:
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
        read_times(span, row, self.columns)
        read_status(span, row, self.columns)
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
            span.input_tokens = span.input_tokens or usage.tokens("input_tokens", "prompt_tokens")
            span.output_tokens = span.output_tokens or usage.tokens(
                "output_tokens", "completion_tokens"
            )
            span.total_tokens = span.total_tokens or usage.tokens("total_tokens")
        self._read_scores(span, row, self.columns.scores)
        if "scores" in named:
            nested = row.child(named["scores"])
            self._read_scores(span, nested, {name: name for name in nested.fields})
        span.attributes |= present(
            {key: row.fields[name] for name, key in self.columns.others.items()}
        )
        return normalise(span)

    @staticmethod
    def _read_scores(span: Span, row: Row, keys: dict[str, str]) -> None:
        for name, key in keys.items():
            value = row.score(name)
            if (number := score(value)) is not None:
                span.scores[key] = number
            elif not is_unknown(value):
                row.spelling.note(f"`{name}` holds values that are not numbers, and so no scores.")
