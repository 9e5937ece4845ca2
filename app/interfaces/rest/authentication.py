"""Finds out who sent the request."""

from flask import request

from app.core.database import engine
from app.domain.access.callers import Caller, identify


def current_caller(other_key: str | None = None) -> Caller:
    with engine().connect() as connection:
        return identify(connection, header_text("X-Loop-Key") or _bearer_token() or other_key)


def header_text(name: str) -> str:
    """WSGI decodes headers as Latin-1, and a key or a name that a person chose may be any UTF-8."""
    return request.headers.get(name, "").encode("latin-1").decode(errors="replace")


def _bearer_token() -> str:
    scheme, _, token = header_text("Authorization").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
