"""Sends a Python program's model requests to Ratchet's gateway. Python imports it at start-up.

Only the address of a request changes, just before it leaves the HTTP client. This file runs in the
project's own Python, so it uses only the standard library, and nothing newer than Python 3.9.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import re
import socket
import sys
import threading
from typing import Any
from urllib.parse import urlsplit

_GATEWAY = os.environ.get("RATCHET_GATEWAY", "")
_MODEL_URLS = re.compile(os.environ.get("RATCHET_GATEWAY_PATTERN", "(?!)"))
_DRY_RUN = os.environ.get("RATCHET_DRY_RUN")
# One that Python reserves for no debugger or profiler.
_MONITOR_ID = 4
_ADDRESS = urlsplit(_GATEWAY)
# These fake the network below the HTTP clients, and must see the address that a test expects.
_MOCKS = ("respx", "vcr", "httpretty", "mocket")
_model_hosts: set[str] = set()


def _redirected(method: Any, url: str) -> str | None:
    """Return the gateway's address for a request that may be to a model."""
    if str(method).upper() != "POST" or any(name in sys.modules for name in _MOCKS):
        return None
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    if parts.scheme not in ("http", "https") or host == _ADDRESS.netloc:
        return None
    if _MODEL_URLS.search(f"{parts.scheme}://{host}{parts.path}"):
        _model_hosts.add(host)
    elif host not in _model_hosts:
        return None
    query = f"?{parts.query}" if parts.query else ""
    return f"{_GATEWAY}/{parts.scheme}/{host}{parts.path or '/'}{query}"


