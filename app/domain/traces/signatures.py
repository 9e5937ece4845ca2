"""The index for text search: a Bloom filter of each trace's texts, called its signature.

Every four bytes in a row of the case-folded texts set one bit. A trace can hold a text only if it
has all of that text's bits, so a search reads the spans of few other traces. Signatures are
stored, so a change to the folding or the hash needs a migration that clears them.
"""

import re
import unicodedata
from collections.abc import Iterable
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    and_,
    case,
    cast,
    func,
    literal_column,
    or_,
    select,
    true,
)

from app.domain.traces.models import Trace
from app.integrations.trace_formats import Span

SEARCHED = ("name", "error", "input", "output")
_texts_of = attrgetter(*SEARCHED)
_GRAM_BYTES = 4
_ASCII = bytes(range(128))
# Fibonacci hashing, whose top bits serve for a signature of any size.
_MULTIPLIER = np.uint32(2_654_435_761)
_SMALLEST, _LARGEST = 64, 2**18
# A larger trace would set nearly every bit.
_LARGEST_TRACE = 32 * 2**20
# Hashing takes twelve times a text's size in memory, and is quickest within the CPU's cache.
_BYTES_AT_ONCE = 2**15
_MOST_BITS_TESTED = 32
# Letters that got their other case after Unicode 14. Postgres may know it, and Python not.
_NEWLY_CASED = re.compile(
    "[\u019b\u0264\u1c89\u1c8a\ua7cb-\ua7dc\U00010d50-\U00010d85\U00016ea0-\U00016ed3]"
)


def signature_size(span_bytes: int) -> int:
    """Return the bytes of the signature for spans of this size: a sixteenth to an eighth of it."""
    if span_bytes > _LARGEST_TRACE:
        return 0
    return 1 << min(max(span_bytes // 8, _SMALLEST), _LARGEST).bit_length() - 1


def texts_of(spans: Iterable[Span]) -> list[str]:
    """Return the texts in which a search looks."""
    return [text for span in spans for text in _texts_of(span) if text]


def signature_of(texts: Iterable[str], size: int, earlier: bytes | None = None) -> bytes:
    """Return a signature of `size` bytes, which also has the bits of an earlier one that size."""
    if not size:
        return b""
    content = b"\n".join(map(folded, texts))
    bits = np.zeros(8 * size, np.uint8)
    shift = np.uint32(33 - len(bits).bit_length())
    for start in range(0, len(content), _BYTES_AT_ONCE):
        hashes = _hashes(content[start : start + _BYTES_AT_ONCE + _GRAM_BYTES - 1])
        hashes >>= shift
        bits[hashes.astype(np.intp)] = 1
    packed = np.packbits(bits, bitorder="little")
    return (packed | np.frombuffer(earlier, np.uint8) if earlier else packed).tobytes()


def folded(text: str) -> bytes:
    """Return a form that is the same for all texts that ILIKE takes for equal, in any locale."""
    encoded = text.encode()
    if not text.isascii():
        # Folding is slow, and often only a few quotes or emoji lie beyond ASCII.
        others = encoded.translate(None, _ASCII).decode()
        if _casefolded(others) != others:
            return _casefolded(text).encode()
    return encoded.lower()


def _casefolded(text: str) -> str:
    # Locales differ over the dotted and the dotless i.
    return text.casefold().replace("\u0307", "").replace("\u0131", "i")


def may_hold(spellings: Iterable[str]) -> ColumnElement[bool]:
    """Return SQL that is true for every trace that holds one of these texts, and for few others."""
    wanted = [_tested_hashes(spelling) for spelling in spellings]
    if not all(wanted):
        return true()
    # The copy reads a large signature from its TOAST table once, rather than for each bit.
    copy = Trace.signature.op("||")(literal_column("''::bytea")).label("bits")
    size = cast(func.octet_length(Trace.signature), BigInteger).label("size")
    own = select(copy, size).correlate(Trace).offset(literal_column("0")).subquery()

    def has(hashed: int) -> ColumnElement[bool]:
        position = (own.c.size * literal_column(str(hashed))).op(">>")(literal_column("29"))
        return func.get_bit(own.c.bits, position) == literal_column("1")

    has_all = select(or_(*(and_(*map(has, hashes)) for hashes in wanted))).scalar_subquery()
    return case((func.octet_length(Trace.signature) > 0, has_all), else_=true())


def _tested_hashes(text: str) -> list[int]:
    """Return the hashes of a searched text, but for its letters whose case is in doubt."""
    known = "".join("\0" if unicodedata.category(it) in ("Cn", "Cs") else it for it in text)
    parts = _NEWLY_CASED.sub("\0", known).split("\0")
    hashes = {it for part in parts for it in _hashes(folded(part)).tolist()}
    # In the order of their hashes, they come from all over the text.
    return sorted(hashes)[:_MOST_BITS_TESTED]


def _hashes(content: bytes) -> NDArray[np.uint32]:
    count = max(len(content) - _GRAM_BYTES + 1, 0)
    grams: NDArray[np.uint32] = np.ndarray(count, "<u4", content, strides=(1,)).copy()
    grams *= _MULTIPLIER
    return grams
