"""Reads numbers and times in the notation of one file.

An ambiguous value, such as 1,234 or 01/02/2026, is settled by the file's other rows or refused.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any

from dateutil import parser, tz

from app.core.next_steps import NextStep

_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:/-])")
# dateutil reads "GMT+1" as POSIX does, as an hour behind. JavaScript and Go add a name.
_AROUND_OFFSET = re.compile(r"(?:GMT|UTC)(?=[-+]\d)| \([^()]*\)$|(?<= [-+]\d{4}) [A-Z]{3,5}$")
_FROM_THE_YEAR_DOWN = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_DAY_WORD_YEAR = re.compile(r"\d\.?[ -]([^\W\d]+\.?[ -]){1,3}\d{4}")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# From 2001 to 2096: narrow enough that a number's size tells its unit.
_SECONDS = (10**9, 4 * 10**9)
_SPREADSHEET_DAYS = (36_892, 71_590)
_LONGEST = 100
# Other columns, such as a release "1.4", say nothing about the decimal mark.
_MEASURE = re.compile("cost|price|usd|latency|duration|elapsed|token|score|reward", re.IGNORECASE)
_MOMENT = re.compile("time|date|start|end|creat|finish", re.IGNORECASE)
_ROUNDED = re.compile(r"\d[.,]\d{0,6}[eE]\+?\d+")
_MOST_NOTES = 10


class DecimalMark(StrEnum):
    """The character between a number's whole part and its fraction."""

    POINT = "point"
    COMMA = "comma"


_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}})"
        rf"(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?"
    )
    for mark, decimal, thousands in ((DecimalMark.POINT, ".", ","), (DecimalMark.COMMA, ",", "."))
}


