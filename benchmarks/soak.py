"""Kills random processes 100 times while tasks run, and then checks that nothing was lost.

Some of the tasks are evaluations that are spread over two workers of cases. The choice of victims
and pauses is seeded. Usage: python -m benchmarks.soak [SEED [KILLS]]
"""

import json
import logging
import random
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from uuid import UUID, uuid4

import psutil
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from app.core.database import transaction
from app.core.settings import settings
from app.domain.agents import BindingEdit, add_agent
from app.domain.datasets import import_dataset
from app.domain.execution import RolloutRow
from app.domain.projects import add_local_project
from app.domain.projects.models import Project
from app.domain.tasks import Limits, lifecycle
from app.domain.tasks.models import BatchCall, Task, TaskState
from app.stack.services import ServiceGroup
from benchmarks.stores import celery, stores, worker

KILLS = 100
UNFINISHED = 12
# Each victim's share of the kills.
VICTIMS = {
    "pool child": 32,
    "child of cases": 12,
    "cases-a": 3,
    "searches": 3,
    "worker-a": 10,
    "worker-b": 10,
    "ticks": 6,
    "beat": 6,
    "redis": 10,
    "postgres": 8,
}
POOLS = {"pool child": ("worker-a", "worker-b"), "child of cases": ("cases-a", "cases-b")}
CASE_USD = 0.01
AGENT = f"""\
import json, os, sys, time, uuid
for line in sys.stdin:
    case, mark = json.loads(line), uuid.uuid4().hex
    with open(sys.argv[1], "a") as ledger:
        ledger.write(json.dumps([case["input"], mark]) + "\\n")
    time.sleep(0.5)
    print(json.dumps({{"id": case["id"], "output": mark, "cost_usd": {CASE_USD}}}), flush=True)
"""


def add_evaluated_project(folder: Path) -> list[str]:
    """Return the ids of a new project, its agent and its dataset."""
    folder.mkdir()
    (folder / "agent.py").write_text(AGENT)
    rows = "input\n" + "".join(f"number {index}\n" for index in range(600))
    with transaction() as session:
        project = add_local_project(session, str(folder), None)
        agent = add_agent(session, project.id, BindingEdit(name="bot"))
        dataset = import_dataset(session, project.id, "cases.csv", rows.encode())
        return [str(each.id) for each in (project, agent, dataset)]


class Soak:
    def __init__(self, group: ServiceGroup, seed: int) -> None:
        self.group, self.random = group, random.Random(seed)
        self.ledger = settings().home / "ledger"
        self.accepted: list[UUID] = []
        self.evaluated = add_evaluated_project(settings().home / "project")
        self.evaluations: list[UUID] = []
        self.batches: set[UUID] = set()
        self.kills: Counter[str] = Counter()
        self.resumed_by_hand = 0

    def run(self, kills: int) -> None:
        for victim in self.random.choices(list(VICTIMS), list(VICTIMS.values()), k=kills):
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
            if victim not in POOLS:
                return psutil.Process(self.group.pids[victim])
            return random.choice(
                [
                    child
                    for name in POOLS[victim]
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
                self.keep_evaluating(unfinished, submitting)
            time.sleep(0.05)

    def keep_evaluating(self, unfinished: list[Task], submitting: bool) -> None:
        from benchmarks.workflows import SPREAD_CASES

        with transaction() as session:
            self.batches.update(session.scalars(select(BatchCall.batch_id).filter_by(is_over=True)))
            if not submitting or any(task.kind == SPREAD_CASES.kind for task in unfinished):
                return
            given = {"ids": self.evaluated, "ledger": f"{self.ledger}-{uuid4()}"}
            task = lifecycle.submit(session, SPREAD_CASES, given, Limits(max_cost_usd=5), True)
        self.evaluations.append(task.id)

    def evaluation_faults(self) -> Counter[str]:
        faults, cases, again = Counter[str](), 0, 0
        for task_id in self.evaluations:
            with transaction() as session:
                task = Task.get(session, task_id)
                answered = select(RolloutRow.case_id).filter_by(task_id=task_id, ending="answered")
                counted = Counter(session.scalars(answered))
            runs = [json.loads(it) for it in Path(task.input["ledger"]).read_text().splitlines()]
            outputs, last_marks = task.result or {}, dict(runs)
            cases, again = cases + len(outputs), again + len(runs) - len(outputs)
            charged = (task.cost_usd or 0) + 1e-9
            faults["evaluations lost"] += task.state is not TaskState.SUCCEEDED
            faults["cases lost or counted twice"] += list(counted.values()) != [1] * len(outputs)
            faults["recorded cases run again"] += outputs != last_marks
            faults["evaluations with uncharged runs"] += task.calls < len(runs)
            faults["evaluations with a wrong cost"] += (
                not 0 < charged - CASE_USD * len(outputs) < 1e-6
            )
        print(f"{len(self.evaluations)} evaluations, {cases} cases, {len(self.batches)} batches")
        print(f"{again} cases were in flight at a kill, and run again")
        faults["evaluations not spread"] = not self.batches
        return faults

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


def main(seed: int = 0, kills: int = KILLS) -> None:
    with stores(RATCHET_LEASE_SECONDS="3", RATCHET_SANDBOX="off") as group:
        pools = [worker(name, "short", "--concurrency=2") for name in ("worker-a", "worker-b")]
        pools += [worker(it, it, "--concurrency=2") for it in ("searches", "cases-a", "cases-b")]
        group.start([*pools, worker("ticks", "ticks", "--pool=solo"), celery("beat", "beat")])
        soak = Soak(group, seed)
        soak.run(kills)
        print(f"Seed {seed}: {soak.kills.total()} kills, {dict(soak.kills)}")
        faults = soak.faults() | dict(soak.evaluation_faults())
    print(faults)
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(*map(int, sys.argv[1:]))
