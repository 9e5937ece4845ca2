"""A record from a provider or a file, and the conversion of such records to spans and scores."""

import ast
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any

from app.core.nesting import DEEPEST
from app.core.text import as_text, normalise, shorten
from app.integrations.file_parsing import LongList, Notation, truncated
from app.integrations.trace_formats.attributes import amount, count, decoded, label
from app.integrations.trace_formats.span import Score, Span, SpanLog, nanoseconds

_UNKNOWN = re.compile(
    r"[-\u2013\u2014?]*|n/?a|na[nt]|null|none|<na>|\\n|-?inf(inity)?|#(n/a|nv|[\w/]+[!?])"
)
_DOLLARS = re.compile(r"^(US)?\$|^USD|(\$|USD)$", re.IGNORECASE)
_DIGITS = re.compile(r"[-+\u2212\s.,]*\d[-+\d\s.,eE]*")
_LONGEST_LITERAL = 2**17


class BadRow(Exception):
    """A record that is rejected, with the reason and the offending value."""

    def __init__(self, reason: str, value: Any = None) -> None:
        # The same for all rows that share it, so that they can be counted.
        self.reason = reason
        self.value = None if value is None else shorten(str(value), 60)


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """Return a name without case or punctuation, so that traceId equals "Trace ID"."""
    return re.sub(r"[\W_]+", "", normalise(name))


def is_unknown(value: Any) -> bool:
    """Return whether a value stands for a missing one, as "N/A", "-" and "null" do."""
    if isinstance(value, str):
        return len(value) < 20 and bool(_UNKNOWN.fullmatch(value.strip().lower()))
    return value is None


class TraceRow:
    """One record, read alike whether it came as JSON or as a table's cells.

    Names match whatever their case and punctuation. A method that takes several names reads the
    first that has a value. A malformed number or time raises BadRow.
    """

    def __init__(
        self, fields: Any, notation: Notation | None = None, is_cells: bool = False
    ) -> None:
        if not isinstance(fields, dict):
            raise BadRow("it is not a JSON object")
        self.fields: dict[str, Any] = fields
        self.notation, self.is_cells = notation or Notation(), is_cells
        self._names = dict(zip(map(folded, fields), fields, strict=True))

    def has(self, *names: str) -> bool:
        """Return whether the row has all these keys."""
        return all(folded(name) in self._names for name in names)

    def has_any(self, *names: str) -> bool:
        """Return whether the row has any of these keys."""
        return any(map(self.has, names))

    def get(self, *names: str) -> Any:
        """Return a value as it is, or None if it is missing or empty."""
        for name in names:
            key = name if name in self.fields else self._names.get(folded(name))
            if key is not None and (value := self.fields[key]) is not None and value != "":
                return value
        return None

    def text(self, *names: str) -> str | None:
        """Return a value as trimmed text."""
        value = self._scalar(*names)
        text = as_text(value) if isinstance(value, bool) else label(value)
        return (text and unicodedata.normalize("NFC", text.strip())) or None

    def flag(self, *names: str) -> bool:
        """Return whether a value says yes."""
        return (self.text(*names) or "").lower() in ("true", "1", "1.0", "yes")

    def number(self, *names: str, whole: bool = False) -> Decimal | None:
        """Return a number, written in the file's notation."""
        value = self._scalar(*names)
        if is_unknown(value):
            return None
        if type(value) in (int, float):
            return number if (number := Decimal(str(value))).is_finite() else None
        try:
            return self.notation.number(_DOLLARS.sub("", str(value).strip()), whole=whole)
        except ValueError as problem:
            raise BadRow(f"its `{names[0]}` {problem}", value) from None

    def cost(self, *names: str) -> float | None:
        """Return an amount in dollars."""
        number = self.number(*names)
        return None if number is None else amount(float(number))

    def score(self, name: str) -> Any:
        """Return a score's value. Text counts as a number in a table's cell, never in JSON."""
        value = self.get(name)
        if self.is_cells and isinstance(value, str) and _DIGITS.fullmatch(value):
            number = self.number(name)
            return None if number is None else float(number)
        return value

    def tokens(self, *names: str) -> int | None:
        """Return a count of tokens. Providers write 0 for unknown, so that gives None."""
        return count(float(self.number(*names, whole=True) or 0)) or None

    def time(self, *names: str) -> int | None:
        """Return a time in Unix nanoseconds."""
        value = self._scalar(*names)
        try:
            return None if is_unknown(value) else nanoseconds(self.notation.time(value))
        except ValueError as problem:
            raise BadRow(f"its `{names[0]}` {problem}", value) from None

    def message(self, name: str) -> str | None:
        """Return any JSON value, such as an error, as text."""
        value = self._scalar(name)
        return None if value is None else as_text(truncated(value))

    def mapping(self, *names: str) -> dict[str, Any]:
        """Return an object, also from JSON text or from columns such as `metrics.start`."""
        value = _structure(self.get(*names))
        found = dict(value) if isinstance(value, dict) else {}
        if isinstance(value, str) and value.startswith("{"):
            # Excel, for one, cuts a cell at 32,767 characters.
            self.notation.note(f"Some of `{names[0]}` is damaged JSON, and was left out.")
        prefix = f"{names[0].lower()}."
        for key, item in self.fields.items():
            if "." in key and key.lower().startswith(prefix) and item not in (None, ""):
                found[key[len(prefix) :]] = item
        return found

    def items(self, *names: str) -> Iterable[Any]:
        """Return a list's items, also from JSON text."""
        value = _structure(self.get(*names))
        return value if isinstance(value, list | LongList) else ()

    def child(self, *names: str) -> "TraceRow":
        """Return a nested object as a row."""
        return TraceRow(self.mapping(*names), self.notation, self.is_cells)

    def _scalar(self, *names: str) -> Any:
        value = self.get(*names)
        # Some exports write every cell as JSON, so that text keeps its quotes.
        if self.is_cells and isinstance(value, str) and (value[0] == '"' or value == "null"):
            return decoded(value)
        return value


