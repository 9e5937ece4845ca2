from sqlalchemy import select

from app.core.database import transaction
from app.domain.traces.models import Trace
from app.domain.traces.reading import spans_of
from app.domain.traces.selectors import Selector
from app.domain.traces.storing import store_scores
from app.integrations.trace_formats.span import Kind, Score
from tests.support.traces import new_project, span, store, stored_trace


def test_spans_and_scores_are_summarised(database):
    project = new_project()
    child = span("a", "root", kind=Kind.MODEL, cost_usd=1, input={"a": "\0"}, agent="x")
    assert store(project, child, span(ms=None, metadata={"q": 1})).stored == 2
    assert store(project, child, span(total_tokens=3)).known == 1
    with transaction() as session:
        assert store_scores(session, project, [Score("trace", "k", 0.5)]).stored == 1
    trace = stored_trace(project)
    assert (trace.complete, trace.scores, trace.tokens) == (True, {"q": 1, "k": 0.5}, 3)
    with transaction() as session:
        assert len(spans_of(session, trace)) == 2
        selector = Selector(agent="x", attributes={"q": "1"})
        assert session.scalars(select(Trace).where(selector.condition())).one()
