"""Issues and traces in the web admin."""

import json

import pytest

from tests.support.assessing import Assessed, cited, run, trace_id
from tests.support.browsing import Visitor
from tests.support.projects import fruit_project
from tests.support.traces import otlp_span

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def project(ratchet):
    return Assessed(ratchet).push(run(1, error=f"boom {MARKUP}", text="needle"), run(2), run(3))


def started(ratchet, page):
    assert page.path.startswith("/tasks/"), page.text
    return {"id": page.path.removeprefix("/tasks/")}


def listed(page):
    return {link.rpartition("/")[2] for link in page.links if "/traces/" in link}


def test_an_issue_leads_to_its_evidence_and_to_a_fix(ratchet, folder, model):
    project = Assessed(ratchet, fruit_project(folder)).push(run(1, agent="fruit"))
    code = [{"path": "prompt.txt", "line": 1}]
    finding = {"title": MARKUP, "cause": "It is vague.", "spans": [cited(1, 2)], "code": code}
    model.replies(json.dumps({"findings": [finding]}))
    brain = {f"brain.{name}": value or "" for name, value in model.as_brain.items()}
    visitor = Visitor(ratchet)
    issues = visitor.visit(f"/projects/{project.id}/issues")
    ratchet.finish(started(ratchet, issues.press("Assess", brain)))
    issue = project.issue("diagnosis")
    issues = visitor.visit(f"/agents/{issue['agent_id']}/issues")
    assert f"/issues/{issue['id']}" in issues.links
    page = visitor.visit(f"/issues/{issue['id']}")
    assert "It is vague. prompt.txt:1" in page.text
    assert "Name the colour of the fruit." in page.text
    assert MARKUP not in page.response.text
    trace = visitor.visit(next(link for link in page.links if "?span=" in link))
    assert 'id="chosen" open' in trace.response.text
    for shown, button, typed in [
        (page, "Fix", {}),
        (trace, "Fix from this trace", {}),
        (issues, "Fix", {"description": "It says red."}),
    ]:
        task = started(ratchet, shown.press(button, brain | typed))
        assert ratchet.task(task)["kind"] == "fix"
        ratchet.api.post(f"/api/tasks/{task['id']}/cancel")


def test_an_issue_is_triaged_and_reviewed(ratchet, project):
    project.assess()
    issue, visitor = project.issue("failed_run"), Visitor(ratchet)
    page = visitor.visit(f"/issues/{issue['id']}")
    for button, state in [("Close", "closed"), ("Ignore", "ignored"), ("Reopen", "open")]:
        page = page.press(button, note=f"now {state}")
        assert f"now {state}" in page.text
        assert project.issue("failed_run")["state"] == state
    page = page.press("Accept the rule", status="error")
    assert "a span with the status error" in page.text
    assert len(project.below(issue, "reviews")) == 3
    page.press("Withdraw the rule").press("Save the review", trace_id=trace_id(2), recurs="true")
    visitor.visit(f"/projects/{project.id}/traces/{trace_id(1)}").press("Disagree")
    reviews = {each["trace_id"]: each["recurs"] for each in project.below(issue, "reviews")}
    assert reviews == {trace_id(1): False, trace_id(2): True}
    forms = Visitor(ratchet, "read").visit(page.path).forms
    assert [form["button"] for form in forms] == ["Sign out"]


def test_traces_are_filtered_and_scored(ratchet, project):
    visitor, path = Visitor(ratchet), f"/projects/{project.id}/traces"
    assert len(listed(visitor.visit(path))) == 3
    trace = visitor.visit(f"{path}?q={trace_id(1)}")
    assert f"boom {MARKUP}" in trace.text
    assert MARKUP not in trace.response.text
    assert "Enter a number" in trace.press("Add the score", key="kind", value="very").text
    assert "kind 0.25" in trace.press("Add the score", key="kind", value="0.25").text
    for query in ("q=needle", "outcome=failed&period=day", "score_key=kind&max_score=0.5"):
        assert listed(visitor.visit(f"{path}?{query}")) == {trace_id(1)}
    assert "No traces match" in visitor.visit(f"{path}?environment=none").text
    assert "Least time (ms): Not a valid number" in visitor.visit(f"{path}?min_latency_ms=x").text


def test_a_search_of_limited_reach_goes_on_where_it_stopped(ratchet, project):
    pages, query = [], {"reach": 1, "has_errors": False}
    while query.get("cursor", True):
        found = ratchet.get(f"{project.path}/traces", **query)
        pages.append([trace["trace_id"] for trace in found["items"]])
        query["cursor"] = found["next_cursor"]
    assert sorted(pages) == [[], [trace_id(2)], [trace_id(3)]]


def test_a_selector_is_previewed_and_then_saved(ratchet, project):
    agent = ratchet.post(f"{project.path}/agents", {"name": "mine"})
    page = Visitor(ratchet).visit(f"/agents/{agent['id']}/traces").press("Preview", agent="support")
    assert "takes 3 of the project's 3 traces" in page.text
    assert len(listed(page.press("Use these"))) == 3
    assert ratchet.get(f"/api/agents/{agent['id']}")["selector"] == {"agent": "support"}


def test_an_imported_trace_opens_whatever_its_id_and_without_times(ratchet):
    visitor = Visitor(ratchet)
    page = visitor.visit(f"/projects/{Assessed(ratchet).id}/traces")
    rows = f"trace_id,input,output\na/b ?#é,{'long ' * 1200}end,red\n"
    page = page.press("Import", files={"file": ("runs.csv", rows.encode())})
    assert "Read 1 trace" in page.text
    trace = visitor.visit(next(link for link in page.links if "/traces/" in link))
    assert ("No times" in trace.text, "long end" in trace.text) == (True, False)
    whole = next(link for link in trace.links if link.startswith("?span="))
    assert "long end" in visitor.visit(trace.path + whole).text


def test_a_long_trace_is_paged_and_opens_at_the_cited_step(ratchet):
    spans = [otlp_span(number, 1) for number in range(2, 251)]
    project = Assessed(ratchet).push(spans, [otlp_span(300, 2, status={"code": 2})])
    visitor, path = Visitor(ratchet), f"/projects/{project.id}/traces/{trace_id(1)}"
    first = visitor.visit(path).text
    assert all(text in first for text in ("1 to 100 of 250", "Parent missing", "is missing"))
    assert "201 to 250 of 250" in visitor.visit(f"{path}?span={250:016x}").text
    failed = visitor.visit(f"{path}?failed=true").text
    assert ("span 300" in failed, "span 3 " in failed) == (True, False)
    assert "Earlier spans" in visitor.visit(f"{path}?cursor=900").text
