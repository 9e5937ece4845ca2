"""Refuses a workbook that is small only because it is packed, before openpyxl parses it."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from app.core.errors import InvalidInput, TooLarge
from app.integrations.case_files.limits import MOST_CASES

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


class CheckedArchive(zipfile.ZipFile):
    """Counts each part's tags when it is first opened, so a part that nobody reads may be large."""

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
        self._check(name)
        return super().open(name, *arguments, **options)

    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        if self._check(name) > _MOST_TAGS_AT_ONCE:
            raise self._too_many_parts()
        return super().read(name, pwd)

    def _check(self, part: str) -> int:
        """Returns how many tags it has."""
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
        """What lies between the starts of rows, or of shared texts."""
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
