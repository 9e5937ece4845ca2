"""A backup is a pg_dump archive. The database holds everything but the install's two keys."""

import os
import subprocess
import tempfile
from pathlib import Path

from psycopg.conninfo import make_conninfo
from sqlalchemy import inspect, make_url, text

from app.core.errors import Conflict, InvalidInput, Unavailable
from app.migrations.upgrade import connected, require_known, require_ours
from app.stack import postgres_programs

# A home that was only ever started has rows in other tables, but none in these.
_WORK = text(
    "SELECT EXISTS (TABLE projects) OR EXISTS (SELECT FROM tasks WHERE kind <> 'housekeeping')"
)


def back_up(database_url: str, target: Path) -> None:
    """Write a consistent backup, also while Ratchet runs. The file appears once it is whole."""
    if os.path.lexists(target):
        raise Conflict(f"{target} exists, and a backup overwrites nothing. Name a new file.")
    with connected(database_url) as connection:
        if not require_ours(connection):
            raise InvalidInput("This database holds nothing of Ratchet's. Check RATCHET_HOME.")
    if not target.parent.is_dir():
        raise InvalidInput(f"There is no folder {target.parent}. Create it first.")
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        partial = Path(folder) / "backup"
        partial.touch(mode=0o600)
        _run(
            "pg_dump",
            "--format=custom",
            "--exclude-table-data=pulses",
            f"--file={partial}",
            database_url=database_url,
        )
        partial.replace(target)


def require_restorable(archive: Path) -> None:
    """Raise unless a file is an intact backup that this version can open."""
    if not archive.is_file():
        raise InvalidInput(f"There is no file {archive}. Name one that `ratchet backup` wrote.")
    try:
        _run("pg_restore", f"--file={os.devnull}", str(archive))
        copy = _run(
            "pg_restore", "--data-only", "--table=alembic_version", "--file=-", str(archive)
        )
    except Unavailable as error:
        raise InvalidInput(f"{archive} is damaged, or is no backup of Ratchet's. {error}") from None
    stamps = copy.partition("FROM stdin;\n")[2].partition("\\.")[0].split()
    require_known(stamps, "This backup")


def require_no_work(database_url: str) -> None:
    """Raise if a database already holds projects or tasks."""
    with connected(database_url) as connection:
        if require_ours(connection) and connection.scalar(_WORK):
            raise Conflict(
                "This database already holds projects or tasks. It was left untouched. Restore "
                "into a new RATCHET_HOME or an empty database."
            )


def restore(database_url: str, archive: Path) -> None:
    """Restore a backup in one transaction, so that a failure changes nothing."""
    require_no_work(database_url)
    with connected(database_url) as connection:
        quote = connection.dialect.identifier_preparer.quote
        drops = "".join(
            f"DROP TABLE {quote(name)} CASCADE;" for name in inspect(connection).get_table_names()
        )
    with tempfile.NamedTemporaryFile() as script:
        _run("pg_restore", "--no-owner", "--no-privileges", f"--file={script.name}", str(archive))
        options = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"]
        _run(
            "psql",
            *options,
            f"--command={drops or 'SELECT'}",
            f"--file={script.name}",
            database_url=database_url,
        )


def _run(program: str, *arguments: str, database_url: str | None = None) -> str:
    command, environment = [str(postgres_programs() / program), *arguments], dict(os.environ)
    if database_url:
        url = make_url(database_url).set(drivername="postgresql")
        parts = {**url.translate_connect_args(username="user", database="dbname"), **url.query}
        # Every user of the machine can read a command line.
        if password := parts.pop("password", None):
            environment["PGPASSWORD"] = str(password)
        command += ["--no-password", f"--dbname={make_conninfo(**parts)}"]
    finished = subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if finished.returncode:
        raise Unavailable(finished.stderr.strip())
    return finished.stdout
