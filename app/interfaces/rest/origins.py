"""Keeps other web sites from using a browser to reach the service."""

from urllib.parse import urlsplit

from flask import request

from app.core.errors import Forbidden
from app.core.settings import is_loopback, settings


def check_host_and_origin() -> None:
    # On loopback reads need no key, so a site that points its name at 127.0.0.1 must be refused.
    if is_loopback(settings().host) and not is_loopback(
        urlsplit(f"//{request.host}").hostname or ""
    ):
        raise Forbidden("Ratchet listens on loopback. Call it as localhost or 127.0.0.1.")
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != request.host:
        raise Forbidden("Pages of other sites may not call Ratchet.")
