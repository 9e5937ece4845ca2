"""Each provider's puller, against a local fake of its current API and of its older one."""

from dataclasses import replace
from datetime import timedelta

import pytest

from app.core import clock
from app.core.database import transaction
from app.domain.traces.reading import spans_of
from app.integrations.providers.source import PullWindow
from tests.support.fake_providers import FAKES, provider_fixture  # noqa: F401
from tests.support.fake_providers.pulling import Connected
from tests.support.fake_providers.server import (
    CALL_COST,
    CALL_TOKENS,
    LATENCY_MS,
    PROJECT_ID,
    Run,
    runs,
)

pytestmark = pytest.mark.usefixtures("database")

every_provider = pytest.mark.parametrize("name", FAKES)
both_versions = pytest.mark.parametrize("old", [False, True], ids=["current", "old"])


@every_provider
@both_versions
def test_a_window_arrives_whole_with_its_figures_and_a_second_pull_adds_nothing(
    provider, name, old
):
    held = runs(8)
    held[2].error, held[3].calls, held[4].score = "The tool is down.", 9, None
    link = Connected(provider(name, held, old))
    assert not link.fake.requests
    # The start is inclusive and the end is not. The newest trace's calls lie after the end.
    window = PullWindow(held[6].start, held[1].start + timedelta(milliseconds=1))

    first = link.pull(window=window)

    assert (first.state, first.reason, first.traces, first.new_spans) == ("complete", None, 6, 25)
    assert link.holds(held[1:7])
    for run in held[1:7]:
        trace = link.stored()[run.id]
        assert (trace.name, trace.complete, trace.started_at) == ("support", True, run.start)
        assert (trace.latency_ms, trace.tokens) == (LATENCY_MS, CALL_TOKENS * run.calls)
        assert trace.model_cost_usd == pytest.approx(CALL_COST * run.calls)
        assert (trace.status == "error") == bool(run.error)
        assert trace.scores == ({"quality": run.score} if run.score else {})
        assert (trace.environment, trace.labels["ratchet.connection"]) == ("production", name)
        if name in ("langsmith", "phoenix"):
            assert trace.cost_usd == pytest.approx(CALL_COST * run.calls)

    digests = {trace.digest for trace in link.stored().values()}
    again = link.pull(window=replace(window, end=held[1].start))
    assert (again.state, again.traces, again.new_spans, again.known_spans) == ("complete", 5, 0, 22)
    assert {trace.digest for trace in link.stored().values()} == digests


@every_provider
@both_versions
def test_capped_pulls_complete_their_window_without_fetching_a_trace_twice(provider, name, old):
    held = runs(9, calls=1)
    link = Connected(provider(name, held, old))

    first = link.pull(max_traces=3)
    assert (first.state, first.stop, first.can_continue) == ("partial", "limit", True)
    assert link.holds(held[:3])
    second, third = link.pull(max_traces=3), link.pull(max_traces=3)

    assert (second.continues_id, third.continues_id) == (first.id, second.id)
    assert (third.since, third.until) == (first.since, first.until)
    # A limit that the window only just fills leaves nothing out.
    assert (second.state, third.state, third.can_continue) == ("partial", "complete", False)
    assert second.known_spans == third.known_spans == 0
    assert link.holds(held)


@every_provider
def test_the_overlap_brings_late_traces_spans_and_scores(provider, name):
    recent = Run(clock.now().replace(microsecond=0) - timedelta(minutes=5), score=None)
    link = Connected(provider(name, [recent, *runs(2)]))
    first = link.pull()
    late = Run(recent.start - timedelta(minutes=1))
    link.fake.runs.append(late)
    recent.calls, recent.score = 3, 0.5

    second = link.pull()

    assert (second.since, second.traces) == (first.until - timedelta(minutes=15), 2)
    assert link.holds(link.fake.runs)
    grown = link.stored()[recent.id]
    assert (grown.scores, grown.tokens) == ({"quality": 0.5}, 3 * CALL_TOKENS)
    assert grown.cost_usd in (None, pytest.approx(3 * CALL_COST))


def test_a_default_pull_closes_the_gap_before_a_later_window_and_not_after_an_older_one(provider):
    held, day = runs(2), timedelta(days=1)
    link, then = Connected(provider("phoenix", held)), held[0].start
    for since, until in ((-2, -1), (1, 1.5), (-300, -299)):
        assert link.pull(window=PullWindow(then + since * day, then + until * day)).traces == 0

    filling = link.pull()

    overlap = timedelta(minutes=15)
    assert (filling.since, link.holds(held)) == (then - day - overlap, True)
    assert link.next_window().start == filling.until - overlap


@pytest.mark.parametrize("name", ["langsmith", "phoenix", "braintrust"])
def test_a_project_is_found_by_id_and_an_unknown_one_is_named(provider, name):
    link = Connected(provider(name, runs(1)), source_project="suport")
    assert "has no project named suport" in link.pull().reason
    link.change(source_project="UHJvamVjdDoy" if name == "phoenix" else PROJECT_ID)
    assert link.pull().traces == 1


def test_langsmith_gets_the_workspace_and_takes_the_url_of_its_sdk(provider):
    fake = provider("langsmith", runs(1))
    fake.workspace = "a-workspace"
    link = Connected(fake, url=f"{fake.url}/api/v1/", workspace="a-workspace")
    assert link.pull().traces == 1


@both_versions
def test_phoenix_gives_a_trace_without_a_parentless_span(provider, old):
    [run] = runs(1, upstream="gateway")
    link = Connected(provider("phoenix", [run], old))
    link.pull()
    assert link.holds([run])
    assert link.stored()[run.id].cost_usd == pytest.approx(2 * CALL_COST)


def test_langfuse_metadata_is_not_cut(provider):
    [run] = runs(1, metadata={"plan": "step " * 100})
    link = Connected(provider("langfuse", [run]))
    link.pull()
    with transaction() as session:
        assert spans_of(session, link.stored()[run.id])[0].metadata["plan"] == "step " * 100


@both_versions
def test_an_id_stays_text_in_a_braintrust_query(provider, old):
    held = runs(1, id="o'brien\\') OR ('a' = 'a")
    link = Connected(provider("braintrust", held, old))
    assert link.pull().state == "complete"
    assert link.holds(held)


@pytest.mark.parametrize(
    ("name", "path", "note"),
    [("phoenix", "/graphql", "costs"), ("langfuse", "/api/public/v3/scores", "scores")],
)
def test_what_a_server_does_not_offer_is_noted(provider, name, path, note):
    link = Connected(provider(name, runs(2)))
    link.fake.before = lambda request: ({}, 404) if request.path == path else None
    pulled = link.pull()
    assert (pulled.state, [note in text for text in pulled.notes]) == ("complete", [True])
    assert link.holds(link.fake.runs)
    assert [trace.cost_usd for trace in link.stored().values()] == [None, None]


def test_a_server_that_was_upgraded_is_not_sent_the_old_cursor(provider):
    held = runs(6)
    old, current = provider("langfuse", held, old=True), provider("langfuse", held)
    link = Connected(old)
    assert link.pull(max_traces=5).can_continue
    old.before = lambda request: current.answer(request)
    assert link.pull().state == "complete"
    assert link.holds(held)
    assert not any("cursor=2&" in request for request in current.requests)
