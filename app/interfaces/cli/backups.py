"""ratchet backup and restore. They load the database libraries only when they run."""

from pathlib import Path

import click

from app.core import clock
from app.core.errors import InvalidInput
from app.core.settings import settings
from app.interfaces.cli.terminal import json_option, out, plain, print_json
from app.stack import control

_KEY_ADVICE = (
    "Stored credentials open only with the same RATCHET_SECRET_KEY (secret.key in the home), "
    "which a backup leaves out."
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@json_option
def backup(file: Path | None, as_json: bool) -> None:
    """Write all records to FILE. Ratchet may be running."""
    from app.migrations.backups import back_up
    from app.stack import database_url

    if (
        not settings().database_url
        and not (settings().home / "stack.json").exists()
        and not (settings().home / "postgres").exists()
    ):
        raise InvalidInput(f"{settings().home} holds no data. Check RATCHET_HOME.")
    name = f"ratchet-{clock.now():%Y%m%dT%H%M%SZ}.backup"
    target = (file / name if file and file.is_dir() else file or Path(name)).absolute()
    with database_url() as url:
        back_up(url, target)
    if as_json:
        print_json({"path": str(target)})
    else:
        out.print(plain(f"Wrote {target}\n{_KEY_ADVICE}"))


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into a home or database that holds no work yet."""
    from app.migrations import backups
    from app.stack import database_url

    archive = file.absolute()
    backups.require_restorable(archive)
    if running := control.current():
        with database_url() as url:
            backups.require_no_work(url)
        control.down()
    try:
        with database_url() as url:
            backups.restore(url, archive)
    finally:
        if running:
            control.up(running.host, running.port)
    out.print(plain(f"Restored {file}. {_KEY_ADVICE}"))
