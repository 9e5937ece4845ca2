"""Workflows of 10 empty steps on Ratchet and on DBOS, on one Postgres, in alternating rounds.

In both, this process submits and a worker process runs. Latency is from before the submit to the
end of the last step, one workflow at a time. CPU is that of every process, Postgres and Redis
included, for a burst of workflows.
"""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from statistics import median

import psutil
from dbos import DBOSClient, WorkflowHandle

from app.core.database import transaction
from app.core.processes import ProcessGroup, python_module
from app.domain.tasks.lifecycle import submit
from app.domain.tasks.models import Task
from app.stack.services import ServiceGroup
from benchmarks.stores import celery, stores, worker

ROUNDS = 3
ONE_AT_A_TIME = 60
BURST = 400

# Submits a workflow. What it returns waits for it, and gives the time of its last step.
Start = Callable[[], Callable[[], float]]


@dataclass(frozen=True)
class Figures:
    latency_ms: float
    cpu_ms: float


@contextmanager
def ratchet() -> Iterator[Start]:
    from benchmarks.workflows import EMPTY_STEPS  # It reads the settings that stores() made.

    def start() -> Callable[[], float]:
        with transaction() as session:
            return partial(wait, str(submit(session, EMPTY_STEPS, {}).id))

    def wait(task_id: str) -> float:
        while True:
            with transaction() as session:
                if result := Task.get(session, task_id).result:
                    return float(result["finished"])
            time.sleep(0.1)

    group = ServiceGroup(threading.Event())
    try:
        ticking = [worker("ticks", "ticks", "--pool=solo"), celery("beat", "beat")]
        group.start([worker("short", "short", "--concurrency=2"), *ticking])
        yield start
    finally:
        group.stop()


@contextmanager
def dbos(polling_seconds: float) -> Iterator[Start]:
    command = python_module("benchmarks.dbos_worker", str(polling_seconds))
    peer = ProcessGroup(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        assert peer.process.stdout
        assert peer.process.stdout.readline() == b"ready\n"
        client = DBOSClient(system_database_url=os.environ["RATCHET_DATABASE_URL"])

        def start() -> Callable[[], float]:
            handle: WorkflowHandle[float] = client.enqueue(
                {"workflow_name": "empty_steps", "queue_name": "work"}
            )
            return partial(handle.get_result, polling_interval_sec=0.1)

        yield start
        client.destroy()
    finally:
        peer.end()


def cpu_seconds() -> float:
    total = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def measure(engine: AbstractContextManager[Start], samples: int) -> Figures:
    with engine as start:
        for wait in [start() for _ in range(30)]:
            wait()
        time.sleep(2)
        latencies = []
        for number in range(samples):
            time.sleep(number % 10 / 1000)  # Keeps submits out of step with a poller.
            started = time.time()
            latencies.append(start()() - started)
        before = cpu_seconds()
        for wait in reversed([start() for _ in range(BURST)]):
            wait()
        return Figures(1000 * median(latencies), 1000 * (cpu_seconds() - before) / BURST)


def main() -> None:
    contenders: dict[str, Callable[[], Figures]] = {
        "Ratchet": lambda: measure(ratchet(), ONE_AT_A_TIME),
        "DBOS, polling every 10 ms": lambda: measure(dbos(0.01), ONE_AT_A_TIME),
        "DBOS, polling every 1 s (its default)": lambda: measure(dbos(1), 10),
    }
    with stores():
        rounds = [[run() for run in contenders.values()] for _ in range(ROUNDS)]
    medians = [
        Figures(median(each.latency_ms for each in column), median(each.cpu_ms for each in column))
        for column in zip(*rounds, strict=True)
    ]
    ours = medians[0]
    for name, found in zip(contenders, medians, strict=True):
        print(
            f"{name}: {found.latency_ms:.1f} ms latency, {found.cpu_ms:.1f} ms CPU. Ratchet takes "
            f"{ours.latency_ms / found.latency_ms:.2f}x and {ours.cpu_ms / found.cpu_ms:.2f}x"
        )


if __name__ == "__main__":
    main()
