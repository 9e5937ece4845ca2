"""Brings a database to this version, or refuses it untouched."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, inspect, select
from sqlalchemy.exc import DBAPIError

from app.core.database import engine
from app.core.errors import Conflict, Unavailable

_MIGRATION_LOCK = 0x52415443
_REVISION_PREFIX = "ratchet_"


def upgrade() -> None:
    try:
        with engine().begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config = alembic_config(connection)
            _require_ours(connection, ScriptDirectory.from_config(config))
            command.upgrade(config, "head")
    except DBAPIError as error:
        cause = str(error.orig).strip().splitlines()[0]
        raise Unavailable(
            f"Cannot use the database ({cause}). Check RATCHET_DATABASE_URL."
        ) from None


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def _require_ours(connection: Connection, scripts: ScriptDirectory) -> None:
    stamps = MigrationContext.configure(connection).get_current_heads()
    known = {script.revision for script in scripts.walk_revisions()}
    if known.issuperset(stamps) and (stamps or not inspect(connection).get_table_names()):
        return
    if stamps and stamps[0].startswith(_REVISION_PREFIX):
        raise Conflict(
            f"A newer Ratchet wrote this database ({stamps[0]}). It was left untouched. "
            "Upgrade Ratchet to open it."
        )
    raise Conflict(
        "This database holds another application's tables. It was left untouched. Point "
        "RATCHET_DATABASE_URL at an empty database."
    )
