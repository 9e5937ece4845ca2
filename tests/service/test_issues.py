"""Triage and reviews."""

import json

import pytest
from sqlalchemy.orm import Session

from app.core import clock
from app.core.database import make_engine
from app.domain.issues.reviews import recurrences
from app.domain.traces.models import Trace
from tests.support.assessing import Assessed, run, trace_id
from tests.support.traces import otlp_span


@pytest.fixture
def project(ratchet):
    assessed = Assessed(ratchet).push(run(1, error="order 1 is lost"), run(2))
    assessed.assess()
    return assessed


@pytest.fixture
def issue(project):
    return project.issue("failed_run")


@pytest.fixture
def in_force(ratchet):
    """By trace number, what the query for metrics gives."""
    engine = make_engine(ratchet.database_url)

    def read(issue, allow_brain=False):
        with Session(engine) as session:
            rows = session.execute(recurrences(issue["id"], allow_brain=allow_brain)).all()
            return {int(session.get(Trace, key).trace_id, 16): recurs for key, recurs in rows}

    yield read
    engine.dispose()


def test_a_closed_issue_stays_closed_and_shows_only_later_runs_as_recurrences(project, issue):
    assert project.act(issue, "close", note="Deployed")["state"] == "closed"
    project.push(run(3, error="order 3 is lost")).assess()
    assert project.issue("failed_run")["recurrence_count"] == 0
    assert project.all("recommendations") == []

    project.push(run(4, error="order 4 is lost", now=True)).assess()
    back = project.issue("failed_run")
    assert (back["state"], back["occurrence_count"], back["recurrence_count"]) == ("closed", 3, 1)
    assert "back in 1 trace since closing" in project.all("recommendations")[0]["reason"]
    assert project.act(issue, "close")["recurrence_count"] == 0


def test_an_ignored_issue_is_not_recommended_until_it_is_reopened(ratchet, project, issue):
    project.act(issue, "ignore")
    project.push(run(3, error="order 3 is lost", now=True)).assess()
    assert (project.all("recommendations"), project.all("issues", state="open")) == ([], [])
    assert ratchet.api.post(f"/api/issues/{issue['id']}/ignore").status_code == 409
    project.act(issue, "reopen")
    assert project.all("recommendations")[0]["issue_ids"] == [issue["id"]]


def test_many_tool_errors_outrank_one_failed_run(project, issue):
    project.push(*(run(n, tool_error="no such order") for n in range(3, 8))).assess()
    ranked = [each["issue_ids"] for each in project.all("recommendations")]
    assert ranked == [[project.issue("tool_error")["id"]], [issue["id"]]]


def test_deletion_spares_what_an_issue_cites_and_not_what_a_rule_cleared(ratchet, project, issue):
    project.act(issue, "rule")
    ratchet.post(f"{project.path}/evidence/delete", {"before": clock.now().isoformat()})
    assert [trace["trace_id"] for trace in project.all("traces")] == [trace_id(1)]


def test_deletion_frees_most_traces_of_a_frequent_issue(ratchet, project, issue):
    project.push(*(run(n, error=f"order {n} is lost") for n in range(3, 33))).assess()
    assert project.issue("failed_run")["occurrence_count"] == 31
    done = ratchet.post(f"{project.path}/evidence/delete", {"before": clock.now().isoformat()})
    assert (done["traces"], done["spared"]) == (12, 20)
    kept = {trace["trace_id"] for trace in project.all("traces")}
    assert {each["trace_id"] for each in project.below(issue, "occurrences")} == kept


def test_a_review_is_void_once_its_trace_changes(ratchet, project, issue, in_force):
    assert in_force(issue) == {}
    review = project.act(issue, "reviews", trace_id=trace_id(2), recurs=False)
    assert (review["reviewer"], review["void"], in_force(issue)) == ("person", False, {2: False})
    project.push([otlp_span(9, 1, trace=2)])
    assert (project.below(issue, "reviews")[0]["void"], in_force(issue)) == (True, {})
    late = {"trace_id": trace_id(2), "recurs": False, "digest": review["digest"]}
    assert ratchet.api.post(f"/api/issues/{issue['id']}/reviews", json=late).status_code == 409


def test_a_rule_reviews_once_accepted_and_cannot_clear_half_a_trace(project, issue, in_force):
    project.push(run(3)[1:], run(4, error="something else"))
    assert project.act(issue, "rule")["review_rule"]["span"] is None
    assert in_force(issue) == {1: True, 2: False, 4: False}
    project.act(issue, "rule", status="error", contains="SOMETHING")
    assert in_force(issue) == {1: False, 4: True}
    project.push(run(5, error="something new"), run(6, agent="billing", error="something")).assess()
    assert in_force(issue) == {1: False, 4: True, 5: True}
    project.act(issue, "rule/withdraw")
    project.assess()
    assert in_force(issue) == {}


def test_the_brain_counts_only_where_allowed_and_a_person_overrules_it(
    project, issue, in_force, model
):
    reviews = [{"issue": "K1", "trace": trace_id(n), "recurs": True} for n in (1, 2, 77)]
    model.replies(json.dumps({"findings": [], "reviews": reviews}))
    project.assess(brain=model.as_brain)
    assert (in_force(issue), in_force(issue, allow_brain=True)) == ({}, {1: True, 2: True})
    project.act(issue, "reviews", trace_id=trace_id(2), recurs=False)
    assert in_force(issue, allow_brain=True) == {1: True, 2: False}
