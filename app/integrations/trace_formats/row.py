"""One record from a provider or a file, read alike whether it came as JSON or as cells."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

from app.core.text import as_text, normalise, shorten
from app.integrations.saved_files.long_list import LongList, in_memory
from app.integrations.saved_files.spelling import Spelling
from app.integrations.trace_formats.attributes import amount, count, decoded, label
from app.integrations.trace_formats.span import nanoseconds

_UNKNOWN = re.compile(
    r"[-\u2013\u2014?]*|n/?a|na[nt]|null|none|<na>|\\n|-?inf(inity)?|#(n/a|nv|[\w/]+[!?])"
)
_DOLLARS = re.compile(r"^(US)?\$|^USD|(\$|USD)$", re.IGNORECASE)
_DIGITS = re.compile(r"[-+\u2212\s.,]*\d[-+\d\s.,eE]*")
_LONGEST_LITERAL = 2**17


class BadRow(Exception):
    def __init__(self, reason: str, value: Any = None) -> None:
        # The same for all rows that share it, so that they can be counted.
        self.reason = reason
        self.value = None if value is None else shorten(str(value), 60)


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """traceId, trace_id and "Trace ID" are one name."""
    return re.sub(r"[\W_]+", "", normalise(name))


def is_unknown(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) < 20 and bool(_UNKNOWN.fullmatch(value.strip().lower()))
    return value is None


class Row:
    """A method that takes several names reads the first that has a value."""

    def __init__(
        self, fields: Any, spelling: Spelling | None = None, is_cells: bool = False
    ) -> None:
        if not isinstance(fields, dict):
            raise BadRow("it is not a JSON object")
        self.fields: dict[str, Any] = fields
        self.spelling, self.is_cells = spelling or Spelling(), is_cells
        self._names = dict(zip(map(folded, fields), fields, strict=True))

    def has(self, *names: str) -> bool:
        return all(folded(name) in self._names for name in names)

    def has_any(self, *names: str) -> bool:
        return any(map(self.has, names))

    def get(self, *names: str) -> Any:
        for name in names:
            key = name if name in self.fields else self._names.get(folded(name))
            if key is not None and (value := self.fields[key]) is not None and value != "":
                return value
        return None

    def text(self, *names: str) -> str | None:
        value = self._scalar(*names)
        text = as_text(value) if isinstance(value, bool) else label(value)
        return (text and unicodedata.normalize("NFC", text.strip())) or None

    def flag(self, *names: str) -> bool:
        return (self.text(*names) or "").lower() in ("true", "1", "1.0", "yes")

    def number(self, *names: str, whole: bool = False) -> Decimal | None:
        value = self._scalar(*names)
        if is_unknown(value):
            return None
        if type(value) in (int, float):
            return number if (number := Decimal(str(value))).is_finite() else None
        try:
            return self.spelling.number(_DOLLARS.sub("", str(value).strip()), whole=whole)
        except ValueError as problem:
            raise BadRow(f"its `{names[0]}` {problem}", value) from None

    def cost(self, *names: str) -> float | None:
        number = self.number(*names)
        return None if number is None else amount(float(number))

    def score(self, name: str) -> Any:
        """A cell has no type, so one that reads as a number is one. JSON's text never is."""
        value = self.get(name)
        if self.is_cells and isinstance(value, str) and _DIGITS.fullmatch(value):
            number = self.number(name)
            return None if number is None else float(number)
        return value

    def tokens(self, *names: str) -> int | None:
        """Providers write 0 for a step that they did not measure."""
        return count(float(self.number(*names, whole=True) or 0)) or None

    def time(self, *names: str) -> int | None:
        """In Unix nanoseconds."""
        value = self._scalar(*names)
        try:
            return None if is_unknown(value) else nanoseconds(self.spelling.time(value))
        except ValueError as problem:
            raise BadRow(f"its `{names[0]}` {problem}", value) from None

    def message(self, name: str) -> str | None:
        """An error may be any JSON value."""
        value = self._scalar(name)
        return None if value is None else as_text(in_memory(value))

    def mapping(self, *names: str) -> dict[str, Any]:
        """Also from JSON text, and from columns such as `metrics.start`."""
        value = _structure(self.get(*names))
        found = dict(value) if isinstance(value, dict) else {}
        if isinstance(value, str) and value.startswith("{"):
            # Excel, for one, cuts a cell at 32,767 characters.
            self.spelling.note(f"Some of `{names[0]}` is damaged JSON, and was left out.")
        prefix = f"{names[0].lower()}."
        for key, item in self.fields.items():
            if "." in key and key.lower().startswith(prefix) and item not in (None, ""):
                found[key[len(prefix) :]] = item
        return found

    def items(self, *names: str) -> Iterable[Any]:
        value = _structure(self.get(*names))
        return value if isinstance(value, list | LongList) else ()

    def child(self, *names: str) -> "Row":
        return Row(self.mapping(*names), self.spelling, self.is_cells)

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
