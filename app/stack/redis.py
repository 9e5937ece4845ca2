"""The home's own Redis, on a private unix socket. It keeps nothing on disk."""

from pathlib import Path

from app.core.account import as_server_account, hand_over
from app.core.programs import installed
from app.stack.passwords import store_password
from app.stack.services import Service, accepts_connections


def url(sockets: Path) -> str:
    """Return the URL of the home's Redis."""
    return f"redis+socket://:{store_password(sockets)}@{sockets / 'redis.sock'}"


def programs() -> Path:
    """Return the bin folder of Redis."""
    return installed("redis-server", "8")


def service(sockets: Path) -> Service:
    """Return the service for Redis."""
    path = str(sockets / "redis.sock")
    listening = ["--port", "0", "--unixsocket", path, "--unixsocketperm", "700"]
    config = sockets / "redis.conf"

    def write_config() -> None:
        # Every user of the machine can read a command line.
        config.write_text(f"requirepass {store_password(sockets)}\n")
        hand_over(config)

    return Service(
        name="redis",
        command=[
            str(programs() / "redis-server"),
            str(config),
            *listening,
            "--save",
            "",
            "--locale-collate",
            "C",
        ],
        is_ready=lambda: accepts_connections(path),
        options=as_server_account(),
        before_start=write_config,
    )
