"""Times as programs and spreadsheets write them. A ValueError says what is wrong with one."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from enum import StrEnum

from dateutil import parser, tz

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


class DateOrder(StrEnum):
    DAY_FIRST = "day_first"
    MONTH_FIRST = "month_first"


def order_shown(text: str) -> DateOrder | None:
    if found := _YEAR_LAST.search(text):
        first, second = int(found[1]), int(found[3])
        if second <= 12 < first <= 31:
            return DateOrder.DAY_FIRST
        if first <= 12 < second <= 31:
            return DateOrder.MONTH_FIRST
    return None


def needs_order(text: str) -> bool:
    found = _YEAR_LAST.search(text)
    return found is not None and int(found[1]) != int(found[3]) and not order_shown(text)


def has_dotted_date(text: str) -> bool:
    found = _YEAR_LAST.search(text)
    return found is not None and found[2] == "."


def from_number(number: Decimal) -> datetime | None:
    """Unix time in seconds down to nanoseconds, or a spreadsheet's days, which have no zone."""
    if _SPREADSHEET_DAYS[0] <= number < _SPREADSHEET_DAYS[1]:
        moment = _SPREADSHEET_EPOCH + timedelta(milliseconds=round(number * 86_400_000))
        return moment.replace(tzinfo=None)
    for per_second in (1, 10**3, 10**6, 10**9):
        if _SECONDS[0] * per_second <= number < _SECONDS[1] * per_second:
            return _EPOCH + timedelta(microseconds=round(number * 10**6 / per_second))
    return None


def from_text(text: str, order: DateOrder | None) -> datetime:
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
    """An abbreviation such as CST or IST stands for several zones."""
    if offset is None and name:
        raise LookupError(name)
    return None if offset is None else tz.tzoffset(None, offset)