def _clean_number(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip().replace("\u2212", "-")
    return _SPACED_THOUSANDS.sub("", text)


def _is_ambiguous(text: str) -> bool:
    """Return whether the number reads either way, as 1,234 does in London and Paris."""
    return bool(_EITHER_WAY.fullmatch(text))


def _decimal_mark_of(text: str) -> DecimalMark | None:
    """Return the only decimal mark with which the number is valid, if there is one."""
    fitting = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
    return fitting[0] if len(fitting) == 1 else None


def _parse_number(text: str, mark: DecimalMark) -> Decimal | None:
    if not _NUMBER[mark].fullmatch(text):
        return None
    if mark is DecimalMark.COMMA:
        return Decimal(text.replace(".", "").replace(",", "."))
    return Decimal(text.replace(",", ""))


class DateOrder(StrEnum):
    """Which part comes first in a date such as 01/02/2026."""

    DAY_FIRST = "day_first"
    MONTH_FIRST = "month_first"


def _date_order_of(text: str) -> DateOrder | None:
    if found := _YEAR_LAST.search(text):
        first, second = int(found[1]), int(found[3])
        if second <= 12 < first <= 31:
            return DateOrder.DAY_FIRST
        if first <= 12 < second <= 31:
            return DateOrder.MONTH_FIRST
    return None


def _needs_order(text: str) -> bool:
    found = _YEAR_LAST.search(text)
    return found is not None and int(found[1]) != int(found[3]) and not _date_order_of(text)


def _has_dotted_date(text: str) -> bool:
    found = _YEAR_LAST.search(text)
    return found is not None and found[2] == "."


def _time_from_number(number: Decimal) -> datetime | None:
    """Return the time for Unix seconds down to nanoseconds, or for a spreadsheet's days."""
    if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        moment = _SPREADSHEET_EPOCH + timedelta(milliseconds=round(number * 86_400_000))
        return moment.replace(tzinfo=None)
    for per_second in (1, 10**3, 10**6, 10**9):
        if _SECONDS[0] * per_second <= number < _SECONDS[1] * per_second:
            return _EPOCH + timedelta(microseconds=round(number * 10**6 / per_second))
    return None


def _time_from_text(text: str, order: DateOrder | None) -> datetime:
    text = _FROM_THE_YEAR_DOWN.sub(r"\1-\2-\3 ", text)
    found = _YEAR_LAST.search(text)
    if found and found[2] == "-" and len(found[4]) == 2:
        raise ValueError("does not show which part is the year")
    if len(text) > _LONGEST:
        raise ValueError("is not a date and time")
    try:
        # What the text lacks comes from the default, so two defaults expose a partial date.
        one, other = (
            parser.parse(
                _AROUND_OFFSET.sub("", text),
                default=default.replace(tzinfo=None),
                dayfirst=found is not None and order is DateOrder.DAY_FIRST,
                tzinfos=_zone,
            )
            for default in (_EPOCH, _SPREADSHEET_EPOCH)
        )
        whole = one == other
    except LookupError as error:
        raise ValueError(f"names the zone {error}; write an offset such as -05:00") from None
    except (ValueError, ArithmeticError):
        if _DAY_WORD_YEAR.search(text):
            raise ValueError("is no date in English. Write dates like 2026-03-25") from None
        raise ValueError("is not a date and time") from None
    if not whole:
        raise ValueError("lacks the day, the month or the year")
    return one


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Return the zone for an offset. A name such as CST is ambiguous, and raises LookupError."""
    if offset is None and name:
        raise LookupError(name)
    return None if offset is None else tz.tzoffset(None, offset)


@dataclass
class Notation:
    """How one file writes numbers and times.

    Its methods raise a ValueError whose message continues "The value …".
    """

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
        """Record a guess for the user to check."""
        if guess not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(guess)

    def number(self, text: str, *, whole: bool = False) -> Decimal:
        """Parse a number. With `whole`, an ambiguous mark is one between thousands."""
        text = _clean_number(text)
        mark = self.decimal_mark or _decimal_mark_of(text)
        if mark is None and _is_ambiguous(text):
            mark = self._mark_shown or self._likely_mark(text, whole)
        number = None
        if len(text) <= _LONGEST:
            number = _parse_number(text, mark or DecimalMark.POINT)
        if number is None:
            raise ValueError("is not a number")
        return number

    def time(self, value: str | float) -> datetime:
        """Parse a date and time, a Unix time or a spreadsheet's day number, into UTC."""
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
            number := _parse_number(text.replace(",", "."), DecimalMark.POINT)
        ):
            if _ROUNDED.fullmatch(text):
                raise ValueError("was rounded by a spreadsheet; export the file again")
            if moment := _time_from_number(number):
                return moment
        else:
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        return _time_from_text(text, self._order(text))

    def _order(self, text: str) -> DateOrder | None:
        if not _needs_order(text):
            shown = _date_order_of(text)
            if shown and self.date_order not in (None, shown):
                raise ValueError(f"is not written {str(self.date_order).replace('_', ' ')}")
            return shown
        if self.date_order:
            return self.date_order
        if len(self._orders_shown) == 1:
            return next(iter(self._orders_shown))
        if not self._orders_shown and _has_dotted_date(text):
            self.note("Dates with dots were read as day.month.year.")
            return DateOrder.DAY_FIRST
        raise ValueError(
            "may have the day or the month first. Write dates like 2026-03-25, or give "
            f"{NextStep.SET_IMPORT_OPTION.link('the date order', field='date_order')}"
        )

    def _likely_mark(self, text: str, whole: bool) -> DecimalMark:
        if whole:
            return DecimalMark.COMMA if "." in text else DecimalMark.POINT
        if "." in text and self.point_is_usual:
            return DecimalMark.POINT
        raise ValueError(
            "may have a decimal mark or a mark between thousands. Write it without the "
            "latter, or give "
            f"{NextStep.SET_IMPORT_OPTION.link('the decimal mark', field='decimal_mark')}"
        )

    @cached_property
    def _mark_shown(self) -> DecimalMark | None:
        cells = (_clean_number(re.sub(r"[^\W\d]+$|\$", "", cell)) for cell in self._cells(_MEASURE))
        shown = set(filter(None, map(_decimal_mark_of, cells)))
        return shown.pop() if len(shown) == 1 else None

    @cached_property
    def _orders_shown(self) -> set[DateOrder]:
        return set(filter(None, map(_date_order_of, self._cells(_MOMENT))))

    def _cells(self, columns: re.Pattern[str]) -> Iterator[str]:
        for row in self.rows():
            for name, cell in row.items():
                if isinstance(cell, str) and len(cell) <= _LONGEST and columns.search(name):
                    yield cell
