from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from itertools import permutations

import pytest
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import make_engine, transaction
from app.core.errors import NotFound, TooLarge
from app.core.settings import settings
from app.domain.access.keys import Caller
from app.domain.access.models import Scope
from app.domain.projects.models import Project
from app.domain.traces import storing
from app.domain.traces.budget import EvidenceBudgetFull, budget_of, lock_evidence
from app.domain.traces.deletion import cite, delete_before, release
from app.domain.traces.destination import choose_project
from app.domain.traces.gaps import gaps_within
from app.domain.traces.models import SpanRow
from app.domain.traces.reading import get_trace, spans_of
from app.domain.traces.signatures import signature_size
from app.integrations.trace_formats.span import Score, Span, SpanEvent, SpanKind, SpanStatus
from app.migrations.backups import back_up, restore
from app.migrations.upgrade import upgrade
from tests.support.traces import new_project, span, store, stored_trace


@pytest.fixture
def project(database):
    return new_project()


def spans(project, trace_id="trace"):
    with transaction() as session:
        return spans_of(session, get_trace(session, project, trace_id))


def score(project, *scores):
    with transaction() as session:
        return storing.store_scores(session, project, scores)


def used(project):
    with transaction() as session:
        return budget_of(session, project).used_bytes


def test_a_span_comes_back_as_it_was_stored(project):
    whole = span(
        kind=SpanKind.MODEL,
        status=SpanStatus.ERROR,
        input="'; -- 你好\\",
        cost_usd=0.1,
        input_tokens=3,
        scores={"q": 1.0},
        metadata={"a": [1, None]},
        events=[SpanEvent("e", 2**62)],
        version=7,
    )
    bare = Span("trace", "no times", "root", finished=True)
    store(project, bare, whole)
    assert spans(project) == [whole, bare]


def test_a_trace_is_one_throughout_and_complete_at_the_end(project):
    seen = []
    for arriving in (span("grandchild", "parent"), span(metadata={"q": 1}), span("parent", "root")):
        store(project, arriving)
        trace = stored_trace(project)
        seen.append((trace.span_count, trace.complete, trace.latency_ms, trace.scores))
    assert seen == [(1, False, None, {}), (2, False, 100, {"q": 1}), (3, True, 100, {"q": 1})]


def test_a_span_that_comes_again_is_known_and_costs_nothing(project):
    first = span(input={"not": "text"}, cost_usd=1)
    assert store(project, first, first).known == 1
    before = (stored_trace(project).digest, used(project))
    outcome = store(project, first, replace(first, version=9), replace(first, input=None))
    assert (outcome.stored, outcome.known) == (0, 3)
    assert (stored_trace(project).digest, used(project)) == before


def test_versions_of_a_span_merge_to_the_same_in_any_order(database):
    running = span(ms=None, input="question", metadata={"a": 1})
    patch = Span("trace", "root", end_ns=running.start_ns + 10**6, output="draft", version=1)
    corrected = Span(
        "trace", "root", output="answer", status=SpanStatus.OK, finished=True, version=2
    )
    results = set()
    for order in permutations([running, patch, corrected]):
        project = new_project()
        for version in order:
            store(project, version)
        assert store(project, *order).known == 3
        [merged], trace = spans(project), stored_trace(project)
        assert (merged.input, merged.output, merged.metadata) == ("question", "answer", {"a": 1})
        assert (trace.complete, trace.latency_ms, trace.status) == (True, 1, "ok")
        assert used(project) == trace.size_bytes + signature_size(trace.size_bytes)
        results.add(trace.digest)
    assert len(results) == 1


def test_a_huge_value_is_cut_and_flagged(project):
    store(
        project, span(output="é" * 2**20, attributes={"in": ["x" * (2**20 + 1)]}), span("a", "root")
    )
    child, root = spans(project)
    assert (root.truncated, child.truncated) == (True, False)
    assert len(root.output.encode()) == len(root.attributes["in"][0]) == 2**20


def test_rejections_are_counted_by_reason(project, monkeypatch):
    monkeypatch.setattr(storing, "MOST_SPANS", 2)
    deep = {}
    for _ in range(300):
        deep = {"a": deep}
    offered = [span(trace=""), span("x" * 201), span(attributes=deep), *map(span, "abcda")]
    outcome = store(project, *offered)
    assert (outcome.stored, outcome.known) == (2, 1)
    assert outcome.reasons == {
        "it has no trace id": 1,
        "its span id is longer than 200 characters": 1,
        "it holds a value that is nested over 100 deep": 1,
        "its trace already has 2 spans": 2,
    }


