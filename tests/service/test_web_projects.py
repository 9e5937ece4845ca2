"""Projects, datasets, settings and alerts in the web admin."""

import json
import re
from html import unescape
from uuid import uuid4

import pytest

from tests.support.assessing import Assessed, run
from tests.support.browsing import Visitor
from tests.support.fake_providers import provider_fixture  # noqa: F401
from tests.support.fake_providers.server import KEY, runs
from tests.support.fake_receivers import FakeReceivers
from tests.support.projects import as_csv, fruit_cases, fruit_project, git
from tests.support.rows.stats import insert_alert
from tests.support.traces import otlp_request, push

MARKUP = "<b>bold</b>"


@pytest.fixture
def admin(ratchet):
    return Visitor(ratchet)


@pytest.fixture
def project(ratchet):
    return Assessed(ratchet, name=f"{MARKUP} {uuid4().hex[:8]}")


def finish(ratchet, page):
    """The task to whose page a form has led."""
    return ratchet.finish({"id": page.path.removeprefix("/tasks/")})


def test_a_new_project_s_tabs_say_what_to_do_also_to_a_reader(ratchet, admin):
    added = admin.visit("/projects?from=name").press("Add project", name=f"{MARKUP} empty")
    empty = {
        "": "No agents yet",
        "/datasets": "No datasets yet",
        "/sources": "No traces yet",
        "/secrets": "No secrets",
        "/storage": "No trace was refused",
    }
    for visitor in (admin, Visitor(ratchet, "read")):
        for tab, text in empty.items():
            page = visitor.visit(added.path + tab)
            assert text in page.text
            assert MARKUP not in page.response.text


def test_agents_are_added_excluded_assessed_and_recommended(ratchet, admin, project):
    path = f"/projects/{project.id}"
    project.push(*(run(number, error="Timed out") for number in (1, 2, 3)))
    assert finish(ratchet, admin.visit(path).press("Assess"))["state"] == "succeeded"
    page = admin.visit(path)
    assert "seen in 3 traces" in page.text
    page = page.press("Exclude")
    assert "Left out (1)" in page.text
    assert "Left out" not in page.press("Include").text
    assert page.press("Add agent", name=MARKUP).path.startswith("/agents/")


def test_a_clone_moves_to_another_ref(ratchet, admin, folder):
    page = admin.visit("/projects?from=git").press("Clone", git_url=fruit_project(folder).as_uri())
    assert page.press("Refresh the clone", git_ref="no-such-branch").status == 422
    git(folder, "tag", "v1")
    assert "Follows v1" in page.press("Refresh the clone", git_ref="v1").text
    ratchet.finish(ratchet.get(f"/api{page.path}/detection")["task"])
    assert "Go: improve the quality of fruit" in admin.visit(page.path).text


def test_secrets_are_stored_named_and_deleted(admin, project):
    page = admin.visit(f"/projects/{project.id}/secrets").press("Store", values="SHOP_KEY=hush=1")
    assert "SHOP_KEY Stored" in page.text
    assert "hush=1" not in unescape(page.response.text)
    assert "No secrets" in page.press("Delete").text


def test_an_upload_asks_for_its_columns_and_a_reader_sees_no_holdout(ratchet, admin, project):
    table = as_csv(fruit_cases(20)).replace("input", "left", 1).replace("expected", "right", 1)
    files = {"file": ("cases.csv", table)}
    page = admin.visit(f"/projects/{project.id}/datasets")
    assert "Which column holds" in page.press("Upload", files=files).text
    page = page.press("Upload", files=files, input_column="left", expected_column="right")
    held = ratchet.get(f"/api{page.path}/cases", split="holdout")["items"][0]["input"]
    assert held in page.text
    assert held in admin.http.get(next(it for it in page.links if "/download/" in it)).text
    reader = Visitor(ratchet, "read")
    seen = reader.visit(page.path)
    assert held not in seen.text + reader.visit(f"{page.path}/review").text
    for link in (it for it in seen.links if "format=csv" in it):
        exported = reader.http.get(link)
        assert (exported.status_code, held in exported.text) == (200, False)


