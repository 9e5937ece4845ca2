"""The peer of `benchmarks.engine`: the same 10 steps on DBOS, in a worker process of its own."""

import os
import signal
import sys
import time

from dbos import DBOS

STEPS = 10


@DBOS.step()
def step() -> dict[str, bool]:
    return {"done": True}


@DBOS.workflow(name="empty_steps")
def empty_steps() -> float:
    for _ in range(STEPS):
        step()
    return time.time()


def launch(polling_seconds: float) -> None:
    """With no Conductor key, no exporter and no upgrades, it talks to Postgres only."""
    DBOS(
        config={
            "name": "peer",
            "system_database_url": os.environ["RATCHET_DATABASE_URL"],
            "enable_otlp": False,
            "auto_upgrade": False,
        }
    )
    DBOS.launch()
    DBOS.register_queue("work", polling_interval_sec=polling_seconds, on_conflict="always_update")


if __name__ == "__main__":
    launch(float(sys.argv[1]))
    print("ready", flush=True)
    signal.pause()
