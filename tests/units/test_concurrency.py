"""The limit on cases at once against simulated servers, collisions, and the memory that is left."""

import heapq
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import pytest

from app.core.memory import available_bytes
from app.domain.evaluation.collisions import RESOURCE_HELD, Collisions, symptoms_of
from app.domain.evaluation.concurrency import ConcurrencyLimit, RunTiming
from app.domain.evaluation.request_limit import RequestLimit
from app.domain.execution import Ending, Rollout


def loads(slots=1000, refuses_above=1000, noise=0.0, own=0.01, seed=0, limit=None, runs=400):
    """The load under which each run began, on a server whose requests take about 2 s."""
    generator, limit = random.Random(seed), limit or ConcurrencyLimit(None, 1, 60)
    free, running, seen, now = [0.0] * min(slots, 64), [], [], 0.0
    while len(seen) < runs:
        while len(running) < limit.value:
            if len(running) == refuses_above:
                limit.refused(len(running) + 1)
                break
            end = max(heapq.heappop(free), now) + 2 * generator.lognormvariate(0, noise)
            heapq.heappush(free, end)
            heapq.heappush(running, [end + own, now, 0])
            for run in running:
                run[2] = max(run[2], len(running))
            seen.append(len(running))
        now, began, load = heapq.heappop(running)
        limit.observe(RunTiming(now - began - own, own), load)
    return seen


def test_a_provider_without_a_limit_gets_32_at_once_within_three_rounds():
    assert loads().index(32) < 2 + 8 + 32 + 32


def test_cases_of_very_different_length_do_not_hold_it_back():
    ends = [median(loads(noise=0.6, seed=seed)[-100:]) for seed in range(20)]
    assert sum(end >= 24 for end in ends) >= 17


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("slots", [1, 4, 8])
def test_a_server_that_queues_gets_about_as_many_as_it_works_on(slots, noise):
    ends = [median(loads(slots, noise=noise, seed=seed)[100:]) for seed in range(10)]
    assert slots / 2 <= median(ends) <= 2 * slots


def test_refusals_keep_it_just_under_the_providers_limit():
    assert 8 <= median(loads(refuses_above=12)[100:]) <= 12


def test_an_agent_that_mostly_computes_stays_at_one():
    assert max(loads(own=5)) == 1


def test_a_users_own_number_is_kept_whatever_the_latency():
    assert median(loads(slots=1, limit=ConcurrencyLimit(6, 1, 60))) == 6


def test_for_latency_the_load_never_changes():
    limit = ConcurrencyLimit(None, 1, 60)
    for _ in range(5):
        limit.observe(RunTiming(2, 0), 1)
    limit.hold_steady()
    assert set(loads(limit=limit)) == {1}


def most_requests_at_once(timeout):
    """The most requests that ran at once towards the end, when 32 cases all want to make them."""
    limit, lock, running, seen = RequestLimit(timeout), threading.Lock(), set(), []

    def request(number):
        with limit.permit(), limit.timing():
            with lock:
                running.add(number)
                seen.append(len(running))
            time.sleep(0.01)
            with lock:
                running.remove(number)

    with ThreadPoolExecutor(32) as threads:
        list(threads.map(request, range(60)))
    return max(seen[20:])


def test_a_judge_near_its_timeout_gets_one_request_at_a_time_and_a_quick_one_many():
    assert most_requests_at_once(timeout=0.02) == 1
    assert most_requests_at_once(timeout=600) > 4


def crash(log):
    return symptoms_of(Rollout(Ending.EXITED, error="exited with code 1", log=log), "input")


@pytest.mark.parametrize(
    "log",
    [
        "OSError: [Errno 98] Address already in use",
        "Error: listen EADDRINUSE: address already in use :::3000",
        "sqlite3.OperationalError: database is locked",
        "filelock._error.Timeout: The file lock 'a.lock' could not be acquired.",
        "IO Error: Could not set lock on file a.duckdb",
        "RuntimeError: Storage folder db is already accessed by another instance of Qdrant client",
    ],
)
def test_a_taken_port_or_lock_is_known_by_its_message(log):
    assert crash(log) == [RESOURCE_HELD]


def test_a_failure_that_also_comes_alone_counts_and_ends_running_alone():
    collisions, symptoms = Collisions(), crash("KeyError: 'seat'")
    suspicion = collisions.screen(True).suspicion(Ending.EXITED, symptoms)
    collisions.ran_alone(Ending.ANSWERED, [], suspicion)
    assert collisions.cause == suspicion == "exited KeyError"
    collisions.ran_alone(Ending.EXITED, symptoms, None)
    assert collisions.cause is None
    assert collisions.screen(True).suspicion(Ending.EXITED, symptoms) is None


def test_an_unexplained_failure_settles_it_only_at_the_third_time():
    collisions, runs_alone = Collisions(), []
    while not collisions.is_settled:
        collisions.ran_alone(Ending.ANSWERED, [], "exited KeyError")
        runs_alone.append(0)
        while collisions.cause and not collisions.is_settled:
            collisions.ran_alone(Ending.ANSWERED, [], None)
            runs_alone[-1] += 1
    assert runs_alone == [12, 48, 0]


@pytest.mark.parametrize(
    ("membership", "folder", "names"),
    [
        ("0::/a/b", "a", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/docker/1",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_a_control_group_around_the_process_limits_its_memory(tmp_path, membership, folder, names):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"{membership}\n")
    assert available_bytes(tmp_path) > 10**6
    (group := tmp_path / "sys/fs/cgroup" / folder).mkdir(parents=True)
    (group / names[0]).write_text("1000\n")
    (group / names[1]).write_text("700\n")
    (group / "memory.stat").write_text(f"anon 650\n{names[2]} 50\n")
    assert available_bytes(tmp_path) == 350
