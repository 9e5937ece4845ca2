"""The process that serves one local model. `launch` starts it and reads its one line of output."""

import json
import os
import signal
import sys

import psutil
import xllamacpp

from app.core.errors import RatchetError, Unavailable
from app.core.ports import claimable_port
from app.core.settings import settings
from app.integrations.local_models.weights import gguf_file

_CONTEXT_TOKENS = 8192


def start_server(name: str, key: str) -> xllamacpp.Server:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(gguf_file(name, settings().cache / "models"))
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = claimable_port("127.0.0.1")
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.n_ctx = _CONTEXT_TOKENS
    # One slot keeps one prompt prefix warm, which makes a call several times cheaper.
    parameters.n_parallel = 1
    parameters.cache_ram_mib = 512
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = _threads()
    try:
        return xllamacpp.Server(parameters)
    except RuntimeError as error:
        raise Unavailable(f"llama.cpp could not load {name}: {error}") from None


def _threads() -> int:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Hyperthreads slow a large machine down, but a small one needs them all.
    return min(usable, max(4, psutil.cpu_count(logical=False) or usable), 16)


def main() -> None:
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    request = json.loads(sys.stdin.readline())
    try:
        server = start_server(request["name"], request["key"])
    except RatchetError as error:
        print(json.dumps({"error": str(error)}), file=report, flush=True)
        return
    print(json.dumps({"url": f"{server.listening_address}/v1"}), file=report, flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
