"""Finds out who sent the request."""

from typing import Any

from flask import request

from app.core.database import engine
from app.domain.access import Caller, identify


def current_caller(other_key: str | None = None) -> Caller:
    with engine().connect() as connection:
        return identify(connection, key_in(request.headers) or other_key)


def key_in(headers: Any) -> str | None:
    scheme, _, token = header_text("Authorization", headers).partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    return header_text("X-Loop-Key", headers) or bearer or None


def header_text(name: str, headers: Any = None) -> str:
    """Headers come decoded as Latin-1, and a key or a name that a person chose may be any UTF-8."""
    text: str = (request.headers if headers is None else headers).get(name, "")
    return text.encode("latin-1").decode(errors="replace")
