"""The web process: Flask and MCP behind one uvicorn."""

import asyncio
import sys
from functools import partial
from importlib import import_module
from typing import Any

import uvicorn
from a2wsgi import WSGIMiddleware

from app.core.database import transaction
from app.core.errors import RatchetError
from app.core.garbage import collect_less_often
from app.core.keys import loop_key
from app.core.logs import log_as_json
from app.core.settings import DEFAULT_PORT, require_safe_auth, settings
from app.domain.access import install_loop_key
from app.interfaces.rest.application import create_app
from app.interfaces.web.application import add_web_admin

# A batch of spans is many short-lived objects.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


async def _serve(flask: WSGIMiddleware, scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] == "http" and f"{scope['path']}/".startswith("/mcp/"):
        # Loaded on first use, since the SDK would add a second to each start.
        transports = await asyncio.to_thread(import_module, "app.interfaces.mcp.transports")
        await transports.serve(scope, receive, send)
    else:
        await flask(scope, receive, send)


def main() -> None:
    """Serve until the process is stopped."""
    log_as_json()
    require_safe_auth(settings().host)
    with transaction() as session:
        install_loop_key(session, loop_key())
    # Before the operations load, and again to set aside what they made.
    collect_less_often(_OBJECTS_BETWEEN_COLLECTIONS)
    application = create_app()
    add_web_admin(application)
    collect_less_often(_OBJECTS_BETWEEN_COLLECTIONS)
    uvicorn.run(
        partial(_serve, WSGIMiddleware(application)),  # type: ignore[arg-type]
        interface="asgi3",
        host=settings().host,
        port=settings().port or DEFAULT_PORT,
        access_log=False,
        log_config=None,
        timeout_graceful_shutdown=3,
    )


if __name__ == "__main__":
    try:
        main()
    except RatchetError as error:
        sys.exit(str(error))
