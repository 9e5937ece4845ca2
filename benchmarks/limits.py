"""The time and memory that a request past each limit costs, under a cap on the web process.

python -m benchmarks.limits    (Linux only)

Each time stands beside that of a request which is just within the limit in bytes: 63 MiB of JSON,
nearly all of it spaces. Memory is counted from what the process held before the first request, so
it includes what earlier ones left behind.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from tests.support.installs import Install
from tests.support.oversized import (
    ALLOWANCE,
    HUGE_VALUE,
    JSON,
    LONG_TRACE,
    MIB,
    REFUSALS,
    Oversized,
    Target,
    capped,
)

_ENTRY = b'{"key": "k", "text": "a"}'
WITHIN = Oversized("within the limit", "memory", JSON, lambda: _ENTRY.ljust(63 * MIB), 201, "text")


def measure(target: Any, oversized: Any, idle: int) -> tuple[float, float]:
    """Seconds until the reply, and the most MiB that the web process held beyond `idle` bytes."""
    web, send, peak = target.install.process("web"), oversized.prepare(target), idle
    with capped(web), ThreadPoolExecutor(1) as sender:
        started = time.perf_counter()
        reply = sender.submit(send)
        while not reply.done():
            peak = max(peak, web.memory_info().rss)
            time.sleep(0.002)
        seconds = time.perf_counter() - started
    oversized.check(reply.result())
    return seconds, (peak - idle) / MIB


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        install = Install(Path(folder) / "home")
        try:
            _report(Target(install.up()))
        finally:
            install.remove()


def _report(target: Any) -> None:
    # The first use of MCP loads its SDK, which is no cost of a refusal.
    target.post("/mcp", JSON, b"{}", {})
    idle = target.install.process("web").memory_info().rss
    usual = median(measure(target, WITHIN, idle)[0] for _ in range(3))
    print(f"A request of 63 MiB is accepted in {usual:.2f} s. The cap is {ALLOWANCE // MIB} MiB.")
    for title, requests in (("Refused", REFUSALS), ("Cut to the limit", [LONG_TRACE, HUGE_VALUE])):
        print(f"\n{title}")
        figures = []
        for oversized in requests:
            figures.append(measure(target, oversized, idle))
            print(_line(oversized.name, *figures[-1], usual), flush=True)
        seconds, megabytes = zip(*figures, strict=True)
        print(_line("the median", median(seconds), median(megabytes), usual))
        print(_line("the most", max(seconds), max(megabytes), usual))


def _line(name: str, seconds: float, megabytes: float, usual: float) -> str:
    return f"  {name:40}{seconds:6.2f} s {seconds / usual:6.1f}x {megabytes:6.0f} MiB"


if __name__ == "__main__":
    main()
