"""URLs that people give for other services."""

import httpx


def web_url(text: str) -> httpx.URL | None:
    """None unless a request could be sent to it."""
    try:
        url = httpx.URL(text)
        has_host = url.scheme in ("http", "https") and bool(url.host.encode("idna"))
    except (httpx.InvalidURL, UnicodeError):
        return None
    return url if has_host and 0 <= (url.port or 0) < 2**16 else None
