"""Numbers with either decimal mark, and with any mark between thousands."""

import re
import unicodedata
from decimal import Decimal
from enum import StrEnum

_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}})"
        rf"(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?"
    )
    for mark, decimal, thousands in ((DecimalMark.POINT, ".", ","), (DecimalMark.COMMA, ",", "."))
}


def tidy(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip().replace("\u2212", "-")
    return _SPACED_THOUSANDS.sub("", text)


def reads_either_way(text: str) -> bool:
    """1,234 is above a thousand in London, and below two in Paris."""
    return bool(_EITHER_WAY.fullmatch(text))


def mark_shown(text: str) -> DecimalMark | None:
    """The decimal mark of whoever wrote this, if it tells."""
    fitting = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
    return fitting[0] if len(fitting) == 1 else None


def parse_number(text: str, mark: DecimalMark) -> Decimal | None:
    if not _NUMBER[mark].fullmatch(text):
        return None
    if mark is DecimalMark.COMMA:
        return Decimal(text.replace(".", "").replace(",", "."))
    return Decimal(text.replace(",", ""))
