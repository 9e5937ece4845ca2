"""What the signatures of traces save a text search, and what they cost ingest.

Both are measured with and without them, on one Postgres. Batches go through POST /v1/traces, but
through no socket.
"""

import statistics
import time
from collections.abc import Iterable
from contextlib import nullcontext
from unittest import mock
from uuid import UUID

import click
from flask.testing import FlaskClient
from sqlalchemy import true

from app.core.database import engine, transaction
from app.core.keys import loop_key
from app.domain.access import install_loop_key
from app.domain.projects.registry import add_local_project
from app.domain.traces import (
    PROJECT_HEADER,
    Selector,
    SpanRow,
    Trace,
    TraceFilter,
    find_traces,
    lock_evidence,
    query,
    reading,
    storing,
)
from app.interfaces.rest.application import create_app
from benchmarks.ingest_load import BATCH, SPANS_A_TRACE, long_prose, prose, requests
from benchmarks.stores import stores

_PROTOBUF = "application/x-protobuf"
# Copies of so many traces fill the project.
_SAMPLE = 5000
# No trace holds these. The last is made of words that many do.
_MISSES = ("chargeback", "ORD-4417-X", "退款失败", "the value of the function is an object")


@click.command(help=__doc__)
@click.option("--traces", default=200_000, show_default=True, help="To search in, or 0 for none.")
def main(traces: int) -> None:
    with stores():
        with transaction() as session:
            install_loop_key(session, loop_key())
        client = create_app().test_client()
        _ingest_cost("600 bytes", client, requests(60 * BATCH, 1, prose))
        _ingest_cost("20 KB", client, requests(10 * BATCH, 2, long_prose))
        if not traces:
            return
        project_id = _filled_project(client, traces)
        for words in (*_MISSES, "function"):
            with_them = statistics.median(_search(project_id, words)[0] for _ in range(3))
            with mock.patch.object(reading, "may_hold", return_value=true()):
                without, found = _search(project_id, words)
            if found != _search(project_id, words)[1]:
                raise SystemExit(f"The signatures change what a search for {words} finds.")
            print(
                f"{words}: {len(found)} found in {with_them:.3f} s, and in {without:.3f} s without "
                f"signatures. That is {with_them / without:.1%}.",
                flush=True,
            )


def _ingest_cost(label: str, client: FlaskClient, bodies: Iterable[bytes]) -> None:
    """Each batch goes to both sides, which take turns to be first."""
    projects = {True: _new_project(), False: _new_project()}
    ratios = []
    for number, body in enumerate(bodies):
        seconds = {}
        for is_signed in (True, False) if number % 2 else (False, True):
            unsigned = mock.Mock(added_bytes=0, of=lambda _: None)
            switched_off = mock.patch.object(storing, "_Signatures", return_value=unsigned)
            with nullcontext() if is_signed else switched_off:
                started = time.perf_counter()
                _store(client, projects[is_signed], body)
                seconds[is_signed] = time.perf_counter() - started
        ratios.append(seconds[False] / seconds[True])
    with transaction() as session:
        signed, plain = (lock_evidence(session, it).used_bytes for it in projects.values())
    print(
        f"Spans of {label}: signatures cost {1 - statistics.median(ratios):.0%} of the ingest "
        f"rate, and add {signed / plain - 1:.0%} to the evidence.",
        flush=True,
    )


def _new_project() -> UUID:
    with transaction() as session:
        return add_local_project(session, None, f"benchmark-{time.time_ns()}").id


def _store(client: FlaskClient, project_id: UUID, body: bytes) -> None:
    headers = {"X-Loop-Key": loop_key(), PROJECT_HEADER: str(project_id)}
    reply = client.post("/v1/traces", data=body, headers=headers, content_type=_PROTOBUF)
    if reply.status_code != 200:
        raise SystemExit(f"A batch was refused with status {reply.status_code}.")


def _filled_project(client: FlaskClient, traces: int) -> UUID:
    project_id = _new_project()
    for body in requests(_SAMPLE * SPANS_A_TRACE, 0, prose):
        _store(client, project_id, body)
    changes = {
        "key": "key + %(copy)s * 1000000",
        "trace_key": "trace_key + %(copy)s * 1000000",
        "trace_id": "md5(trace_id || %(copy)s)",
        "dated_at": "dated_at + %(copy)s * interval '1 hour'",
    }
    sample = "SELECT key FROM traces WHERE project_id = %(project)s AND key < 1000000"
    # The copies need not survive a crash, and are made much sooner without the log.
    with transaction() as session:
        query(session, "ALTER TABLE spans SET UNLOGGED")
    for copy in range(1, traces // _SAMPLE):
        for table, key in ((SpanRow, "trace_key"), (Trace, "key")):
            names = table.__table__.c.keys()
            statement = f"""INSERT INTO {table.__tablename__} ({", ".join(names)})
                SELECT {", ".join(changes.get(name, name) for name in names)}
                FROM {table.__tablename__} WHERE {key} IN ({sample}) AND {key} < 1000000
                ORDER BY {key}"""
            with transaction() as session:
                query(session, statement, copy=copy, project=project_id)
    with engine().connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")
    return project_id


def _search(project_id: UUID, words: str) -> tuple[float, list[str]]:
    with transaction() as session:
        started = time.perf_counter()
        conditions = TraceFilter(q=words).conditions(Selector())
        found = find_traces(session, project_id, *conditions, limit=50).traces
        return time.perf_counter() - started, [trace.trace_id for trace in found]


if __name__ == "__main__":
    main()
