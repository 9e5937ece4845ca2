"""A comparison of many traces beside a bare read of their values, and ticks with many monitors."""

import argparse
import json
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
import numpy as np
import psutil
import psycopg

from app.core import clock
from app.core.database import transaction
from app.domain.agents.models import Agent
from app.domain.production.checks import start_due_checks
from app.domain.production.comparing import compare_periods
from app.domain.production.metrics import MeasurementDefinition, Metric
from app.domain.production.periods import Period
from app.stack import postgres, redis
from benchmarks.scratch import Scratch, scratch_home

ROUNDS = 3
LONGEST_WAIT_SECONDS = 600
DAY = timedelta(days=1)
# Summaries alone, since a comparison reads no spans. Latencies are log-normal, in sessions of 12.
_FILL = """
INSERT INTO traces (project_id, trace_id, digest, started_at, dated_at, changed_at, size_bytes,
    root_span_id, complete, running, span_count, status, latency_ms, error_spans, tool_calls,
    tool_errors, name, service, session_id, environment, revision, agents, scores, labels)
SELECT %(project)s, %(revision)s || n, md5(n::text) || md5(%(revision)s), at, at, at, 0,
    'root', true, false, 1, CASE WHEN random() < 0.1 THEN 'error' ELSE 'ok' END,
    exp(random_normal(%(level)s, 0.6)), 0, 0, 0, 'run', 'shop', md5(%(revision)s || n / 12),
    'production', repeat(%(revision)s, 40), '{}', '{}', '{}'
FROM generate_series(0, %(count)s - 1) n,
    LATERAL (SELECT %(since)s + interval '1 day' * (n::float8 / %(count)s) AS at) times
"""
_OF_A_SIDE = """FROM traces WHERE project_id = %s AND dated_at >= %s AND dated_at < %s
AND service = 'shop' AND environment = 'production'"""
_FAILED = "CASE status WHEN 'error' THEN 1 WHEN 'ok' THEN 0 END::float8"
_MEASURED = (
    (Metric.LATENCY, "mean", 10, "latency_ms"),
    (Metric.LATENCY, "p95", 10, "latency_ms"),
    (Metric.FAILURE_RATE, "mean", 0.02, _FAILED),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000, help="On each side.")
    parser.add_argument("--monitors", type=int, default=1000)
    options = parser.parse_args()
    with scratch_home() as scratch:
        status = scratch.json("up")
        key = (scratch.home / "loop.key").read_text().strip()
        api = httpx.Client(base_url=status["url"], headers={"X-Loop-Key": key}, trust_env=False)
        _point_at(scratch)
        if options.monitors:
            beat = next(each["pid"] for each in status["processes"] if each["name"] == "beat")
            _ticks(scratch, api, psutil.Process(beat), options.monitors)
        if options.traces:
            _comparisons(api, options.traces)


def _point_at(scratch: Scratch) -> None:
    sockets = Path(json.loads((scratch.home / "stack.json").read_text())["sockets"])
    os.environ["RATCHET_HOME"] = str(scratch.home)
    os.environ["RATCHET_DATABASE_URL"] = postgres.url(sockets)
    os.environ["RATCHET_REDIS_URL"] = redis.url(sockets)


def _connect() -> psycopg.Connection:
    return psycopg.connect(os.environ["RATCHET_DATABASE_URL"], autocommit=True)


