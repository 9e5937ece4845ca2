"""Keeps other web sites from using a browser to reach the service."""

from ipaddress import ip_address

from flask import request

from app.core.errors import Forbidden
from app.core.settings import host_name, is_loopback, settings


def check_host_and_origin() -> None:
    require_allowed(request.host, request.headers.get("Origin"))


def require_allowed(host: str, origin: str | None) -> None:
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
    """Any site can point a name of its own at this machine, but it cannot be a bare address."""
    if is_loopback(name) or name in (settings().host.lower(), *settings().extra_hosts):
        return True
    try:
        ip_address(name)
    except ValueError:
        return False
    return not is_loopback(settings().host)
