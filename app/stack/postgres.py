"""The home's own Postgres, on a private unix socket."""

import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote
from uuid import uuid4

import psutil
import psycopg

from app.core.account import as_server_account, hand_over, is_root, root_storage
from app.core.errors import Conflict, Unavailable
from app.core.programs import installed
from app.core.settings import settings
from app.stack.passwords import store_password
from app.stack.services import Service
from app.stack.state import try_lock

_NEW_VERSION = "18"


def url(sockets: Path) -> str:
    """Return the URL of the home's database."""
    login = f"ratchet:{store_password(sockets)}"
    return f"postgresql://{login}@/postgres?host={quote(str(sockets))}&port=5432"


def postgres_programs() -> Path:
    """Return the bin folder of the Postgres version that wrote the home's data."""
    marker = settings().home / "postgres" / "data" / "PG_VERSION"
    return installed("postgresql", marker.read_text().strip() if marker.exists() else _NEW_VERSION)


def storage() -> Path:
    """The home's `postgres` folder. For root it links to one that the server account can reach."""
    folder = settings().home / "postgres"
    if folder.is_symlink() and not folder.exists():
        raise Unavailable(
            f"This home's database, {folder.readlink()}, is gone. Put it back, or remove the "
            f"link {folder} to start empty."
        )
    if not folder.exists():
        target = root_storage("homes") / uuid4().hex if is_root() else folder
        target.mkdir(mode=0o700)
        hand_over(target)
        if target != folder:
            folder.symlink_to(target)
    return folder.resolve()


def lock_storage() -> IO[str]:
    """Lock the data folder. Raises Conflict if it is another home's, or in use."""
    if (settings().home / "postgres").is_symlink():
        _claim(storage(), settings().home)
    lock = try_lock(storage() / "in-use.lock")
    if lock is None:
        raise Conflict(f"Another Ratchet home is using {storage()}. Stop it first.")
    return lock


def _claim(folder: Path, home: Path) -> None:
    """Record whose the linked folder is, since a copy of that home links to it as well."""
    record = folder / "home"
    if record.exists():
        owner = Path(os.fsdecode(record.read_bytes()))
        if (owner / "postgres").resolve() == folder:
            if owner.samefile(home):
                return
            raise Conflict(
                f"This home links to the database of another Ratchet home, {owner}. Remove the "
                f"link {home / 'postgres'}, and copy the data with `ratchet backup` and `restore`."
            )
        record.unlink()
    with record.open("xb") as file:
        file.write(os.fsencode(home))


def service(sockets: Path) -> Service:
    """Return the service for Postgres, and create its data folder the first time."""
    data = storage() / "data"
    if not data.exists():
        _initialise(data)
    rules = data.with_name("pg_hba.conf")

    def prepare() -> None:
        _clear_remains(data, sockets)
        _require_password(data, rules, store_password(sockets))

    return Service(
        name="postgres",
        command=[
            str(postgres_programs() / "postgres"),
            "-D",
            str(data),
            "-k",
            str(sockets),
            "-h",
            "",
            "-p",
            "5432",
            f"--hba_file={rules}",
        ],
        is_ready=lambda: _accepts(url(sockets)),
        options=as_server_account(),
        stop_signal=signal.SIGINT,  # "Fast" shutdown: it does not wait for clients.
        grace_seconds=30,
        before_start=prepare,
    )


def _initialise(data: Path) -> None:
    # Built aside and renamed, so that a kill halfway leaves no broken data folder.
    partial = data.with_name("data.partial")
    shutil.rmtree(partial, ignore_errors=True)
    options = ["--username=ratchet", "--auth=trust", "--encoding=UTF8", "--locale=C"]
    unicode_rules = ["--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
    initdb = subprocess.run(
        [postgres_programs() / "initdb", "-D", partial, *options, *unicode_rules],
        capture_output=True,
        text=True,
        check=False,
        **as_server_account(),
    )
    if initdb.returncode:
        raise Unavailable(f"Postgres could not create its data folder: {initdb.stderr.strip()}")
    partial.rename(data)


def _require_password(data: Path, rules: Path, password: str) -> None:
    """A failure is left for the server to report, which meets the same cause when it starts."""
    with suppress(OSError):
        rules.write_text("local all all scram-sha-256\n")
        hand_over(rules)
    # The password is random, so stretching it would only slow every connection.
    subprocess.run(
        [
            postgres_programs() / "postgres",
            "--single",
            "-D",
            data,
            "--scram_iterations=1",
            "postgres",
        ],
        input=f"ALTER ROLE ratchet PASSWORD '{password}'".encode(),
        capture_output=True,
        check=False,
        **as_server_account(),
    )


def _accepts(database_url: str) -> bool:
    try:
        psycopg.connect(database_url, connect_timeout=2).close()
    except psycopg.OperationalError:
        return False
    return True


def _clear_remains(data: Path, sockets: Path) -> None:
    """After a kill -9, backends may live on, and the lock files may name a zombie or a reused pid.

    The caller holds the storage's lock, so whatever still runs in this folder is such a remnant.
    """
    if not (data / "postmaster.pid").exists():
        return
    remains = [
        process
        for process in psutil.process_iter(["name", "cwd"])
        if process.info["cwd"] == str(data) and process.info["name"] == "postgres"
    ]
    for process in remains:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(remains, timeout=3)
    (data / "postmaster.pid").unlink(missing_ok=True)
    (sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)
