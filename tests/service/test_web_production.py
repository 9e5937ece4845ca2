"""The pages of production: from an agent without a selector to a verdict and its traces."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from tests.support.browsing import Visitor
from tests.support.pushing import push_traffic

MARKUP = "<b>1.4</b>"
HOUR = timedelta(hours=1)


@pytest.fixture
def agent(ratchet):
    project = ratchet.post("/api/projects", {"name": f"web-{uuid4().hex[:8]}"})
    added = ratchet.post(f"/api/projects/{project['id']}/agents", {"name": MARKUP})
    yield added
    for monitor in ratchet.get(f"/api/agents/{added['id']}/monitors")["items"]:
        ratchet.post(f"/api/monitors/{monitor['id']}/pause")


def monitored(ratchet, agent):
    ratchet.post(f"/api/agents/{agent['id']}/edit", {"selector": {"service": "shop"}})
    body = {"environment": "production", "enabled": False}
    return ratchet.post(f"/api/agents/{agent['id']}/monitors", body)


def follow(visitor, page, part):
    link = next(each for each in page.links if part in each).partition("#")[0]
    return visitor.visit(page.path.partition("?")[0] + link if link[0] == "?" else link)


def analyzed(ratchet, visitor, page):
    started = page.press("Check now")
    ratchet.finish({"id": started.path.partition("check=")[2]})
    return visitor.visit(started.path)


def test_the_tab_leads_from_nothing_to_a_regression_and_its_traces(ratchet, agent):
    visitor, released = Visitor(ratchet), datetime.now(UTC) - 2 * HOUR
    push_traffic(ratchet, agent["project_id"], released - HOUR, released, "old", 100)
    push_traffic(ratchet, agent["project_id"], released, released + HOUR, "new", 300)
    page = visitor.visit(f"/agents/{agent['id']}/production")
    assert "Give at least one" in page.press("Preview matching traces").text
    page = page.press("Preview matching traces", service="shop")
    assert "It matches 80 of the project's 80 traces" in page.text
    page = page.press("Confirm these traces").press("Start monitoring").press("Pause")
    deployment = {"release": MARKUP, "revision": "new", "deployed_at": released.isoformat()}
    page = follow(visitor, page.press("Record deployment", deployment), "Mean+latency")
    assert "Threshold (ms)" in page.text
    assert float(page.form("Start measuring")["threshold"]) == 20
    assert "Enter a number" in page.press("Start measuring", threshold="much").text

    page = page.press("Start measuring")
    assert "A trial needs a day of traffic" in page.text
    page = analyzed(ratchet, visitor, page)
    assert f"Regressed Since release {MARKUP}" in page.text
    assert "does not establish causation" in page.text
    assert "Confirm its traces" not in page.text
    assert 'class="current bad"' in page.response.text
    assert MARKUP not in page.response.text
    evidence = follow(visitor, page, "?comparison=")
    assert "304 ms" in evidence.text
    assert "103 ms" in follow(visitor, evidence, "side=reference").text
    assert "No such traces" in follow(visitor, evidence, "failed=true").text
    (alert,) = ratchet.get("/api/alerts", project_id=agent["project_id"])["items"]
    assert "Raised an alert" in visitor.visit(urlsplit(alert["link"]).path).text
    monitor = follow(visitor, page, "/monitors/")
    assert "Comparisons of that series" in follow(visitor, monitor, "comparisons=").text
    assert "Regressed" in visitor.visit("/monitors").text
    measurement = follow(visitor, page, "/measurements/")
    assert 'class="expected"' in measurement.response.text
    assert "A trial needs a day of traffic" in follow(visitor, measurement, "trial=").text

    reader = Visitor(ratchet, "read")
    for shown in (page, evidence, monitor, follow(visitor, page, "/measurements/")):
        assert [form["button"] for form in reader.visit(shown.path).forms] == ["Sign out"]
    assert "Withdrawn" in page.press("Withdraw").text


def test_a_monitor_without_traffic_is_set_up_and_its_measurement_gets_versions(ratchet, agent):
    visitor, path = Visitor(ratchet), f"/monitors/{monitored(ratchet, agent)['id']}"
    page = visitor.visit(path)
    assert "No checks yet" in page.text
    assert "No verdict" in follow(visitor, analyzed(ratchet, visitor, page), "/observations/").text
    before = ratchet.get(f"/api{path}")
    page.press("Save settings", interval_minutes="5", diagnose="false")
    after = ratchet.get(f"/api{path}")
    assert (after["interval_minutes"], after["diagnose"]) == (5, False)
    assert after["max_traces"] == before["max_traces"]

    page = visitor.visit(f"{path}/measure")
    assert "no issues yet" in follow(visitor, page, "Recurrence").text
    assert "None can be suggested" in page.press("Start measuring").text
    page.press("Start measuring", threshold="5", accepted="false")
    page = analyzed(ratchet, visitor, visitor.visit(path).press("Accept"))
    assert "Not enough evidence" in visitor.visit(f"/agents/{agent['id']}/production").text
    assert "There was none" in follow(visitor, page, "/observations/").text
    follow(visitor, page, "/measurements/").press("Save as a new version", threshold="7")
    (active,) = ratchet.get(f"/api{path}/measurements", active=True)["items"]
    assert (active["version"], active["threshold"]) == (2, 7)
    assert ratchet.get(f"/api{path}/series", ongoing=True)["items"] == []
    assert "is retired" in visitor.visit(f"/measurements/{active['id']}").press("Retire").text
    assert "is enabled" in page.press("Enable").text


def test_what_needs_a_person_is_said_and_a_reported_deployment_gets_its_time(ratchet, agent):
    monitor, path = monitored(ratchet, agent), f"/api/agents/{agent['id']}/deployments"
    added = ratchet.post(path, {"release": "2", "revision": "b", "environment": "production"})
    ratchet.sql(
        "UPDATE deployments SET origin = 'trace_reported', deployed_at = NULL, "
        "first_seen_at = now() WHERE id = %s",
        added["id"],
    )
    ratchet.sql(
        "UPDATE monitors SET attention = 'evidence_budget', problem = 'It is full.', "
        "covered_until = now() - interval '3 days' WHERE id = %s",
        monitor["id"],
    )
    page = Visitor(ratchet).visit(f"/agents/{agent['id']}/production")
    assert "It is full. Make room for traces" in page.text
    assert "Coverage is stale" in page.text
    page.press("Save time", deployed_at="2024-03-01T12:00", _zone="Europe/Berlin")
    assert ratchet.get(path)["items"][0]["deployed_at"].startswith("2024-03-01T11:00")
