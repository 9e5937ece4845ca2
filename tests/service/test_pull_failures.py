"""Pulls from fakes that fail. What was fetched stays, and a later pull completes the window."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from email.utils import format_datetime
from itertools import count

import pytest
from sqlalchemy import select

from app.core import clock
from app.core.database import transaction
from app.core.errors import NotFound
from app.domain.connections import acquiring
from app.domain.connections.acquiring import acquire
from app.domain.connections.models import Acquisition, Connection
from app.domain.tasks import lifecycle
from app.domain.tasks.models import Task
from app.domain.tasks.run import LeaseLost, TaskRun, claim
from app.domain.traces.budget import lock_evidence
from app.integrations.providers import api
from tests.support.fake_providers import FAKES, provider_fixture  # noqa: F401
from tests.support.fake_providers.pulling import Connected, new_task
from tests.support.fake_providers.server import KEY, runs
from tests.support.installs import free_port, wait_until

pytestmark = pytest.mark.usefixtures("database")

every_provider = pytest.mark.parametrize("name", FAKES)
_LISTINGS = ("isRootObservation", "traces/query", "/traces?", "WHERE is_root")


@pytest.fixture
def waits(monkeypatch):
    """The seconds that pulls would have waited."""
    waited = []
    monkeypatch.setattr(acquiring._Pull, "_wait", lambda _, seconds: waited.append(seconds))
    return waited


def is_later_page(request):
    text = f"{request.full_path} {request.get_data(as_text=True)}"
    return any(mark in text for mark in _LISTINGS) and ("cursor" in text or "OFFSET" in text)


def from_the_second_page(answer):
    return lambda request: answer if is_later_page(request) else None


def a_page(name, cursor):
    """Empty, in that provider's shape."""
    rows = "items" if name == "langsmith" else "data"
    return {rows: [], "cursor": cursor, "next_cursor": cursor, "meta": {"cursor": cursor}}


def completes_once_mended(link):
    link.fake.before, link.fake.after = lambda _: None, lambda _, body: body
    return link.pull().state == "complete" and link.holds(link.fake.runs)


@every_provider
@pytest.mark.parametrize(
    ("status", "stop", "tries"),
    [(401, "credentials", 1), (429, "rate_limit", 5), (500, "provider", 5)],
)
def test_an_error_keeps_what_was_fetched(provider, waits, name, status, stop, tries):
    link = Connected(provider(name, runs(6, calls=1)))
    link.fake.before = from_the_second_page(({"message": f"Not for {KEY}"}, status))

    pulled = link.pull()

    assert (pulled.state, pulled.stop, pulled.traces) == ("partial", stop, 4)
    assert str(status) in pulled.reason
    assert KEY not in pulled.reason
    assert len(waits) == tries - 1
    assert link.holds(link.fake.runs[:4])
    assert completes_once_mended(link)


@pytest.mark.parametrize("name", ["langsmith", "phoenix", "braintrust"])
def test_an_empty_page_with_a_cursor_is_not_the_end(provider, name):
    link = Connected(provider(name, runs(6, calls=1)))
    link.fake.before = from_the_second_page(a_page(name, "onward"))
    pulled = link.pull()
    assert (pulled.state, pulled.traces, "an empty page" in pulled.reason) == ("partial", 4, True)
    assert completes_once_mended(link)


def test_an_empty_numbered_page_is_not_the_end(provider):
    link = Connected(provider("langfuse", runs(6, calls=1), old=True))
    link.fake.after = lambda request, body: (
        body | ({"data": []} if request.args.get("page") == "2" else {})
    )
    pulled = link.pull()
    assert (pulled.state, pulled.traces, "an empty page" in pulled.reason) == ("partial", 4, True)
    assert completes_once_mended(link)


def test_langfuse_is_followed_through_its_empty_pages_but_not_for_ever(provider, monkeypatch):
    monkeypatch.setattr("app.integrations.providers.paging._MOST_EMPTY_PAGES", 3)
    link, numbers = Connected(provider("langfuse", runs(6))), count()

    def empty_page(_):
        return a_page("langfuse", link.fake.cursor_after("9999", str(next(numbers))))

    link.fake.before = lambda request: None if "cursor" in request.args else empty_page(request)
    assert link.pull().state == "complete"
    assert link.holds(link.fake.runs)

    link.fake.before = empty_page
    assert "4 empty pages in a row" in link.pull().reason


@every_provider
def test_a_repeated_cursor_ends_the_pull(provider, name):
    link = Connected(provider(name, runs(6, calls=1)))
    fourth = link.fake.runs[3]
    again = link.fake.cursor_after(fourth.start.isoformat(), fourth.id)
    link.fake.before = from_the_second_page(a_page(name, again))
    pulled = link.pull()
    assert (pulled.state, pulled.traces, "repeated" in pulled.reason) == ("partial", 4, True)
    assert completes_once_mended(link)


