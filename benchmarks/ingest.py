"""Spans a second through POST /v1/traces, timed until they can be queried.

Beside it, on the same Postgres: a bare protobuf parse with COPY, and optionally Arize Phoenix.
"""

import json
import statistics
import time
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

import click
import httpx
import orjson
import psycopg
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from app.stack import postgres
from benchmarks.ingest_load import requests
from benchmarks.phoenix_server import running_phoenix
from benchmarks.scratch import scratch_home

_ROUNDS = 5
_PROTOBUF = {"Content-Type": "application/x-protobuf"}
_BARE_TABLE = """CREATE TABLE bare (trace_id bytea, span_id bytea, parent_id bytea, name text,
    start_ns bigint, end_ns bigint, status int, attributes json, resource json)"""


@click.command(help=__doc__)
@click.option("--spans", default=20_000, show_default=True, help="In each of five rounds.")
@click.option("--stored", default=1_000_000, show_default=True, help="Spans to measure again at.")
@click.option(
    "--phoenix",
    type=click.Path(exists=True, path_type=Path),
    help="Its executable. It needs asyncpg.",
)
@click.option("--phoenix-spans", default=2000, show_default=True)
def main(spans: int, stored: int, phoenix: Path | None, phoenix_spans: int) -> None:
    with scratch_home() as scratch:
        url = scratch.json("up")["url"]
        state = json.loads((scratch.home / "stack.json").read_text())
        database_url = postgres.url(Path(state["sockets"]))
        key = {"X-Loop-Key": (scratch.home / "loop.key").read_text().strip()}
        with (
            httpx.Client(base_url=url, headers=key, trust_env=False, timeout=120) as client,
            psycopg.connect(database_url, autocommit=True) as database,
        ):
            project = client.post("/api/projects", json={"name": "benchmark"}).json()["id"]
            budget = client.post(f"/api/projects/{project}/evidence", json={"budget_bytes": 2**40})
            budget.raise_for_status()
            database.execute(_BARE_TABLE)
            rate = _compare("From empty", client, database, spans, seed=0)
            if phoenix:
                peer = _phoenix_rate(phoenix, database, database_url, phoenix_spans)
                print(f"Phoenix: {peer:,.0f} spans/s. Ratchet is {rate / peer:.0f} times as fast.")
            if (missing := stored - _queryable(database)) > 0:
                _push(client, requests(missing, seed=1000))
                label = f"From {_queryable(database):,} spans"
                later = _compare(label, client, database, spans, seed=_ROUNDS)
                print(f"That is {later / rate:.0%} of the rate from empty.")


def _compare(
    label: str, client: httpx.Client, database: psycopg.Connection, spans: int, seed: int
) -> float:
    """The two take turns, so that a busy moment of the machine hits both."""
    ours, bare = [], []
    for number in range(_ROUNDS):
        bodies = list(requests(spans, seed + number))
        before, started = _queryable(database), time.perf_counter()
        _push(client, bodies)
        ours.append(spans / (time.perf_counter() - started))
        if _queryable(database) != before + spans:
            raise SystemExit("Ratchet acknowledged spans that cannot be queried.")
        started = time.perf_counter()
        for body in bodies:
            _parse_and_copy(database, body)
        bare.append(spans / (time.perf_counter() - started))
    rate, floor = statistics.median(ours), statistics.median(bare)
    print(
        f"{label}, {sum(map(len, bodies)) / spans:.0f} bytes a span: Ratchet {rate:,.0f} spans/s, "
        f"bare parse and COPY {floor:,.0f}. That is {rate / floor:.0%}."
    )
    return rate


def _push(client: httpx.Client, bodies: Iterable[bytes]) -> None:
    for body in bodies:
        # A receiver whose queue is full asks for the batch again.
        while (reply := client.post("/v1/traces", content=body, headers=_PROTOBUF)).is_error:
            if reply.status_code != 503:
                reply.raise_for_status()
            time.sleep(0.2)


def _queryable(database: psycopg.Connection) -> int:
    [(count,)] = database.execute("SELECT coalesce(sum(span_count), 0) FROM traces")
    return int(count)


def _parse_and_copy(database: psycopg.Connection, body: bytes) -> None:
    """No HTTP, checks, index or summary. One commit a request."""
    with database.cursor().copy("COPY bare FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(
            ["bytea", "bytea", "bytea", "text", "int8", "int8", "int4", "bytea", "bytea"]
        )
        for of_resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            resource = _as_json(of_resource.resource.attributes)
            for of_scope in of_resource.scope_spans:
                for span in of_scope.spans:
                    ids = (span.trace_id, span.span_id, span.parent_span_id)
                    times = (span.start_time_unix_nano, span.end_time_unix_nano)
                    rest = (span.status.code, _as_json(span.attributes), resource)
                    copy.write_row((*ids, span.name, *times, *rest))


def _as_json(pairs: Iterable[KeyValue]) -> bytes:
    return orjson.dumps(
        {pair.key: getattr(pair.value, pair.value.WhichOneof("value") or "") for pair in pairs}
    )


def _phoenix_rate(executable: Path, database: psycopg.Connection, url: str, spans: int) -> float:
    """It acknowledges first and stores later, so the clock runs until its table has them all."""
    database.execute("CREATE DATABASE phoenix")
    own_url = f"postgresql://ratchet@/phoenix?{urlsplit(url).query}"
    bodies = list(requests(spans, seed=0))
    with (
        running_phoenix(executable, PHOENIX_SQL_DATABASE_URL=own_url) as address,
        httpx.Client(base_url=address, trust_env=False, timeout=120) as client,
        psycopg.connect(own_url, autocommit=True) as its_database,
    ):
        started = time.perf_counter()
        _push(client, bodies)
        while its_database.execute("SELECT count(*) FROM spans").fetchone() != (spans,):
            if time.perf_counter() - started > 60 + spans:
                raise SystemExit("Phoenix did not store all spans.")
            time.sleep(0.1)
        return spans / (time.perf_counter() - started)


if __name__ == "__main__":
    main()