def test_a_review_goes_page_by_page_and_keeps_each_answer_s_type(ratchet, admin, project):
    rows = [{"input": f"q {n}", "expected": {"n": n}} for n in range(27)]
    files = {"file": ("asked.json", json.dumps(rows))}
    page = admin.visit(f"/projects/{project.id}/datasets")
    page = admin.visit(page.press("Upload", files=files).path + "/review")
    first, second = [name for name in page.form("Accept and go on") if "answers." in name][:2]
    assert "Must be JSON" in page.press("Accept and go on", {first: "{"}).text
    done = page.press("Accept and go on", {first: '{"n": -1}', second: ""})
    done = done.press("Accept and finish")
    newest = ratchet.get(f"/api{done.path}", newest=True)
    cases = ratchet.get(f"/api/datasets/{newest['id']}/cases")["items"]
    expected = [case["expected"] for case in cases if case["accepted_by"]]
    assert "Cases 26" in done.text
    assert len(expected) == 26
    assert {"n": -1} in expected
    assert {"n": 26} in expected


def test_cases_come_from_traces(ratchet, admin, project):
    project.push(run(1, text=MARKUP)).assess()
    page = admin.visit(f"/projects/{project.id}/datasets").press("Make cases")
    assert f"{MARKUP} Case 1 \N{EN DASH}" in page.text
    assert f"/projects/{project.id}/traces/{1:032x}" in page.links


def test_traces_arrive_with_the_shown_key_or_in_a_file_and_are_deleted(ratchet, admin, project):
    page = admin.visit(f"/projects/{project.id}/sources")
    key = re.search(r"X-Loop-Key=(\S+)", page.press("Make a key for it").text)[1]
    assert push(ratchet.client(key), project.id, *run(1)).status_code == 200
    files = {"file": ("traces.json", json.dumps(otlp_request(*run(2))))}
    assert "Read 1 trace: 3 new spans" in page.press("Import", files=files).text

    page = admin.visit(f"/projects/{project.id}/storage")
    assert "Budget 5 GiB" in page.press("Set the budget", budget_bytes=str(5 * 2**30)).text
    page = page.press("Count them", before="2100-01-01T00:00")
    assert len(project.all("traces")) == 2
    assert "Deleted" in page.press("Delete 2 traces").text
    assert project.all("traces") == []


def test_a_provider_is_connected_tested_pulled_and_removed(ratchet, admin, project, provider):
    fake = provider("langsmith", runs(3))
    typed = {name: fake.as_connection[name] for name in ("url", "source_project")}
    page = admin.visit(f"/projects/{project.id}/sources?provider=langsmith")
    page = page.press("Connect LangSmith", typed | {"credentials.api_key": KEY})
    page = page.press("Save", name="renamed")
    assert "notice good" in page.press("Test").response.text
    assert KEY not in page.response.text
    assert "3 of 3 traces fit" in page.press("Preview").text
    pull = finish(ratchet, page.press("Pull", max_traces="2"))["result"]["acquisition"]
    finish(ratchet, admin.visit(f"/acquisitions/{pull['id']}").press("Pull the rest"))
    assert len(project.all("traces")) == 3
    assert "Partial" in Visitor(ratchet, "read").visit(page.path).text
    assert "renamed" not in page.press("Remove").text


def test_a_channel_is_tested_and_an_alert_is_read(ratchet, admin):
    with FakeReceivers() as fake:
        typed = {name: fake.channel("webhook")[name] for name in ("url", "key")}
        page = admin.visit("/settings/notifications?kind=webhook").press("Add channel", typed)
        assert "The message was taken" in page.press("Send a test message").text
        assert "The channel is removed" in page.press("Remove").text
    alert = admin.visit(f"/alerts/{insert_alert(ratchet, MARKUP)}")
    assert MARKUP not in alert.response.text
    assert "Not yet" not in alert.press("Mark as read").text
    insert_alert(ratchet)
    assert "No alerts here" in admin.visit("/alerts?show=unread").press("Mark all as read").text


def test_a_key_is_shown_once_and_only_an_admin_sees_keys_and_the_audit(ratchet, admin):
    made = admin.visit("/settings/keys").press("Make key", name=MARKUP)
    key = re.search(r"shown only once\. (\S+)", made.text)[1]
    assert ratchet.client(key).get("/api/projects").status_code == 200
    assert key not in admin.visit("/settings/keys").text
    assert "Create key" in admin.visit("/settings/audit").text
    reader = Visitor(ratchet, "read")
    for path in ("/settings/keys", "/settings/audit", "/settings/service"):
        assert "Only an admin can see" in reader.visit(path).text
