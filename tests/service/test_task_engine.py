"""The engine on real Postgres and Redis, with this process as the worker."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from uuid import UUID, uuid4

import pytest
from sqlalchemy import func, select, update

from app.core import clock
from app.core.broker import Queue
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.domain.projects.models import Project
from app.domain.tasks import lifecycle
from app.domain.tasks.budget import BudgetSpent, Limits
from app.domain.tasks.execution import execute
from app.domain.tasks.models import CallKind, Schedule, Step, Task, TaskEvent, TaskState
from app.domain.tasks.periodic import interrupt_expired, start_due_schedules
from app.domain.tasks.run import LeaseLost, Paid, TaskRun, claim
from app.domain.tasks.workflows import HOUSEKEEPING, Workflow
from workers.workflows import housekeeping

pytestmark = pytest.mark.usefixtures("database")

WORKFLOW = Workflow("test", Queue.SHORT, dict, dict)


def submit(auto_resume=False, **limits):
    with transaction() as session:
        return lifecycle.submit(session, WORKFLOW, {}, Limits(**limits), auto_resume).id


def row(task_id):
    with transaction() as session:
        return Task.get(session, task_id)


def expire(task_id):
    with transaction() as session:
        past = func.now() - timedelta(seconds=1)
        session.execute(update(Task).where(Task.id == task_id).values(lease_expires_at=past))
    interrupt_expired()


def hand_over(task_id):
    """As after a worker's death: the lease expires, and a person resumes."""
    expire(task_id)
    with transaction() as session:
        lifecycle.resume_task(session, task_id, "Test")
    return TaskRun(claim(task_id))


def pay(run, request, cost_usd=None):
    return run.call(CallKind.AGENT, request, 0, lambda: Paid({"answer": request}, cost_usd))


def never(*_):
    pytest.fail("finished work was done again")


def projects_named(name):
    with transaction() as session:
        return session.scalar(select(func.count()).where(Project.name == name))


def test_a_duplicate_message_runs_nothing():
    task_id = submit()
    execute(task_id, WORKFLOW, lambda run: {"done": True})
    execute(task_id, WORKFLOW, never)
    assert (row(task_id).state, row(task_id).result) == (TaskState.SUCCEEDED, {"done": True})


def test_only_an_expired_lease_interrupts():
    task_id = submit()
    claim(task_id)
    interrupt_expired()
    assert row(task_id).state is TaskState.RUNNING
    expire(task_id)
    assert row(task_id).state is TaskState.INTERRUPTED


def test_a_resume_repeats_no_step_and_no_call_in_whatever_order():
    task_id = submit()
    first = TaskRun(claim(task_id))
    result = first.step("one", lambda _: {"pair": (1, "a\0")})
    answers = [pay(first, "a"), pay(first, "b")]
    second = hand_over(task_id)
    assert second.step("one", never) == result == {"pair": [1, "a\ufffd"]}
    assert [second.call(CallKind.AGENT, request, 0, never) for request in "ba"] == answers[::-1]
    assert row(task_id).calls == 2


def test_a_worker_that_lost_its_lease_can_write_nothing():
    task_id = submit()
    stale = TaskRun(claim(task_id))
    current = hand_over(task_id)

    def add_project(session):
        session.add(Project(name=str(task_id)))
        return {}

    with pytest.raises(LeaseLost):
        stale.step("add", add_project)
    with pytest.raises(LeaseLost):
        stale.call(CallKind.AGENT, "a", 0, never)
    assert projects_named(str(task_id)) == 0
    current.step("add", add_project)
    assert projects_named(str(task_id)) == 1


def test_a_call_in_flight_at_a_crash_stays_charged_and_a_resume_grants_no_new_budget():
    task_id = submit(max_calls=2)
    with pytest.raises(ZeroDivisionError):
        TaskRun(claim(task_id)).call(CallKind.AGENT, "a", 0, lambda: 1 / 0)
    resumed = hand_over(task_id)
    pay(resumed, "a")
    with pytest.raises(BudgetSpent, match="2 calls"):
        resumed.call(CallKind.AGENT, "b", 0, never)
    assert row(task_id).calls == 2


@pytest.mark.parametrize("limit", [{"max_calls": 5}, {"max_cost_usd": 0.5}])
def test_what_is_held_back_stays_available_for_later(limit):
    task_id = submit(**limit)
    run = TaskRun(claim(task_id))
    with run.budget.holding_back(3):
        pay(run, "a", 0.1), pay(run, "b", 0.1)
        with pytest.raises(BudgetSpent):
            pay(run, "c", 0.1)
    for request in "cde":
        pay(run, request, 0.1)
    with pytest.raises(BudgetSpent):
        pay(run, "f", 0.1)
    assert (row(task_id).calls, row(task_id).cost_usd) == (5, pytest.approx(0.5))


@dataclass(frozen=True)
class Found:
    agent_id: UUID
    at: datetime
    text: str


