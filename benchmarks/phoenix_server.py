"""A throwaway Arize Phoenix, on loopback, with its telemetry and outside resources off."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

# Phoenix opens its gRPC port on every interface, whatever its host is, and has no setting for that.
_WITHOUT_GRPC = """
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main

async def stay_closed(self): pass

GrpcServer.__aenter__ = stay_closed
main()
"""
_CLOSED_OFF = {
    "PHOENIX_HOST": "127.0.0.1",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
}
_START_SECONDS = 300


@contextmanager
def running_phoenix(executable: Path, **settings: str) -> Iterator[str]:
    """Yields its URL. The executable is `bin/phoenix` of an environment that has arize-phoenix."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PHOENIX_", "OTEL_"))
    }
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        own = {"PHOENIX_PORT": str(port), "PHOENIX_WORKING_DIR": folder}
        server = subprocess.Popen(
            [executable.resolve().with_name("python"), "-c", _WITHOUT_GRPC, "serve"],
            env=inherited | settings | own | _CLOSED_OFF,
            cwd=folder,
            stdout=log,
            stderr=log,
        )
        try:
            url = f"http://127.0.0.1:{port}"
            if not _comes_up(server, url):
                log.seek(0)
                raise SystemExit(f"Phoenix did not start:\n{log.read()[-3000:]}")
            yield url
        finally:
            server.kill()
            server.wait()


def _comes_up(server: subprocess.Popen[bytes], url: str) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{url}/healthz", trust_env=False).is_success:
                return True
        time.sleep(0.5)
    return False
