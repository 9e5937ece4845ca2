"""Cases at once, collisions, and evaluations over several workers. The provider is scripted.

The other workers are threads here, with the real leases. `tests/faults/` kills a real one.
"""

import threading
from contextlib import closing, suppress
from itertools import islice

import pytest
from sqlalchemy import delete, func, select, update

from app.core.database import transaction
from app.domain.evaluation import batch_runner, run_batch
from app.domain.execution import Ending, runner_pool
from app.domain.tasks import (
    BudgetSpent,
    LeaseLost,
    NeedsInput,
    TaskEvent,
    batches,
    pause_task,
    work_on_batch,
)
from app.domain.tasks.models import BatchRow, Pulse
from app.domain.tasks.pulses import pulse
from tests.support.billing_provider import SlowProvider
from tests.support.evaluations import Rig
from tests.support.installs import free_port, wait_until
from tests.support.projects import ASKING_AGENT

pytestmark = pytest.mark.usefixtures("database")

ROWS = [{"input": f"number {index}", "expected": str(index)} for index in range(200)]


@pytest.fixture
def provider():
    with closing(SlowProvider()) as scripted:
        yield scripted


def rig_of(folder, provider, code="", table="", **limits):
    agent = f"URL = {provider.url!r}\n{ASKING_AGENT}\n{code}"
    return Rig(
        folder, f'callable = "agent:answer"\n{table}', {"agent.py": agent}, rows=ROWS, **limits
    )


def announcements(rig):
    with transaction() as session:
        return " ".join(session.scalars(select(TaskEvent.message).filter_by(task_id=rig.task_id)))


def both_sides(rig, count):
    with rig.evaluation() as evaluation:
        other = evaluation.source.commit({"note.txt": b"A candidate."})
        jobs = [(side, case) for case in rig.cases[:count] for side in (rig.base, other)]
        return list(evaluation.run_all(jobs, "Test"))


def test_cases_that_wait_for_a_model_run_side_by_side_under_a_limit_on_cost(folder, provider):
    provider.seconds = 0.4
    rig = rig_of(folder, provider, max_cost_usd=0.5)
    assert {each.score for each in rig.run(14)} == {1}
    assert provider.peak >= 3
    assert rig.spent["calls"] == len(provider.requests) == 14


def test_no_further_process_starts_while_memory_is_short(folder, provider, monkeypatch):
    monkeypatch.setattr(runner_pool, "available_bytes", lambda: 0)
    assert {each.score for each in both_sides(rig_of(folder, provider), 3)} == {1}
    assert provider.peak == 1


@pytest.mark.parametrize(
    "code",
    [
        "held = socket.create_server(('127.0.0.1', PORT))",
        "try: held = socket.create_server(('127.0.0.1', PORT))\nexcept OSError: os._exit(1)",
        "def answer(text):\n    with socket.create_server(('127.0.0.1', PORT)): return ask(text)",
        "def answer(text):\n"
        "    with open(FILE, 'w') as file: file.write(text)\n"
        "    time.sleep(0.1)\n"
        "    return ask(open(FILE).read() or 'nothing')",
    ],
    ids=["port", "port without a word", "port for each case", "shared file"],
)
def test_collisions_are_no_failures_of_either_side(folder, provider, tmp_path, code):
    rig = rig_of(folder, provider, f"PORT, FILE = {free_port()}, {str(tmp_path / 'f')!r}\n{code}")
    assert [each.score for each in both_sides(rig, 4)] == [1] * 8
    calls = rig.spent["calls"]
    assert [each.score for each in both_sides(rig, 4)] == [1] * 8
    assert rig.spent["calls"] == calls <= 12


def test_an_agents_own_failures_still_count_side_by_side(folder, provider):
    rig = rig_of(folder, provider, "answer = lambda t: 1 / 0 if ask(t)[-1] in '147' else t[7:]")
    failed = [each.ending is Ending.ERROR for each in rig.run(14)]
    assert failed == [case.input[-1] in "147" for case in rig.cases[:14]]
    assert any(failed)
    assert provider.peak > 1
    assert rig.spent["calls"] <= 15


@pytest.fixture
def workers(monkeypatch):
    """Two workers of cases. It gives the threads of the batches that they have taken."""
    threads = []

    def take(batch_id, _kind, _queue):
        threads.append(threading.Thread(target=work_on_batch, args=(batch_id, run_batch)))
        threads[-1].start()

    monkeypatch.setattr(batches, "publish", take)
    for queue in ("cases-a", "cases-b"):
        pulse(queue)
    with transaction() as session:
        session.execute(update(Pulse).values(seen_at=func.now() + func.make_interval(0, 0, 0, 1)))
    yield threads
    with transaction() as session:
        session.execute(delete(Pulse))
    for thread in threads:
        thread.join(30)
        assert not thread.is_alive()