def _origin(scheme: str, host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    is_usual = port in (None, 443 if scheme == "https" else 80)
    return f"{scheme}://{host}" if is_usual else f"{scheme}://{host}:{port}"


def _path(url: str) -> str:
    return url[len(f"http://{_ADDRESS.netloc}") :]


def _patch_httpx(httpx: Any) -> None:
    def patch(kind: Any, name: str) -> None:
        send = getattr(kind, name)

        def redirect(transport: Any, request: Any) -> Any:
            pool = getattr(transport, "_pool", None)
            url = not getattr(pool, "_uds", None) and _redirected(request.method, str(request.url))
            if not url:
                return send(transport, request)
            if "Proxy" in type(pool).__name__:
                # The gateway is on loopback, and goes through the proxy itself.
                vars(transport).setdefault("_ratchet_direct", kind(verify=False))
                transport = transport._ratchet_direct
            parts = {key: getattr(request, key) for key in ("headers", "stream", "extensions")}
            return send(transport, httpx.Request(request.method, url, **parts))

        async def redirect_async(transport: Any, request: Any) -> Any:
            return await redirect(transport, request)

        setattr(kind, name, redirect_async if "async" in name else redirect)

    patch(httpx.HTTPTransport, "handle_request")
    patch(httpx.AsyncHTTPTransport, "handle_async_request")


def _patch_aiohttp(aiohttp: Any) -> None:
    send = aiohttp.ClientSession._request

    async def redirect(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        given = session._build_url(str_or_url)
        if url := _redirected(method, str(given)):
            str_or_url, options = type(given)(url, encoded=True), {**options, "proxy": None}
            # It reads no port in NO_PROXY, and would take a dry run's proxy to the gateway.
            session._trust_env = session._trust_env and not _DRY_RUN
        return await send(session, method, str_or_url, **options)

    aiohttp.ClientSession._request = redirect


def _patch_urllib3(pools: Any) -> None:
    """This covers requests and botocore."""
    send = pools.HTTPConnectionPool.urlopen
    gateway = pools.HTTPConnectionPool(_ADDRESS.hostname, _ADDRESS.port, maxsize=32)

    def redirect(pool: Any, method: str, url: str, *arguments: Any, **options: Any) -> Any:
        whole = _origin(pool.scheme, pool.host, pool.port) + url if url.startswith("/") else url
        if target := _redirected(method, whole):
            options.setdefault("timeout", pool.timeout)
            if len(arguments) < 2 and options.get("headers") is None:
                options["headers"] = pool.headers
            pool, url = gateway, _path(target)
        return send(pool, method, url, *arguments, **options)

    pools.HTTPConnectionPool.urlopen = redirect


def _patch_http_client(client: Any) -> None:
    """This covers urllib."""
    send = client.HTTPConnection.request

    def redirect(
        connection: Any, method: str, url: str, body: Any = None, headers: Any = (), **options: Any
    ) -> Any:
        headers, whole = dict(headers or ()), url
        if url.startswith("/"):
            host = connection._tunnel_host or connection.host
            port = connection._tunnel_port if connection._tunnel_host else connection.port
            whole = _origin("https" if connection.default_port == 443 else "http", host, port) + url
        if target := _redirected(method, whole):
            connection.close()
            address = (_ADDRESS.hostname, _ADDRESS.port or 0)
            connection.sock = socket.create_connection(address, connection.timeout)
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # The connection's next request must go to its own host again.
            headers = {key: value for key, value in headers.items() if key.lower() != "connection"}
            url, headers["Connection"] = _path(target), "close"
        return send(connection, method, url, body, headers, **options)

    client.HTTPConnection.request = redirect


_PATCHES = {
    "httpx": _patch_httpx,
    "httpx2": _patch_httpx,
    "aiohttp": _patch_aiohttp,
    "urllib3.connectionpool": _patch_urllib3,
    "http.client": _patch_http_client,
}


class _PatchingFinder:
    """Patches each HTTP client when the program imports it, so that unused ones cost nothing."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in _PATCHES:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_patch(module: Any) -> None:
            execute(module)
            if module.__name__ == name:
                try:
                    _PATCHES[name](module)
                except AttributeError as error:
                    print(f"Ratchet cannot see requests through {name}: {error}", file=sys.stderr)

        loader.exec_module = execute_and_patch
        return spec


def _cut_off(rules: dict[str, Any]) -> None:
    """For a dry run: refuse connections that are not to Ratchet, and end at a write tool."""
    closed = ("127.0.0.1", rules["closed_port"])
    allowed = {*rules["allowed"], "{}:{}".format(*closed)}
    tools, project = set(rules["write_tools"]), os.getcwd()  # noqa: PTH109

    def report() -> None:
        with socket.create_connection(closed) as connection:
            connection.recv(1)

    def check_connection(event: str, details: tuple[Any, ...]) -> None:
        address = details[1] if event == "socket.connect" else None
        if isinstance(address, tuple) and "{}:{}".format(*address) not in allowed:
            report()
            raise ConnectionRefusedError("Ratchet allows no connection during a dry run.")

    def check_code(code: Any) -> None:
        # A model in this very process needs no connection. A class's body lacks the flag 1.
        is_tool = code.co_name in tools and code.co_flags & 1
        path = code.co_filename
        if is_tool and path.startswith(project) and "site-packages" not in path:
            report()
            os._exit(1)

    sys.addaudithook(check_connection)
    if monitoring := getattr(sys, "monitoring", None):

        def check_once(code: Any, _: int) -> Any:
            check_code(code)
            return monitoring.DISABLE

        monitoring.use_tool_id(_MONITOR_ID, "ratchet")
        monitoring.register_callback(_MONITOR_ID, monitoring.events.PY_START, check_once)
        monitoring.set_events(_MONITOR_ID, monitoring.events.PY_START)
    else:
        for install in (sys.settrace, threading.settrace):
            install(lambda frame, *_: check_code(frame.f_code))


def _run_hidden_sitecustomize() -> None:
    """Run the file of this name that the project or its Python has, which this one hides."""
    here = os.path.dirname(__file__)  # noqa: PTH120  pathlib would slow every start
    others = [folder for folder in sys.path if folder != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if _GATEWAY:
    sys.meta_path.insert(0, _PatchingFinder())
    for _name in _PATCHES.keys() & sys.modules.keys():
        _PATCHES[_name](sys.modules[_name])
    if _DRY_RUN:
        _cut_off(importlib.import_module("json").loads(_DRY_RUN))
_run_hidden_sitecustomize()
