"""What the supervisor and the workers do about a full disk."""

from types import SimpleNamespace

import httpx
import pytest
from psycopg.errors import ConnectionFailure, DiskFull
from sqlalchemy.exc import OperationalError

from app.core.broker import Queue
from app.operations.refused_writes import refused_writes
from app.stack import applications
from workers import ticks


@pytest.mark.parametrize(("failing", "is_ready"), [("disk", True), ("beat", False)])
def test_a_start_waits_for_the_processes_but_not_for_room(monkeypatch, failing, is_ready):
    names = ["postgres", "redis", "beat", "disk", *(f"worker-{queue}" for queue in Queue)]
    reply = httpx.Response(503, json={"checks": [{"name": n, "ok": n != failing} for n in names]})
    monkeypatch.setattr(applications, "_http", lambda: SimpleNamespace(get=lambda _: reply))
    assert applications.beat("http://localhost", {}).is_ready() is is_ready


@pytest.mark.parametrize(("cause", "reports"), [(DiskFull, 1), (ConnectionFailure, 0)])
def test_a_write_that_is_refused_to_a_tick_is_reported(monkeypatch, cause, reports):
    def duty():
        raise OperationalError("INSERT", None, cause())

    noted = []
    monkeypatch.setattr(ticks, "_DUTIES", [duty])
    monkeypatch.setattr(refused_writes, "note_refused", lambda: noted.append(True))
    ticks.tick()
    assert len(noted) == reports