def test_an_expired_cursor_starts_the_window_over(provider):
    link = Connected(provider("phoenix", runs(6)))
    link.pull(max_traces=5)
    link.fake.cursor_epoch += 1
    assert completes_once_mended(link)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(provider, waits, as_date):
    link = Connected(provider("langfuse", runs(6)))
    soon = format_datetime(clock.now() + timedelta(seconds=100), usegmt=True)
    answers = [({}, 429, {"Retry-After": soon if as_date else "90"})]
    link.fake.before = lambda request: answers.pop() if answers and is_later_page(request) else None
    assert link.pull().state == "complete"
    assert [60 < seconds <= 110 for seconds in waits] == [True]


def test_a_long_pause_frees_the_worker_and_binds_later_pulls(provider, waits, monkeypatch):
    link = Connected(provider("langfuse", runs(6)))
    link.fake.before = from_the_second_page(({}, 429, {"Retry-After": "3600"}))
    first = link.pull()
    asked = len(link.fake.requests)

    second = link.pull()

    assert (first.stop, first.traces, second.stop, waits) == ("rate_limit", 4, "rate_limit", [])
    assert first.retry_at - first.finished_at > timedelta(minutes=59)
    assert len(link.fake.requests) == asked
    monkeypatch.setattr(clock, "now", lambda: first.retry_at)
    assert completes_once_mended(link)


def test_a_wait_ends_when_the_task_is_paused_and_a_resume_goes_on_from_there(provider):
    link, task = Connected(provider("langsmith", runs(6))), new_task()
    link.fake.before = from_the_second_page(({}, 429, {"Retry-After": "100"}))
    window = link.next_window()

    def stage():
        with transaction() as session:
            progress = Task.get(session, task.id).progress
            return progress.stage if progress else ""

    with ThreadPoolExecutor() as pool:
        pulling = pool.submit(acquire, task, link.id, window, 5)
        wait_until(lambda: stage().startswith("Waiting"))
        with transaction() as session:
            lifecycle.pause_task(session, task.id, "Test")
        assert isinstance(pulling.exception(timeout=50), LeaseLost)
    with transaction() as session:
        paused = session.scalar(select(Acquisition).where(Acquisition.task_id == task.id))
        assert (paused.state, paused.traces, "paused" in paused.reason) == ("partial", 4, True)
        lifecycle.resume_task(session, task.id, "Test")
    link.fake.before = lambda _: None

    resumed = TaskRun(claim(task.id))
    pulled = acquire(resumed, link.id, window, 5)

    assert (pulled.id, pulled.stop, pulled.traces, pulled.known_spans) == (paused.id, "limit", 5, 0)
    link.fake.requests.clear()
    assert link.pull(5, window, resumed).id == paused.id
    assert not link.fake.requests


def test_missing_and_unreadable_credentials_say_what_is_needed(provider):
    link = Connected(provider("langfuse", runs(1)), credentials={})
    missing = link.pull()
    with transaction() as session:
        Connection.get(session, link.id).encrypted_credentials = "sealed under another key"
    unreadable = link.pull()

    assert "has no credentials" in missing.reason
    assert "RATCHET_SECRET_KEY" in unreadable.reason
    for pulled in (missing, unreadable):
        assert pulled.needs_attention
        assert "public_key and secret_key" in pulled.reason
    assert not link.fake.requests


def test_the_evidence_budget_stops_a_pull_and_nothing_is_passed_over(provider):
    link = Connected(provider("phoenix", runs(9)))

    def allow(budget_bytes):
        with transaction() as session:
            lock_evidence(session, link.project_id).budget_bytes = budget_bytes

    allow(2000)
    pulled = link.pull()
    assert (pulled.stop, pulled.needs_attention, pulled.traces) == ("evidence_budget", True, 4)
    assert "2,000 bytes" in pulled.reason
    allow(2**30)
    assert completes_once_mended(link)