def test_a_full_trace_takes_changes_to_its_spans_and_no_new_ones(project, monkeypatch):
    monkeypatch.setattr(storing, "MOST_SPANS", 2)
    store(project, span("a", ms=None), span("b", "a"))
    outcome = store(project, span("c"), span("a"), span("b", "a"), span(trace="other"))
    assert (outcome.stored, outcome.known) == (2, 1)
    assert outcome.reasons == {"its trace already has 2 spans": 1}
    assert store(project, span("d")).reasons == outcome.reasons


def test_a_batch_that_its_shared_resource_blows_up_is_refused(project, monkeypatch):
    monkeypatch.setattr(storing, "LARGEST_BATCH", 2**20)
    resource = {"process.command": "x" * 2**19}
    with pytest.raises(TooLarge):
        store(project, *(span(name, resource=resource) for name in "abc"))
    assert used(project) == 0


def test_scores_come_before_or_after_their_trace(project):
    assert score(project, Score("trace", "early", 1)).stored == 1
    store(project, span(metadata={"own": 3}))
    digest = stored_trace(project).digest
    late = [Score("trace", "late", value, version=version) for value, version in ((2, 5), (9, 4))]
    bad = [Score("trace", "bad", value) for value in ("1", True, None, float("inf"), 10**400)]
    outcome = score(project, *late, *bad, Score("trace", "early", 1.0))
    assert (outcome.stored, outcome.known, outcome.rejected) == (1, 2, 5)
    assert stored_trace(project).scores == {"early": 1, "own": 3, "late": 2}
    assert stored_trace(project).digest != digest


def test_a_full_budget_refuses_only_what_is_new(project):
    with transaction() as session:
        lock_evidence(session, project).budget_bytes = 1
    store(project, span())
    assert store(project, span()).known == 1
    with pytest.raises(EvidenceBudgetFull):
        store(project, span("a", "root"))
    with pytest.raises(EvidenceBudgetFull):
        score(project, Score("trace", "q", 1))
    assert stored_trace(project).span_count == 1


def test_deletion_spares_cited_and_newer_traces_and_frees_the_rest(project):
    now, neighbour = clock.now(), new_project()
    old, cutoff = now - timedelta(days=9), now - timedelta(days=1)
    store(neighbour, span(trace="old", start=old))
    store(project, span(trace="cited", start=old), span(trace="new", start=cutoff))
    score(project, Score("cited", "q", 1), Score("to come", "q", 1))
    kept_bytes = used(project)
    store(project, span(trace="old", start=old), span("a", "root", trace="old", start=old))
    score(project, Score("old", "q", 1))
    key = stored_trace(project, "old").key
    with transaction() as session:
        record = Project.get(session, project)
        assert cite(session, project, record, ["cited", "absent"]) == {"cited"}
        counted = delete_before(session, project, cutoff, dry_run=True)
        assert delete_before(session, project, cutoff, False) == replace(counted, dry_run=False)
        assert (counted.traces, counted.spans, counted.spared) == (1, 2, 1)
        assert not session.scalar(select(func.count()).where(SpanRow.trace_key == key))
        assert [gap.reason for gap in gaps_within(session, project, old, now)] == ["deleted"]
        assert gaps_within(session, project, cutoff, now) == []
    assert used(project) == kept_bytes
    assert stored_trace(project, "cited").scores == {"q": 1}
    assert spans(project, "new")
    assert spans(neighbour, "old")
    with pytest.raises(NotFound):
        stored_trace(project, "old")
    with transaction() as session:
        release(session, record)
        assert delete_before(session, project, now + timedelta(hours=1), False).traces == 2
    assert used(project) == 0


def test_simultaneous_first_traces_make_one_project(database, new_database):
    url = new_database()
    upgrade(url)
    empty = make_engine(url)

    def choose(_):
        with Session(empty) as session, session.begin():
            return choose_project(session, Caller("admin", Scope.ADMIN), None, "shop")

    with ThreadPoolExecutor(5) as pool:
        assert len(set(pool.map(choose, range(5)))) == 1
    with Session(empty) as session:
        assert session.scalars(select(Project.name)).all() == ["shop"]
    empty.dispose()


def test_a_restored_backup_has_the_evidence_and_takes_more(project, new_database, tmp_path):
    store(project, span(output="answer"))
    score(project, Score("trace", "q", 1))
    back_up(settings().database_url, tmp_path / "backup")
    url = new_database()
    restore(url, tmp_path / "backup")
    restored = make_engine(url)
    with Session(restored) as session, session.begin():
        assert budget_of(session, project).used_bytes == used(project)
        storing.store_spans(session, project, [span("a", "root"), span(trace="next")])
        trace = get_trace(session, project, "trace")
        assert [it.output for it in spans_of(session, trace)] == [None, "answer"]
        assert trace.scores == {"q": 1}
    restored.dispose()
