"""The process that serves one local model. `launch` starts it and reads its one line of output."""

import ctypes
import json
import os
import re
import signal
import sys
from pathlib import Path
from typing import Any

import psutil

from app.core.errors import RatchetError, Unavailable
from app.core.ports import claimable_port
from app.core.programs import installed
from app.core.settings import settings
from app.integrations.local_models.chat_templates import template_with_tools
from app.integrations.local_models.sharing import share_cores
from app.integrations.local_models.weights import gguf_file

# The cache for a longer context would take more memory than the model itself.
_MOST_CONTEXT_TOKENS = 32_768
_USUAL_CONTEXT_TOKENS = 8192
# In a GGUF header this key is followed by its type, a 32-bit number, and its value.
_CONTEXT_FIELD = re.compile(rb"\.context_length\x04\0\0\0(.{4})", re.DOTALL)


def start_server(name: str, key: str) -> Any:
    """Load a model into llama.cpp's server, on a free loopback port."""
    _load_openmp()
    import xllamacpp  # Only now can it be loaded everywhere.

    parameters = xllamacpp.CommonParams()
    path = gguf_file(name, settings().cache / "models")
    parameters.model.path = str(path)
    parameters.hostnames = ["127.0.0.1"]
    parameters.port = claimable_port("127.0.0.1")
    parameters.api_keys = [key]
    parameters.ui = False
    parameters.chat_template = template_with_tools(path) or ""
    parameters.n_ctx = _context_tokens(path)
    # A warm prompt prefix makes a call several times cheaper. The slot holds one, and the cache
    # the others. The cache is searched only when the slot has less than this share of a prompt.
    parameters.n_parallel = 1
    parameters.cache_ram_mib = 1024
    parameters.slot_prompt_similarity = 0.8
    # On a CPU, flash attention is slower for the few new tokens after a long prefix. Without it,
    # memory grows with the batch.
    parameters.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    parameters.n_ubatch = 128
    # Both are trial runs, which only delay the start on a CPU.
    parameters.fit_params = parameters.warmup = False
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = _threads()
    try:
        return xllamacpp.Server(parameters)
    except RuntimeError as error:
        raise Unavailable(f"llama.cpp could not load {name}: {error}") from None


def _context_tokens(path: Path) -> int:
    """Return the context that the model was trained for. gguf's reader would take seconds."""
    with path.open("rb") as file:
        found = _CONTEXT_FIELD.search(file.read(2**20))
    trained = int.from_bytes(found[1], "little") if found else _USUAL_CONTEXT_TOKENS
    return min(trained, _MOST_CONTEXT_TOKENS)


def _load_openmp() -> None:
    """llama.cpp's wheel needs this library from the system, and a bare Linux has none."""
    if sys.platform != "linux":
        return
    try:
        ctypes.CDLL("libgomp.so.1")
    except OSError:
        prefix = installed("libgomp", "15", instead="install your system's libgomp").parent
        ctypes.CDLL(str(prefix / "lib" / "libgomp.so.1.0.0"))


def _threads() -> int:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    # Hyperthreads slow a large machine down, but a small one needs them all.
    return min(usable, max(4, psutil.cpu_count(logical=False) or usable), 16)


def main() -> None:
    """Read the model's name and key from stdin, print its URL or an error, and serve it."""
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    request = json.loads(sys.stdin.readline())
    try:
        server = start_server(request["name"], request["key"])
    except RatchetError as error:
        print(json.dumps({"error": str(error)}), file=report, flush=True)
        return
    print(json.dumps({"url": f"{server.listening_address}/v1"}), file=report, flush=True)
    if sys.platform == "linux":
        share_cores(_threads())
    signal.pause()


if __name__ == "__main__":
    main()
