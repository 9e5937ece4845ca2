"""The web process: Flask behind uvicorn, whose port ASGI applications can share."""

import logging

import uvicorn
from a2wsgi import WSGIMiddleware

from app.core.database import transaction
from app.core.keys import loop_key
from app.core.settings import DEFAULT_PORT, settings
from app.domain.access.keys import install_loop_key
from app.interfaces.rest.application import create_app


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with transaction() as session:
        install_loop_key(session, loop_key())
    uvicorn.run(
        WSGIMiddleware(create_app()),  # type: ignore[arg-type]
        host=settings().host,
        port=settings().port or DEFAULT_PORT,
        access_log=False,
        timeout_graceful_shutdown=3,
    )


if __name__ == "__main__":
    main()
