"""The command that lends this machine to a service that runs on another."""

import os

import click

from app.core.errors import InvalidInput
from app.core.processes import python_module
from app.core.settings import settings

_NEEDED = ("database_url", "redis_url", "secret_key")


@click.command()
@click.option(
    "--cases",
    type=click.IntRange(1, 32),
    metavar="N",
    help="The most cases of one evaluation that it runs at once. Default: 32.",
)
def worker(cases: int | None) -> None:
    """Run cases for another machine's service, until Ctrl-C.

    It needs that service's RATCHET_DATABASE_URL, RATCHET_REDIS_URL and RATCHET_SECRET_KEY, the
    same version of Ratchet, and each project's folder at the same path.
    """
    if missing := [f"RATCHET_{it.upper()}" for it in _NEEDED if not getattr(settings(), it)]:
        raise InvalidInput(
            f"Set {', '.join(missing)} to the values of the service that this worker is to join. "
            "That service must run on a Postgres and a Redis that this machine can reach."
        )
    if cases:
        os.environ["RATCHET_WORKER_CASES"] = str(cases)
    command = python_module("workers.join")
    os.execv(command[0], command)