def test_a_redirect_is_not_followed(provider):
    link, elsewhere = Connected(provider("langsmith", runs(1))), provider("langsmith", runs(1))
    link.fake.before = lambda request: ("", 307, {"Location": elsewhere.url + request.full_path})
    assert f"redirects to {elsewhere.url}" in link.pull().reason
    assert not elsewhere.requests


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("<html>Sign in</html>", "not JSON (text/html"),
        (('{"data": [', 200, {"Content-Type": "application/json"}), "not JSON"),
        (("[" * 100_000, 200, {"Content-Type": "application/json"}), "not JSON"),
        ({"data": "none"}, "has no list of data"),
        ({"data": [{"name": "a trace"}]}, "without a trace_id"),
        ((gzip.compress(b" " * 2**21), 200, {"Content-Encoding": "gzip"}), "over 1 MiB"),
        ((b"not gzip", 200, {"Content-Encoding": "gzip"}), "decompressing"),
    ],
    ids=["html", "cut off", "deep", "shape", "no id", "oversized", "damaged"],
)
def test_a_reply_that_cannot_be_read_is_named(provider, waits, monkeypatch, answer, words):
    monkeypatch.setattr(api, "LARGEST_REPLY", 2**20)
    link = Connected(provider("phoenix", runs(5)))
    link.fake.before = from_the_second_page(answer)
    pulled = link.pull()
    assert (pulled.stop, pulled.traces) == ("provider", 4)
    assert words in pulled.reason


def test_a_server_that_is_down_is_named(provider, waits):
    url = f"http://127.0.0.1:{free_port()}"
    pulled = Connected(provider("phoenix"), url=url).pull()
    assert pulled.reason.startswith(f"Cannot reach Phoenix at {url}")
    assert waits == sorted(waits) != []


def test_large_traces_come_in_smaller_pages_and_one_too_large_costs_only_itself(
    provider, monkeypatch
):
    monkeypatch.setattr(api, "LARGEST_REPLY", 50_000)
    held = runs(6)
    held[0].text, held[1].text = "a" * 30_000, "a" * 60_000
    link = Connected(provider("langfuse", held))
    link.pull(max_traces=4)

    pulled = link.pull()

    assert (pulled.state, pulled.stop, pulled.missed_traces) == ("partial", "missed_traces", 1)
    assert [held[1].id in note for note in pulled.notes] == [True]
    assert link.holds([held[0], *held[2:]])
    assert link.next_window().end > pulled.until


@pytest.mark.parametrize("name", ["langsmith", "phoenix"])
def test_a_trace_that_is_listed_but_gone_is_counted(provider, name):
    held = runs(3)
    link = Connected(provider(name, held))

    def delete_once_listed(request, body):
        if held[1].id in str(body):
            link.fake.runs.remove(held[1])
        return body

    link.fake.after = delete_once_listed
    pulled = link.pull()
    assert (pulled.stop, pulled.traces, pulled.missed_traces) == ("missed_traces", 2, 1)


@pytest.mark.parametrize(
    ("name", "path", "answer"),
    [("langsmith", "/runs", "<html>Sign in</html>"), ("phoenix", "/spans", ({}, 404))],
)
def test_a_route_that_fails_does_not_write_off_its_traces(provider, name, path, answer):
    link = Connected(provider(name, runs(2)))
    link.fake.before = lambda request: answer if request.path.endswith(path) else None
    pulled = link.pull()
    assert (pulled.stop, pulled.missed_traces, pulled.can_continue) == ("provider", 0, True)
    assert completes_once_mended(link)


def test_a_row_that_cannot_be_read_costs_only_itself(provider):
    link = Connected(provider("phoenix", runs(2)))

    def spoil(request, body):
        if request.path.endswith("/spans") and "cursor" not in request.args:
            body["data"][0]["start_time"] = "some day"
        return body

    link.fake.after = spoil
    pulled = link.pull()
    assert (pulled.traces, pulled.new_spans, pulled.rejected_spans) == (2, 5, 1)
    assert "start_time" in pulled.notes[0]


def test_what_was_pulled_elsewhere_covers_nothing(provider):
    link, other = Connected(provider("phoenix", runs(6))), provider("phoenix", runs(2))
    link.pull(max_traces=5)
    link.change(url=other.url, credentials=other.credentials)
    pulled = link.pull()
    assert (pulled.state, pulled.continues_id, pulled.traces) == ("complete", None, 2)


def test_removing_the_connection_ends_its_pull(provider):
    link = Connected(provider("phoenix", runs(6)))

    def remove(request):
        if is_later_page(request):
            with transaction() as session:
                session.delete(Connection.get(session, link.id))

    link.fake.before = remove
    with pytest.raises(NotFound, match="removed"):
        link.pull()
    assert link.holds(link.fake.runs[:4])


def test_a_provider_that_hangs_is_asked_only_twice(provider, monkeypatch):
    monkeypatch.setattr("app.integrations.providers.api._REQUEST_SECONDS", 0.2)
    link, ended = Connected(provider("phoenix", runs(1))), threading.Event()
    link.fake.before = lambda _: ended.wait(30) and ({}, 500)
    pulled = link.pull()
    ended.set()
    assert (pulled.state, "did not answer in time" in pulled.reason) == ("partial", True)
    wait_until(lambda: len(link.fake.requests) == 2)
