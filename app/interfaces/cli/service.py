"""ratchet service install and remove."""

import click

from app.core.errors import InvalidInput
from app.core.settings import settings
from app.interfaces.cli.terminal import out, plain
from app.stack import Systemd, control, is_running, last_start, service_manager


@click.group()
def service() -> None:
    """Start Ratchet at boot or login, by systemd or launchd."""


@service.command()
def install() -> None:
    """Start Ratchet now, at each boot or login, and after a crash."""
    manager = service_manager()
    _require_secret_key_in_home()
    was_running = is_running()
    if was_running and not last_start():
        raise InvalidInput("The running service kept no settings. Run `ratchet down` first.")
    if not was_running:
        control.prepare_next_start()
    manager.install(start_now=not was_running)
    out.print(plain(f"Installed {manager.file}"))
    out.print(
        "Ratchet keeps running. From the next login on it starts by itself, with today's settings."
        if was_running
        else "Ratchet is starting. `ratchet status` shows when it is ready."
    )
    if isinstance(manager, Systemd):
        out.print("To start it at boot and keep it after you log out: `loginctl enable-linger`.")


@service.command()
def remove() -> None:
    """Undo the install. It stops a Ratchet that systemd or launchd started, and keeps all data."""
    manager = service_manager()
    was_installed = manager.remove()
    out.print(plain(f"Removed {manager.file}" if was_installed else "No service is installed."))


def _require_secret_key_in_home() -> None:
    file, given = settings().home / "secret.key", settings().secret_key
    start = last_start()
    is_elsewhere = not given and start and not start.is_readable
    if is_elsewhere or (given and not (file.exists() and file.read_text().strip() == given)):
        raise InvalidInput(
            "A service that starts by itself cannot get RATCHET_SECRET_KEY from a shell. "
            f"Write it to {file}, with the mode 0600, and run this again."
        )
