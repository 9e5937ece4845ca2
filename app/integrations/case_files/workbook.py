"""Cases in an Excel workbook. One that is small only because it is packed is refused unparsed."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from typing import IO, Any

from app.core.errors import InvalidInput, RatchetError, TooLarge
from app.core.nesting import LARGEST_REQUEST
from app.integrations.case_files.columns import ColumnChoice, header_tests
from app.integrations.case_files.rows import MOST_CASES, CaseRecords, ReadContext, TableRow

_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_NUMBER_FORMAT = re.compile(r"(?P<whole>0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")

# A sheet, the number of a row, and its cells.
_Header = tuple[Any, int, list[str]]
HEADER_WITHIN = 30
LAST_ROW = 2**20
_LARGEST_UNPACKED = 256 * 2**20
_MOST_TAGS = 12_000_000
# A parser holds a row, a shared text or any other part whole. The widest row has half as many.
_MOST_TAGS_AT_ONCE = 200_000
_LARGEST_AT_ONCE = 16 * 2**20
_ROW_OR_TEXT = re.compile(rb"<(?:\w{1,20}:)?(?:row|si)\b")
_VALUE = re.compile(rb"</(?:\w{1,20}:)?(?:v|is)>")
_CHUNK = 2**20


class _Texts:
    """Reads cells as text, and counts its length, since many cells may share one long text."""

    def __init__(self, name: str) -> None:
        self._name, self._length = name, 0

    def of(self, cells: tuple[Any, ...]) -> list[str]:
        self._length += sum(len(cell.value) for cell in cells if isinstance(cell.value, str))
        if self._length > LARGEST_REQUEST:
            raise TooLarge(f"{self._name} holds over {LARGEST_REQUEST // 2**20} MiB of text.")
        return [_as_typed(cell) for cell in cells]


def read_workbook(content: bytes, context: ReadContext) -> CaseRecords:
    """Return the rows of the first sheet that has a header."""
    return CaseRecords(_rows(content, context), "row")


def _rows(content: bytes, context: ReadContext) -> Iterator[tuple[int, TableRow]]:
    name = context.name
    with _sheets(content, name) as sheets:
        (sheet, header_row, header), *others = _headers(sheets, context.choice, name)
        if others:
            context.remark(
                f"Ratchet read the sheet {sheet.title} of {name}, and not "
                f"{', '.join(other.title for other, _, _ in others)}."
            )
        names = tuple(each.strip() for each in header)
        yield header_row, TableRow(names, [])
        _, is_input, is_expected = header_tests(context.choice)
        used = [index for index, it in enumerate(names) if is_input([it]) or is_expected([it])]
        below = sheet.iter_rows(min_row=header_row + 1, max_col=len(header))
        typed = _Texts(name)
        for number, cells in enumerate(islice(below, LAST_ROW), header_row + 1):
            texts = typed.of(cells)
            if any(map(str.strip, texts)) and tuple(text.strip() for text in texts) != names:
                if any(isinstance(cells[index].value, date) for index in used):
                    context.remark(f"{name} has cells that hold dates. They read as 2026-03-31.")
                yield number, TableRow(names, texts)


@contextmanager
def _sheets(content: bytes, name: str) -> Iterator[list[Any]]:
    # Loaded only for a workbook, since it takes a third of a second.
    from openpyxl.reader.excel import ExcelReader

    try:
        reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        reader.archive = CheckedArchive(content, name)
        with warnings.catch_warnings(action="ignore"):
            reader.read()
        yield [sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"]
    except RatchetError:
        raise
    # openpyxl lets through whatever zipfile, its XML parser or its own lookups raise.
    except Exception:
        raise InvalidInput(
            f"{name} is a damaged, protected or older workbook, or another kind of archive. "
            "Save the cases as .xlsx, CSV or JSONL."
        ) from None


def _headers(sheets: list[Any], choice: ColumnChoice, name: str) -> list[_Header]:
    """Return each sheet's header. If none has one, the widest early row, for an error to name."""
    early: list[_Header] = []
    typed = _Texts(name)
    for sheet in sheets:
        # Many writers state a wrong size.
        sheet.reset_dimensions()
        filled = (
            (sheet, number, typed.of(cells))
            for number, cells in enumerate(islice(sheet.iter_rows(), LAST_ROW), 1)
            if any(cell.value is not None for cell in cells)
        )
        early += islice(filled, HEADER_WITHIN)
    if not early:
        raise InvalidInput(f"{name} is empty. It needs the columns `input` and `expected`.")
    for is_header in header_tests(choice):
        first_of_sheet: dict[str, _Header] = {}
        for row in early:
            if is_header(row[2]):
                first_of_sheet.setdefault(row[0].title, row)
        if first_of_sheet:
            return list(first_of_sheet.values())
    return [max(early, key=lambda row: sum(map(bool, row[2])))]