def _structure(value: Any) -> Any:
    value = decoded(decoded(value))
    if isinstance(value, str) and value.startswith(("{'", "['", "[{'")):
        # pandas saves a cell as Python prints it.
        with suppress(ValueError, SyntaxError, TypeError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return decoded(as_text(ast.literal_eval(value[:_LONGEST_LITERAL])))
    return value


Item = Span | Score | SpanLog | BadRow
RowReader = Callable[[TraceRow], Iterable[Item]]


@dataclass
class ConvertedRows:
    """The spans and scores read from rows, and the reasons why others were rejected."""

    spans: list[Span] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    # How many rows were rejected for each reason.
    reasons: Counter[str] = field(default_factory=Counter)


def convert(rows: Iterable[Any], read: RowReader) -> ConvertedRows:
    """Read all rows with a format's reader, as in `convert(reply["data"], read_langfuse)`."""
    converted = ConvertedRows()
    for item in read_rows(rows, read, TraceRow({})):
        if isinstance(item, Span):
            converted.spans.append(item)
        elif isinstance(item, Score):
            converted.scores.append(item)
        elif isinstance(item, BadRow):
            converted.reasons[item.reason] += 1
    return converted


def read_rows(rows: Iterable[Any], read: RowReader, within: TraceRow) -> Iterator[Item]:
    """Yield what a reader finds in each row, and a BadRow for each that it rejects."""
    for fields in rows:
        try:
            yield from read(TraceRow(fields, within.notation, within.is_cells))
        except BadRow as rejection:
            yield rejection
        except RecursionError:
            yield BadRow(f"it holds a value that is nested over {DEEPEST} deep")


def required(row: TraceRow, *names: str) -> str:
    """Return a value as text. Raises BadRow if it is missing."""
    if text := row.text(*names):
        return text
    raise BadRow(f"it has no `{names[0]}`")


def non_empty(values: dict[str, Any]) -> dict[str, Any]:
    """Return the entries whose values are not None or empty."""
    return {name: value for name, value in values.items() if value not in (None, "", [], {})}
