"""How long a submit over REST takes as 10,000 tasks pile up behind a stopped worker."""

import time
from statistics import median

import httpx
import psutil

from benchmarks.scratch import scratch_home

QUEUED = 10_000
SAMPLE = 500


def main() -> None:
    with scratch_home() as scratch:
        status = scratch.json("up")
        key = (scratch.home / "loop.key").read_text().strip()
        api = httpx.Client(base_url=status["url"], headers={"X-Loop-Key": key}, trust_env=False)
        project = api.post("/api/projects", json={"path": str(scratch.folder)}).json()
        worker = next(
            psutil.Process(each["pid"])
            for each in status["processes"]
            if each["name"] == "worker-short"
        )
        worker.suspend()
        latencies = []
        for _ in range(QUEUED + SAMPLE):
            started = time.perf_counter()
            api.post(f"/api/projects/{project['id']}/detect").raise_for_status()
            latencies.append(1000 * (time.perf_counter() - started))
        queued = next(
            line
            for line in api.get("/metrics").text.splitlines()
            if '"detect",state="queued"' in line
        )
    first, last = median(latencies[:SAMPLE]), median(latencies[-SAMPLE:])
    print(queued)
    print(
        f"Submit: {first:.1f} ms, then {last:.1f} ms with {QUEUED:,} queued ({last / first:.2f}x)"
    )


if __name__ == "__main__":
    main()
