import json
import random
from datetime import timedelta

import pytest
from sqlalchemy import select, text, update

from app.core import clock
from app.core.database import transaction
from app.domain.traces import signatures
from app.domain.traces.budget import budget_of, lock_evidence
from app.domain.traces.deletion import delete_before
from app.domain.traces.models import Rereading, Selector, Trace
from app.domain.traces.reading import TraceFilter, find_traces
from app.domain.traces.rereading import reread_some_traces
from app.domain.traces.storing import store_scores
from app.integrations.trace_formats.span import Score
from tests.support.traces import new_project, span, store

TEXTS = {
    "english": "Refund ORD-4417 in full: 100%_sure, C:\\temp",
    "greek": "Η ΟΔΟΣΤΡΩΣΗ άργησε",  # noqa: RUF001
    "turkish": "İSTANBUL şubesi",
    "chinese": "我的退款失败了",
    "escaped": json.dumps({"text": 'Grüße an "Zoë"\nBis bald'}),
}


@pytest.fixture
def project(database):
    return new_project()


def meeting(project, *conditions):
    with transaction() as session:
        return {it.trace_id for it in find_traces(session, project, *conditions, limit=99).traces}


def found(project, words):
    return meeting(project, *TraceFilter(q=words).conditions(Selector()))


def used(project):
    with transaction() as session:
        return budget_of(session, project).used_bytes


def test_any_part_of_a_text_is_found_in_any_case_and_language(project):
    store(project, *(span(trace=name, output=it, session_id="s-1") for name, it in TEXTS.items()))
    expected = {
        **dict.fromkeys(("efun", "ord-44", "17", "0%_s", "c:\\TEMP"), "english"),
        **dict.fromkeys(("ΟΔΟΣ", "οδοστρ", "ΆΡΓ"), "greek"),
        **dict.fromkeys(("istanbul", "ŞUBE"), "turkish"),
        **dict.fromkeys(("退", "退款", "chinese"), "chinese"),
        **dict.fromkeys(("grüße", '"Zoë"\nbis'), "escaped"),
    }
    assert {it: found(project, it) for it in expected} == {k: {v} for k, v in expected.items()}
    assert found(project, "s-1") == set(TEXTS)
    assert found(project, "full_ 100") == set()
    assert meeting(project, signatures.may_hold(["refund ord"])) == {"english"}


def test_letters_that_postgres_takes_for_equal_set_the_same_bits(database):
    pairs = "SELECT chr(n), lower(chr(n)) FROM generate_series(57344, 131071) n UNION ALL "
    pairs += "SELECT chr(n), lower(chr(n)) FROM generate_series(1, 55295) n"
    with transaction() as session:
        cased = session.execute(text(f"SELECT * FROM ({pairs}) p (a, b) WHERE a <> b")).all()
    assert len(cased) > 1000
    for upper, lower in cased:
        if signatures.folded(upper) != signatures.folded(lower):
            assert (
                signatures._tested_hashes(upper * 4) == signatures._tested_hashes(lower * 4) == []
            )


def test_a_trace_stays_searchable_as_it_grows_and_changes(project, monkeypatch):
    monkeypatch.setattr(signatures, "_BYTES_AT_ONCE", 7)
    monkeypatch.setattr(signatures, "_LARGEST_TRACE", 9000)
    chance, said = random.Random(0), []
    for number in range(16):
        said.append(chance.randbytes(8).hex())
        store(project, span(f"s{number}", ms=None, input=said[-1] + " " * 400))
        store(project, span(f"s{number}", error=f"failed {said[-1][::-1]}"))
        with transaction() as session:
            store_scores(session, project, [Score("trace", "q", number)])
        for words in (said[0], chance.choice(said)[::-1], said[-1]):
            assert found(project, words) == {"trace"}
        if number == 8:
            assert meeting(project, signatures.may_hold(["never said"])) == set()
    assert meeting(project, Trace.signature == b"") == {"trace"}
    with transaction() as session:
        delete_before(session, project, clock.now() + timedelta(days=1), dry_run=False)
    assert used(project) == 0


def test_traces_of_an_earlier_release_are_found_before_and_after_they_are_indexed(project):
    store(project, *(span(trace=name, input=it) for name, it in TEXTS.items()))
    store(project, span(trace="moved", attributes={"ai.prompt": "Will it rain?"}))
    store(project, span("late", trace="english", input="at last"))
    indexed_bytes, own = used(project), Trace.project_id == project
    with transaction() as session:
        stored = session.execute(select(Trace.key, Trace.signature).where(own)).all()
        session.execute(update(Trace).where(own).values(signature=None))
        lock_evidence(session, project).used_bytes -= sum(len(it.signature) for it in stored)
        session.add(Rereading(project_id=project, through_key=max(it.key for it in stored)))
    assert found(project, "refund") == {"english"}
    store(project, span("late", trace="english", input="at last", version=1))
    assert meeting(project, Trace.signature.is_not(None)) == {"english"}
    assert found(project, "refund") == {"english"}
    with transaction() as session:
        lock_evidence(session, project).budget_bytes = 1
    reread_some_traces()
    reread_some_traces()
    assert meeting(project, signatures.may_hold(["退款失败"])) == {"chinese"}
    assert found(project, "it RAIN") == {"moved"}
    assert used(project) == indexed_bytes
    with transaction() as session:
        delete_before(session, project, clock.now() + timedelta(days=1), dry_run=False)
    assert used(project) == 0