def _new_agent(api: httpx.Client, project: dict[str, str]) -> dict[str, str]:
    project_id = api.post("/api/projects", json=project).raise_for_status().json()["id"]
    shop = {"name": "shop", "selector": {"service": "shop"}}
    return dict(api.post(f"/api/projects/{project_id}/agents", json=shop).raise_for_status().json())


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _times(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and CPU seconds of this process and of Postgres with its workers."""
    with _connect() as connection:
        ((backend,),) = connection.execute("SELECT pg_backend_pid()")
        server = psutil.Process(psutil.Process(backend).ppid())

    def used() -> float:
        total = time.process_time()
        for process in (server, *server.children()):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    before = used()
    return _seconds(work), used() - before


def _ticks(scratch: Scratch, api: httpx.Client, beat: psutil.Process, count: int) -> None:
    """A tick starts only as many checks as there are slots, so it also waits for the last one."""
    (folder := scratch.folder / "project").mkdir()
    agent = _new_agent(api, {"path": str(folder)})
    for n in range(count):
        body = {"environment": f"place {n}", "enabled": False}
        api.post(f"/api/agents/{agent['id']}/monitors", json=body).raise_for_status()

    def detect() -> None:
        task = api.post(f"/api/projects/{agent['project_id']}/detect").json()
        while not api.get(f"/api/tasks/{task['id']}").json()["finished_at"]:
            time.sleep(0.02)

    idle = min(_seconds(detect) for _ in range(ROUNDS))
    beat.suspend()
    with _connect() as connection:
        try:
            time.sleep(1)
            connection.execute("UPDATE monitors SET enabled = true, next_check_at = now()")
            started = time.perf_counter()
            ticks = [_seconds(start_due_checks) for _ in range(10)]
        finally:
            beat.resume()
        busy = _seconds(detect)
        checked, seconds = 0, 0.0
        while checked < count and seconds < LONGEST_WAIT_SECONDS:
            time.sleep(0.5)
            ((checked,),) = connection.execute("SELECT count(last_check_at) FROM monitors")
            seconds = time.perf_counter() - started
        connection.execute("UPDATE monitors SET enabled = false, next_check_at = NULL")
    print(f"The slowest of 10 ticks with {count:,} due monitors: {max(ticks):.2f} s")
    print(f"Checked {checked:,} of them in {seconds:.0f} s")
    print(f"Detect took {busy:.2f} s meanwhile, and {idle:.2f} s before")
    if checked < count:
        sys.exit(f"{count - checked:,} monitors got no check.")


def _comparisons(api: httpx.Client, count: int) -> None:
    agent, now = _new_agent(api, {"name": "many traces"}), clock.now()
    with _connect() as connection:
        for revision, level, days in (("a", 7.0, 3), ("b", 6.9, 2)):
            side = {"revision": revision, "level": level, "since": now - days * DAY}
            connection.execute(_FILL, {"project": agent["project_id"], "count": count, **side})
        connection.execute("VACUUM ANALYZE traces")
    # A process of its own, so that the peak of its memory is the comparison's.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(_compare, (agent["id"], now)))


def _compare(agent_id: str, now: datetime) -> str:
    sides = Period(now - 3 * DAY, now - 2 * DAY), Period(now - 2 * DAY, now - DAY)
    with transaction() as session:
        agent = Agent.get(session, agent_id)
    for metric, aggregation, threshold, column in _MEASURED:
        definition = MeasurementDefinition(
            metric=metric, aggregation=aggregation, direction="lower", threshold=threshold
        )

        def compare(definition: MeasurementDefinition = definition) -> str:
            with transaction() as session:
                found = compare_periods(
                    session,
                    agent,
                    definition,
                    environment="production",
                    reference=sides[0],
                    current=sides[1],
                )
            return f"{found.reference.n:,} and {found.current.n:,} traces, {found.verdict}"

        outcome, read = compare(), partial(_bare_read, agent.project_id, column, sides)
        medians = np.median([(_times(read), _times(compare)) for _ in range(ROUNDS)], axis=0)
        print(f"{definition.title} ({outcome})")
        for unit, (bare, whole) in zip(("s", "CPU s"), medians.T, strict=True):
            print(f"  {whole:.2f} {unit}, bare read {bare:.2f}, {whole / bare:.2f}x", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
    return f"Peak memory of the process: {megabytes:.0f} MB"


def _bare_read(project_id: UUID, column: str, sides: tuple[Period, Period]) -> None:
    """The quickest way that was found: one block of bytes a side, and no object for a row."""
    with transaction() as session:
        connection: Any = session.connection().connection.driver_connection
        for side in sides:
            query = f"SELECT string_agg(float8send({column}), '') {_OF_A_SIDE}"
            found = connection.execute(query, (project_id, side.since, side.until), binary=True)
            np.frombuffer(found.fetchone()[0], ">f8").astype(np.float64)


if __name__ == "__main__":
    main()
