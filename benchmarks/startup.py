"""How long a warm `ratchet up` takes, beside importing what one of its workers imports."""

import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

from benchmarks.scratch import scratch_home

ROUNDS = 5


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def main() -> None:
    starts, imports = [], []
    load_worker = [sys.executable, "-c", "import workers.celery_app"]
    with scratch_home() as scratch:
        scratch.ratchet("up")
        for _ in range(ROUNDS):
            scratch.ratchet("down")
            imports.append(seconds(lambda: subprocess.run(load_worker, check=True)))
            starts.append(seconds(lambda: scratch.ratchet("up")))
    print(
        f"A warm up takes {median(starts):.1f} s, at most {max(starts):.1f} s (target: 15), "
        f"which is {median(starts) / median(imports):.0f}x one worker's imports"
    )


if __name__ == "__main__":
    main()
