"""Kills random processes 100 times while tasks run, and then checks that nothing was lost.

The choice of victims and pauses is seeded. Usage: python -m benchmarks.soak [SEED]
"""

import logging
import random
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from uuid import UUID

import psutil
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from app.core.database import transaction
from app.core.settings import settings
from app.domain.projects.models import Project
from app.domain.tasks import lifecycle
from app.domain.tasks.models import Task, TaskState
from app.stack.services import ServiceGroup
from benchmarks.stores import celery, stores, worker

KILLS = 100
UNFINISHED = 12
# Each victim's share of the kills.
VICTIMS = {
    "pool child": 50,
    "worker-a": 10,
    "worker-b": 10,
    "ticks": 6,
    "beat": 6,
    "redis": 10,
    "postgres": 8,
}


class Soak:
    def __init__(self, group: ServiceGroup, seed: int) -> None:
        self.group, self.random = group, random.Random(seed)
        self.ledger = settings().home / "ledger"
        self.accepted: list[UUID] = []
        self.kills: Counter[str] = Counter()
        self.resumed_by_hand = 0

    def run(self) -> None:
        for victim in self.random.choices(list(VICTIMS), list(VICTIMS.values()), k=KILLS):
            self.wait(self.random.uniform(0.5, 3), submitting=True)
            while not (process := self.find(victim)):
                self.wait(0.2, submitting=True)
            with suppress(psutil.NoSuchProcess):
                process.kill()
                self.kills[victim] += 1
        self.wait(10, submitting=False)  # Postgres may have been the last victim.
        deadline = time.monotonic() + 180
        while self.unfinished() and time.monotonic() < deadline:
            self.wait(1, submitting=False)

    def find(self, victim: str) -> psutil.Process | None:
        with suppress(KeyError, IndexError, psutil.NoSuchProcess):
            if victim != "pool child":
                return psutil.Process(self.group.pids[victim])
            return random.choice(
                [
                    child
                    for name in ("worker-a", "worker-b")
                    if (pool := self.find(name))
                    for child in pool.children()
                ]
            )
        return None

    def wait(self, seconds: float, submitting: bool) -> None:
        """Plays the supervisor, a client, and the person who resumes what auto_resume gave up."""
        from benchmarks.workflows import PAID_STEPS  # It reads the settings that stores() made.

        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.group.restart_exited()
            with suppress(DBAPIError):
                unfinished = self.unfinished()
                for stopped in (task for task in unfinished if task.state is TaskState.INTERRUPTED):
                    with transaction() as session:
                        lifecycle.resume_task(session, stopped.id, "The soak")
                    self.resumed_by_hand += 1
                if submitting and len(unfinished) < UNFINISHED:
                    with transaction() as session:
                        task = lifecycle.submit(
                            session, PAID_STEPS, {"ledger": str(self.ledger)}, auto_resume=True
                        )
                    self.accepted.append(task.id)
            time.sleep(0.05)

    def unfinished(self) -> list[Task]:
        with transaction() as session:
            return list(session.scalars(select(Task).where(Task.finished_at.is_(None))))

    def faults(self) -> dict[str, int]:
        from benchmarks.workflows import STEPS

        # For each call, the tokens of the runs that paid for it.
        payers = defaultdict(list)
        for line in self.ledger.read_text().splitlines():
            payers[line.split()[0]].append(int(line.split()[1]))
        with transaction() as session:
            tasks = [Task.get(session, task_id) for task_id in self.accepted]
            rows = Counter(session.scalars(select(Project.name)))
        resumes = sum(task.token - 1 for task in tasks)
        in_flight = sum(len(tokens) - 1 for tokens in payers.values())
        names = [(task, f"{task.id}/{number}") for task in tasks for number in range(STEPS)]
        print(f"{len(tasks)} tasks, {resumes} resumes ({self.resumed_by_hand} not automatic)")
        print(f"{in_flight} calls were in flight at a kill, and made again")
        return {
            "tasks lost": sum(task.state is not TaskState.SUCCEEDED for task in tasks),
            "rows missing or doubled": sum(rows[name] != 1 for _, name in names),
            "recorded calls repeated": sum(
                max(payers[name], default=0) != (task.result or {}).get(name)
                for task, name in names
            ),
            "tasks with uncharged calls": sum(
                task.calls < sum(len(payers[f"{task.id}/{number}"]) for number in range(STEPS))
                for task in tasks
            ),
        }


def main(seed: int) -> None:
    with stores(RATCHET_LEASE_SECONDS="3") as group:
        pools = [worker(name, "short", "--concurrency=2") for name in ("worker-a", "worker-b")]
        group.start([*pools, worker("ticks", "ticks", "--pool=solo"), celery("beat", "beat")])
        soak = Soak(group, seed)
        soak.run()
        print(f"Seed {seed}: {soak.kills.total()} kills, {dict(soak.kills)}")
        faults = soak.faults()
    print(faults)
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
