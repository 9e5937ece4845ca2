"""How one file writes numbers and times. A doubt is settled by its other rows, or not at all."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any

from app.integrations.saved_files import numbers, times
from app.integrations.saved_files.numbers import DecimalMark
from app.integrations.saved_files.times import DateOrder

# Other columns, such as a release "1.4", say nothing about the decimal mark.
_MEASURE = re.compile("cost|price|usd|latency|duration|elapsed|token|score|reward", re.IGNORECASE)
_MOMENT = re.compile("time|date|start|end|creat|finish", re.IGNORECASE)
_ROUNDED = re.compile(r"\d[.,]\d{0,6}[eE]\+?\d+")
_LONGEST = 100
_MOST_NOTES = 10


@dataclass
class Spelling:
    """A ValueError says what is wrong with a value, and continues "The value …"."""

    # Reads the file's rows from the start. It is called only once there is a doubt.
    rows: Callable[[], Iterable[dict[str, Any]]] = tuple
    # For 1.234 when no other row tells: JSON and comma-separated files use the point.
    point_is_usual: bool = True
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    time_zone: tzinfo | None = None
    # For durations that name none.
    latency_unit: str | None = None
    saw_time_without_zone: bool = field(default=False, init=False)
    # Guesses that were made, for the user to check.
    notes: list[str] = field(default_factory=list, init=False)

    def note(self, guess: str) -> None:
        if guess not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(guess)

    def number(self, text: str, *, whole: bool = False) -> Decimal:
        text = numbers.tidy(text)
        mark = self.decimal_mark or numbers.mark_shown(text)
        if mark is None and numbers.reads_either_way(text):
            mark = self._mark_shown or self._likely_mark(text, whole)
        number = None
        if len(text) <= _LONGEST:
            number = numbers.parse_number(text, mark or DecimalMark.POINT)
        if number is None:
            raise ValueError("is not a number")
        return number

    def time(self, value: str | float) -> datetime:
        moment = self._moment(unicodedata.normalize("NFKC", str(value)).strip())
        if moment.tzinfo is None:
            self.saw_time_without_zone = True
            moment = moment.replace(tzinfo=self.time_zone or UTC)
        try:
            return moment.astimezone(UTC)
        except (ValueError, OverflowError):
            raise ValueError("is not a date and time") from None

    def _moment(self, text: str) -> datetime:
        if len(text) <= _LONGEST and (
            number := numbers.parse_number(text.replace(",", "."), DecimalMark.POINT)
        ):
            if _ROUNDED.fullmatch(text):
                raise ValueError("was rounded by a spreadsheet; export the file again")
            if moment := times.from_number(number):
                return moment
        else:
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        return times.from_text(text, self._order(text))

    def _order(self, text: str) -> DateOrder | None:
        if not times.needs_order(text):
            shown = times.order_shown(text)
            if shown and self.date_order not in (None, shown):
                raise ValueError(f"is not written {str(self.date_order).replace('_', ' ')}")
            return shown
        if self.date_order:
            return self.date_order
        if len(self._orders_shown) == 1:
            return next(iter(self._orders_shown))
        if not self._orders_shown and times.has_dotted_date(text):
            self.note("Dates with dots were read as day.month.year.")
            return DateOrder.DAY_FIRST
        raise ValueError(
            "may have the day or the month first. Write dates like 2026-03-25, or give "
            "--date-order (date_order in an upload)"
        )

    def _likely_mark(self, text: str, whole: bool) -> DecimalMark:
        if whole:
            return DecimalMark.COMMA if "." in text else DecimalMark.POINT
        if "." in text and self.point_is_usual:
            return DecimalMark.POINT
        raise ValueError(
            "may have a decimal mark or a mark between thousands. Write it without the "
            "latter, or give --decimal-mark (decimal_mark in an upload)"
        )

    @cached_property
    def _mark_shown(self) -> DecimalMark | None:
        cells = (numbers.tidy(re.sub(r"[^\W\d]+$|\$", "", cell)) for cell in self._cells(_MEASURE))
        shown = set(filter(None, map(numbers.mark_shown, cells)))
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def _orders_shown(self) -> set[DateOrder]:
        return set(filter(None, map(times.order_shown, self._cells(_MOMENT))))

    def _cells(self, columns: re.Pattern[str]) -> Iterator[str]:
        for row in self.rows():
            for name, cell in row.items():
                if isinstance(cell, str) and len(cell) <= _LONGEST and columns.search(name):
                    yield cell
