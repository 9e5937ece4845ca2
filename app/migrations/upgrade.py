"""Brings a database to this version, or refuses it untouched."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError

from app.core.database import make_engine
from app.core.errors import Conflict, Unavailable
from app.core.locks import Lock, hold

_REVISION_PREFIX = "ratchet_"


def upgrade(database_url: str, revision: str = "head") -> None:
    """Migrate a database to a revision, by default the newest."""
    with connected(database_url) as connection:
        hold(connection, Lock.MIGRATION)
        require_ours(connection)
        command.upgrade(alembic_config(connection), revision)


@contextmanager
def connected(database_url: str) -> Iterator[Connection]:
    """Yield a connection within one transaction."""
    engine = make_engine(database_url)
    try:
        with engine.begin() as connection:
            yield connection
    except DBAPIError as error:
        cause = str(error.orig).strip().splitlines()[0]
        raise Unavailable(
            f"Cannot use the database ({cause}). Check RATCHET_DATABASE_URL."
        ) from None
    finally:
        engine.dispose()


def alembic_config(connection: Connection | None = None) -> Config:
    """Return Alembic's configuration for Ratchet's revisions."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def require_ours(connection: Connection) -> bool:
    """Return whether a database has Ratchet's tables. Raises for a newer or foreign one."""
    if not inspect(connection).get_table_names():
        return False
    require_known(MigrationContext.configure(connection).get_current_heads(), "This database")
    return True


def require_current(database_url: str) -> None:
    """Raise unless a database is at this version's newest revision. Nothing is changed."""
    with connected(database_url) as connection:
        if not require_ours(connection):
            raise Conflict("RATCHET_DATABASE_URL names an empty database, and no service's.")
        stamp = MigrationContext.configure(connection).get_current_revision()
    if stamp != ScriptDirectory.from_config(alembic_config()).get_current_head():
        raise Conflict(f"The service runs an older Ratchet ({stamp}). Install the same version.")


def require_known(stamps: Sequence[str], what: str) -> None:
    """Raise unless this version has each of these revisions."""
    scripts = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    if stamps and {script.revision for script in scripts}.issuperset(stamps):
        return
    if stamps and stamps[0].startswith(_REVISION_PREFIX):
        raise Conflict(
            f"{what} was written by a newer Ratchet ({stamps[0]}). Nothing was changed. "
            "Upgrade Ratchet to open it."
        )
    raise Conflict(
        f"{what} holds another application's tables. Nothing was changed. Ratchet needs a "
        "database of its own."
    )
