"""Links that a person can follow from outside the service."""

from app.core.settings import DEFAULT_PORT, settings
from app.stack import last_state


def public_link(path: str) -> str:
    usual = f"http://127.0.0.1:{settings().port or DEFAULT_PORT}"
    return (settings().public_url or last_state().url or usual).rstrip("/") + path
