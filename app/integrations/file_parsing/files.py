"""Opens a file of any size, whatever its compression and encoding, as often as a reader needs."""

import codecs
import gzip
import io
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self, TextIO

from app.core.errors import InvalidInput, TooLarge
from app.core.next_steps import NextStep
from app.core.text import not_text, recognise_encoding

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP_START = b"\x1f\x8b"
_CHUNK = 2**20
_SAMPLE = 2**18


@dataclass(frozen=True)
class InputFile:
    """A file or an upload that can be read more than once. `name` is for messages."""

    name: str
    open: Callable[[], BinaryIO]
    # Its gzip packing ends early, and this is as much as there is.
    is_cut_short: bool = False

    @classmethod
    def at(cls, path: Path, name: str) -> Self:
        """Return the file at a path."""
        return cls(name, lambda: path.open("rb"))

    def head(self, size: int) -> bytes:
        """Return its first bytes."""
        with self.open() as stream:
            return stream.read(size)


@dataclass(frozen=True)
class TextFile:
    """An input file whose encoding is known."""

    file: InputFile
    encoding: str
    has_stray_bytes: bool

    def open(self, newline: str | None = None) -> TextIO:
        """Open it as text, without a byte order mark. Stray bytes become U+FFFD."""
        stream = io.TextIOWrapper(self.file.open(), self.encoding, "replace", newline)
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        return stream


@contextmanager
def unpacked(file: InputFile, limit: int | None) -> Iterator[InputFile]:
    """Yield the file itself, or a temporary copy of at most `limit` bytes if it is gzip."""
    if not file.head(len(_GZIP_START)).startswith(_GZIP_START):
        yield file
        return
    with tempfile.NamedTemporaryFile() as copy, file.open() as packed:
        is_cut_short = False
        try:
            with gzip.GzipFile(fileobj=packed) as stream:
                while chunk := stream.read1(_CHUNK):
                    copy.write(chunk)
                    if limit and copy.tell() > limit:
                        raise TooLarge(
                            f"{file.name} unpacks to over {limit // 2**20} MiB, the most that a "
                            "request holds. A file of any size can be "
                            f"{NextStep.IMPORT_LARGE_FILE.link('imported in parts')}."
                        )
        except EOFError:
            is_cut_short = True
        except (gzip.BadGzipFile, zlib.error) as error:
            # What came before a failed checksum may be wrong anywhere.
            raise InvalidInput(f"{file.name} is a damaged gzip file: {error}.") from None
        copy.flush()
        yield replace(InputFile.at(Path(copy.name), file.name), is_cut_short=is_cut_short)


def as_text_file(file: InputFile) -> TextFile:
    """Return the file with its encoding, or raise InvalidInput if it is binary.

    The first accent may come after a gigabyte, so all of the file is looked at.
    """
    head = file.head(_SAMPLE)
    is_wide = head.count(0) >= len(head) / 10 or head.startswith(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8)
    )
    if not is_wide and _decodes(file, "utf-8"):
        return TextFile(file, "utf-8", has_stray_bytes=False)
    encoding = recognise_encoding(head if is_wide else _lines_beyond_ascii(file))
    if encoding is None:
        raise not_text(file.name)
    return TextFile(file, encoding, has_stray_bytes=not _decodes(file, encoding))


def _decodes(file: InputFile, encoding: str) -> bool:
    with file.open() as stream:
        try:
            for _ in codecs.iterdecode(iter(partial(stream.read, _CHUNK), b""), encoding):
                pass
        except UnicodeError:
            return False
    return True


def _lines_beyond_ascii(file: InputFile) -> bytes:
    sample = bytearray()
    with file.open() as stream:
        while len(sample) < _SAMPLE and (line := stream.readline(_SAMPLE)):
            if not line.isascii():
                sample += line
    return bytes(sample)


def as_stream(text: str, newline: str | None) -> TextIO:
    """Return text as a stream. StringIO would take four bytes for each character."""
    content = io.BytesIO(text.encode(errors="surrogatepass"))
    return io.TextIOWrapper(content, "utf-8", "surrogatepass", newline)