def _as_typed(cell: Any) -> str:
    """Return a cell as it was typed, such as 007 or 15%. An error such as #N/A is empty."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format or "")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, date | time | timedelta):
        return str(value)
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(value))


def _number(value: float, number_format: str) -> str:
    """Return a number padded as its format says, but never rounded."""
    # Excel itself shows 15 digits, which hides binary fractions.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    shown = _NUMBER_FORMAT.fullmatch(number_format)
    if not shown:
        return f"{number:f}"
    whole, _, decimals = f"{abs(number).scaleb(2 if shown['percent'] else 0):f}".partition(".")
    decimals = decimals.ljust(len(shown["decimals"] or ""), "0")
    digits = whole.zfill(len(shown["whole"])) + (f".{decimals}" if decimals else "")
    return f"{'-' if number < 0 else ''}{digits}{shown['percent']}"


class CheckedArchive(zipfile.ZipFile):
    """A workbook's archive, which refuses a part that is too large when that is first opened."""

    def __init__(self, content: bytes, name: str) -> None:
        super().__init__(io.BytesIO(content))
        self._name, self._tags = name, dict[str, int]()
        if sum(entry.file_size for entry in self.infolist()) > _LARGEST_UNPACKED:
            raise TooLarge(f"{name} unpacks to over {_LARGEST_UNPACKED // 2**20} MiB.")
        # openpyxl would first spend its time on the texts that the sheets share.
        for part in self.namelist():
            if part.startswith("xl/worksheets/sheet"):
                self._check(part)

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        """Open a part after checking its size."""
        self._check(name)
        return super().open(name, *arguments, **options)

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """Read a part whole after checking its size."""
        if self._check(name) > _MOST_TAGS_AT_ONCE:
            raise self._too_many_parts()
        return super().read(name, pwd)

    def _check(self, part: str) -> int:
        """Return how many tags a part has, or raise if they are too many."""
        if part not in self._tags:
            allowed = _MOST_TAGS - sum(self._tags.values())
            tags = pieces = filled = 0
            for found in self._pieces(part):
                counts = [piece.count(b"<") for piece in found]
                tags, pieces = tags + sum(counts) + len(found), pieces + len(found)
                filled += len(list(filter(_VALUE.search, found)))
                if tags > allowed or max(counts, default=0) > _MOST_TAGS_AT_ONCE:
                    raise self._too_many_parts()
                self._check_length(pieces, filled)
            self._tags[part] = tags
        return self._tags[part]

    def _pieces(self, part: str) -> Iterator[list[bytes]]:
        """Yield what lies between the starts of rows, or of shared texts."""
        rest = b""
        with super().open(part) as stream:
            while chunk := stream.read(_CHUNK):
                *found, rest = _ROW_OR_TEXT.split(rest + chunk)
                if len(rest) > _LARGEST_AT_ONCE or rest.count(b"<") > _MOST_TAGS_AT_ONCE:
                    raise self._too_many_parts()
                yield found
        yield [rest]

    def _check_length(self, pieces: int, filled_rows: int) -> None:
        if filled_rows > MOST_CASES + HEADER_WITHIN:
            raise InvalidInput(
                f"{self._name} has a sheet of over {MOST_CASES:,} rows, and a dataset holds at "
                f"most {MOST_CASES:,} cases. If the cases are in another sheet, save that alone."
            )
        if pieces > LAST_ROW + 1:
            raise TooLarge(
                f"{self._name} has over {LAST_ROW:,} rows or different texts. Save the cases alone."
            )

    def _too_many_parts(self) -> TooLarge:
        return TooLarge(
            f"{self._name} has more cells, styles or other parts than Ratchet reads. "
            "Save the cases alone, as .xlsx, CSV or JSONL."
        )