def test_a_step_gives_its_type_back_also_after_a_resume():
    task_id, found = submit(), Found(uuid4(), clock.now(), "a\0\ud800")
    expected = replace(found, text="a\ufffd\ufffd")
    first = TaskRun(claim(task_id))
    assert first.step("find", lambda _: found, Found) == expected
    assert first.step("nothing", lambda _: None) is None

    second = hand_over(task_id)
    assert second.step("find", never, Found) == expected
    assert second.step("nothing", never) is None


def test_a_task_whose_steps_no_longer_fit_says_so_and_keeps_them():
    task_id = submit()
    TaskRun(claim(task_id)).step("find", lambda _: {"agent": "router"}, dict)
    expire(task_id)
    with transaction() as session:
        lifecycle.resume_task(session, task_id, "Test")

    execute(task_id, WORKFLOW, lambda run: run.step("find", never, Found))

    assert row(task_id).state is TaskState.FAILED
    assert "cannot resume it" in row(task_id).error
    with transaction() as session:
        assert session.get(Step, (task_id, "find")).result == {"agent": "router"}


def test_a_task_of_another_workflow_version_is_refused():
    task_id = submit()
    execute(task_id, Workflow("test", Queue.SHORT, dict, dict, version=2), never)
    assert row(task_id).state is TaskState.FAILED
    assert "Another version" in row(task_id).error


@pytest.mark.parametrize(
    ("error", "shown"), [(InvalidInput("Mend it."), "Mend it."), (KeyError("private"), "hit a bug")]
)
def test_a_failure_shows_its_message_and_a_bug_shows_no_internals(error, shown):
    def body(run):
        raise error

    task_id = submit()
    execute(task_id, WORKFLOW, body)
    assert shown in row(task_id).error
    assert "private" not in row(task_id).error


def test_a_task_that_dies_three_times_in_one_place_stops_but_one_that_advances_goes_on():
    task_id = submit(auto_resume=True)
    for request in range(5):
        pay(TaskRun(claim(task_id)), request)
        expire(task_id)
    claim(task_id)
    expire(task_id)
    assert row(task_id).state is TaskState.QUEUED
    claim(task_id)
    expire(task_id)
    assert row(task_id).state is TaskState.INTERRUPTED
    assert "3 times at the same point" in row(task_id).error


def test_a_step_that_loses_the_database_is_done_again_without_a_person():
    task_id, tries = submit(), []

    def add_project(session):
        session.add(Project(name=str(task_id)))
        session.flush()
        tries.append(None)
        if len(tries) == 1:
            session.execute(select(func.pg_terminate_backend(func.pg_backend_pid())))
        return {}

    for state in (TaskState.QUEUED, TaskState.SUCCEEDED):
        execute(task_id, WORKFLOW, lambda run: run.step("add", add_project))
        assert row(task_id).state is state
    assert projects_named(str(task_id)) == 1


def test_active_time_adds_up_over_a_resume():
    task_id = submit(max_seconds=100)
    TaskRun(claim(task_id)).lease.write(seconds=100)
    with pytest.raises(BudgetSpent, match="100 seconds"):
        hand_over(task_id).call(CallKind.AGENT, "a", 0, never)


def test_simultaneous_ticks_start_a_due_schedule_once_and_never_overlap_it():
    due = clock.now() - timedelta(hours=5, minutes=30)
    with transaction() as session:
        schedule = Schedule(
            name="hourly",
            kind="housekeeping",
            input={"n": 1},
            every_seconds=3600,
            auto_resume=False,
            next_run_at=due,
        )
        session.add(schedule)

    def tick_eight_times():
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda _: start_due_schedules(), range(8)))
        with transaction() as session:
            return session.scalars(select(Task.id).where(Task.kind == "housekeeping")).all()

    (first,) = tick_eight_times()
    with transaction() as session:
        stored = Schedule.get(session, schedule.id)
        assert stored.next_run_at == due + timedelta(hours=6)
        stored.next_run_at = due
    assert tick_eight_times() == [first]
    execute(first, HOUSEKEEPING, housekeeping.run)
    assert row(first).state is TaskState.SUCCEEDED
    assert len(tick_eight_times()) == 2


def test_an_announcement_is_stored_once_also_after_a_resume():
    task_id = submit()
    first = TaskRun(claim(task_id))
    first.announce("forecast", "About 3 minutes.")
    second = hand_over(task_id)
    second.announce("forecast", "About 4 minutes.")
    second.announce("limit", "At most $10.")
    with pytest.raises(LeaseLost):
        first.announce("late", "From a worker that lost the task.")

    with transaction() as session:
        events = session.scalars(
            select(TaskEvent).filter_by(task_id=task_id).order_by(TaskEvent.position)
        )
        told = [event.message for event in events if event.is_announcement]
    assert told == ["About 3 minutes.", "At most $10."]
