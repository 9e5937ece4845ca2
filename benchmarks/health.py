"""The health of 1,000 agents over a million events, beside one bare SQL aggregate over them.

A sample of events goes through the real route, and Postgres copies their summaries up to the full
number. Usage: python -m benchmarks.health [EVENTS [AGENTS]]
"""

import json
import math
import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import psycopg

from app.domain.traces.models import Trace
from app.stack import postgres
from benchmarks.scratch import scratch_home

_POSTED_FOR_EACH_AGENT = 10
_BATCH = 2000
_RUNS = 7
_MOST_TIMES_BARE = 2
_BARE = """SELECT service, count(*), avg((scores -> 'reward')::float8),
    count(*) FILTER (WHERE status = 'error')
    FROM traces WHERE dated_at >= now() - interval '24 hours' GROUP BY service"""


def post_sample(api: httpx.Client, agents: int) -> int:
    chance = random.Random(0)
    events = [
        {
            "agent": f"agent-{number}",
            "reward": round(chance.random() * (number % 10 + 1) / 10, 3),
            "error": chance.random() < 0.05,
            "prompt_revision": "0123456789ab",
        }
        for _ in range(_POSTED_FOR_EACH_AGENT)
        for number in range(agents)
    ]
    for start in range(0, len(events), _BATCH):
        api.post("/api/events", json=events[start : start + _BATCH]).raise_for_status()
    return len(events)


def multiply(database: psycopg.Connection, copies: int) -> None:
    """Spread over the last 23 hours. Health reads no spans, so those are not copied."""
    changed = {
        "trace_id": "trace_id || '-' || copy",
        "dated_at": f"dated_at - interval '23 hours' * copy / {max(copies, 1)}",
    }
    names = [column.name for column in Trace.__table__.c if column.name != "key"]
    database.execute(
        f"INSERT INTO traces ({', '.join(names)}) "
        f"SELECT {', '.join(changed.get(name, name) for name in names)} "
        f"FROM generate_series(1, {copies}) AS copy, traces"
    )
    database.execute("VACUUM ANALYZE traces")


def timed(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main(events: int = 1_000_000, agents: int = 1000) -> None:
    with scratch_home() as scratch:
        scratch.ratchet("up")
        state = json.loads((scratch.home / "stack.json").read_text())
        key = {"X-Loop-Key": (scratch.home / "loop.key").read_text().strip()}
        api = httpx.Client(base_url=state["url"], headers=key, trust_env=False, timeout=120)
        with psycopg.connect(postgres.url(Path(state["sockets"])), autocommit=True) as database:
            multiply(database, events // post_sample(api, agents) - 1)

            def bare() -> list[Any]:
                return database.execute(_BARE, prepare=False).fetchall()

            def health() -> Any:
                return api.get("/api/health/agents", params={"limit": 1000}).json()["items"]

            expected = {agent: figures for agent, *figures in bare()}
            for item in (items := health()):
                count, mean, errors = expected[item["agent"]]
                assert (item["events"], item["error_rate"]) == (count, errors / count)
                assert math.isclose(item["avg_reward"], mean)
            pairs = [(timed(bare), timed(health)) for _ in range(_RUNS)]
    bare_seconds, health_seconds = map(statistics.median, zip(*pairs, strict=True))
    ratio = health_seconds / bare_seconds
    print(f"{len(items):,} agents, {sum(it['events'] for it in items):,} events, {_RUNS} runs")
    print(f"Bare aggregate          {bare_seconds * 1000:7.0f} ms")
    print(f"GET /api/health/agents  {health_seconds * 1000:7.0f} ms  ({ratio:.2f} times as long)")
    sys.exit(ratio > _MOST_TIMES_BARE)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
