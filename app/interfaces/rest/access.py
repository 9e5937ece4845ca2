"""Finds out who sent a request, and refuses those that other web sites make through a browser."""

from ipaddress import ip_address
from typing import Any

from flask import request

from app.core.database import engine
from app.core.errors import Forbidden
from app.core.settings import host_name, is_loopback, settings
from app.domain.access import Caller, identify


def current_caller(other_key: str | None = None) -> Caller:
    """Return the caller of this request, by the key in its headers or else `other_key`."""
    with engine().connect() as connection:
        return identify(connection, key_in(request.headers) or other_key)


def key_in(headers: Any) -> str | None:
    """Return the key in X-Loop-Key, or else the bearer token."""
    scheme, _, token = header_text("Authorization", headers).partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    return header_text("X-Loop-Key", headers) or bearer or None


def header_text(name: str, headers: Any = None) -> str:
    """Return a header as UTF-8. Servers decode it as Latin-1, but a name may be any text."""
    text: str = (request.headers if headers is None else headers).get(name, "")
    return text.encode("latin-1").decode(errors="replace")


def check_host_and_origin() -> None:
    """Refuse this request unless its Host and Origin are allowed."""
    require_allowed(request.host, request.headers.get("Origin"))


def require_allowed(host: str, origin: str | None) -> None:
    """Raise `Forbidden` for a host name that is not ours, or another site's page."""
    if not _is_allowed(host_name(host)):
        raise Forbidden(
            "Ratchet does not answer to this host name. Add it to RATCHET_ALLOWED_HOSTS."
        )
    if origin is not None:
        address = origin.partition("://")[2]
        # Behind a proxy the Host may be rewritten, while the Origin keeps the public name.
        if address != host and host_name(address) not in settings().extra_hosts:
            raise Forbidden("Pages of other sites may not call Ratchet.")


def _is_allowed(name: str) -> bool:
    """Return whether it is our name or a bare address. Any site can point a name at us."""
    if is_loopback(name) or name in (settings().host.lower(), *settings().extra_hosts):
        return True
    try:
        ip_address(name)
    except ValueError:
        return False
    return not is_loopback(settings().host)
