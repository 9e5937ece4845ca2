"""Finds out who sent the request."""

from flask import request

from app.core.database import transaction
from app.domain.access.callers import Caller, identify


def current_caller() -> Caller:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    # WSGI decodes headers as Latin-1, and a key that a person chose may be any UTF-8.
    key = (request.headers.get("X-Loop-Key") or bearer).encode("latin-1").decode(errors="replace")
    with transaction() as session:
        return identify(session, key)
