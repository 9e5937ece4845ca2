"""Reads a request's body, within the limit."""

import gzip
import io
import zlib

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge, UnsupportedMediaType

from app.core.errors import InvalidInput, TooLarge
from app.core.nesting import LARGEST_REQUEST

# Parsed, a form's text takes up to fifty times as many bytes.
_LARGEST_FORM = 4 * 2**20


def limit_form() -> None:
    """Refuse a form that is too large. Flask would parse any size, or cut it silently."""
    if request.mimetype == "application/x-www-form-urlencoded":
        request.max_content_length = _LARGEST_FORM
        try:
            whole_body()
        except RequestEntityTooLarge:
            raise TooLarge(f"A form holds at most {_LARGEST_FORM // 2**20} MiB of text.") from None


def whole_body() -> bytes:
    """Return the body, or raise if it is too large."""
    body = request.get_data()
    if request.content_length is None:
        # Flask cuts a body of unknown length at the limit, and objects only to reading on.
        request.stream.read(1)
    return body


def decompressed_body() -> bytes:
    """Return the body after gzip or deflate, or raise if that is too large."""
    encoding = request.headers.get("Content-Encoding", "").strip().lower() or "identity"
    if encoding not in ("identity", "gzip", "deflate"):
        raise UnsupportedMediaType("Compress the body with gzip or deflate, or not at all.")
    body = whole_body()
    try:
        if encoding == "gzip":
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(LARGEST_REQUEST + 1)
        elif encoding == "deflate":
            body = _inflated(body)
    except (OSError, EOFError, zlib.error):
        raise InvalidInput(f"The body is not {encoding}, or it is cut off.") from None
    if len(body) > LARGEST_REQUEST:
        raise RequestEntityTooLarge
    return body


def _inflated(body: bytes) -> bytes:
    inflater = zlib.decompressobj()
    inflated = inflater.decompress(body, LARGEST_REQUEST + 1)
    if not inflater.eof and len(inflated) <= LARGEST_REQUEST:
        raise EOFError
    return inflated