def batch_rows(rig):
    with transaction() as session:
        return session.scalars(select(BatchRow).filter_by(task_id=rig.task_id)).all()


def with_workers_ready(rig, evaluation):
    evaluation.result(rig.base, rig.cases[-1])
    wait_until(lambda: [bool(row.room) for row in batch_rows(rig)] == [True, True])


def test_workers_share_one_limit_on_cases_at_once_calls_and_cost(folder, provider, workers):
    provider.written = 3000
    code = "answer = lambda text: ask(text) + open('note.txt').read()"
    rig = rig_of(folder, provider, code, "concurrency = 3", max_cost_usd=0.9)
    (folder / "note.txt").write_text("")
    outputs = []
    with rig.evaluation() as evaluation:
        with_workers_ready(rig, evaluation)
        candidate = evaluation.source.commit({"note.txt": b"!"})
        with pytest.raises(BudgetSpent, match=r"\$0.9"):
            outputs.extend(each.output for each in evaluation.results(candidate, rig.cases, "Test"))
        assert all(row.spent.cost_usd for row in batch_rows(rig))
    assert outputs == [f"{case.expected}!" for case in rig.cases[: len(outputs)]]
    assert provider.peak == 3
    assert set(provider.inputs.values()) == {1}
    assert 0.8 < provider.bill <= 0.9
    assert rig.spent["cost_usd"] == pytest.approx(provider.bill)
    assert batch_rows(rig) == []


def test_a_pause_stops_the_workers_and_a_resume_pays_only_for_calls_in_flight(
    folder, provider, workers
):
    rig = rig_of(folder, provider, table="concurrency = 3", max_cost_usd=10)
    with suppress(LeaseLost), rig.evaluation() as evaluation:
        with_workers_ready(rig, evaluation)
        results = evaluation.results(rig.base, rig.cases[:14], "Test")
        list(islice(results, 6))
        with transaction() as session:
            pause_task(session, rig.task_id, "A test")
        list(results)
    wait_until(lambda: not any(thread.is_alive() for thread in workers))
    assert [each.score for each in rig.run(14)] == [1] * 14
    assert 15 <= len(provider.requests) <= rig.spent["calls"] <= 18
    assert rig.spent["cost_usd"] <= provider.bill + 1e-9


def test_a_question_that_arises_on_another_worker_is_asked_by_the_task(folder, provider, workers):
    code = "answer = lambda text: ask(text, 'gpt-4.1' if text == FIRST else 'house-model')"
    rig = rig_of(folder, provider, code, "concurrency = 3", max_cost_usd=10)
    with (folder / "agent.py").open("a") as agent:
        agent.write(f"\nFIRST = {rig.cases[-1].input!r}")
    with rig.evaluation() as evaluation:
        with_workers_ready(rig, evaluation)
        with pytest.raises(NeedsInput, match="house-model") as asked:
            list(evaluation.results(rig.base, rig.cases[:3], "Test"))
        wait_until(lambda: "needed a person's answer" in announcements(rig))
    rig.answer(asked.value.question, "3/9")
    assert [each.score for each in rig.run(3)] == [1] * 3
    assert len(provider.requests) == 4


def test_a_worker_that_lacks_the_project_costs_nothing(folder, provider, workers, monkeypatch):
    source = batch_runner.ProjectSource

    def elsewhere(project, *others):
        project.path += " on another machine"
        return source(project, *others)

    monkeypatch.setattr(batch_runner, "ProjectSource", elsewhere)
    rig = rig_of(folder, provider, table="concurrency = 2")
    with rig.evaluation() as evaluation:
        evaluation.result(rig.base, rig.cases[0])
        wait_until(lambda: announcements(rig).count("does not exist or cannot be read") == 2)
        assert {each.score for each in evaluation.results(rig.base, rig.cases[:4], "Test")} == {1}
    assert rig.spent["calls"] == 4


def test_latency_is_measured_on_one_machine(folder, provider, workers):
    rig = rig_of(folder, provider, table="concurrency = 2")
    with rig.evaluation() as evaluation:
        evaluation.result(rig.base, rig.cases[0])
        assert len(batch_rows(rig)) == 2
        evaluation.measure_latency()
        list(evaluation.results(rig.base, rig.cases[:4], "Test"))
        assert batch_rows(rig) == []
