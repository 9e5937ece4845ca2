"""What pages, REST and commands say of issues, traces, releases and pulls stays true."""

import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest

from app.core.database import engine, transaction
from app.core.settings import settings
from app.domain.agents.models import Agent
from app.domain.regressions.models import RegressionCheck
from app.domain.tasks.lifecycle import cancel_task
from schemas.verdicts import CheckCounts, RepairEvidence
from tests.support.assessing import Assessed, run, trace_id
from tests.support.browser import chromium
from tests.support.browsing import Visitor
from tests.support.commands import Commands
from tests.support.fake_providers import provider_fixture  # noqa: F401
from tests.support.fake_providers.server import runs
from tests.support.improvements import improvement_of
from tests.support.installs import wait_until
from tests.support.projects import commit_all, git, write_files
from tests.support.pushing import push_traffic
from tests.support.traces import otlp_span

HOUR = timedelta(hours=1)
OLD, NEW, TWIN = "a1" * 20, "b2" * 20, "b2" * 19 + "c3"


@contextmanager
def in_its_database(ratchet, home):
    """Points this process at the stack's database, and at a Redis that no worker serves."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RATCHET_HOME", str(home))
        patch.setenv("RATCHET_DATABASE_URL", ratchet.database_url)
        patch.setenv("RATCHET_REDIS_URL", ratchet.redis_url + "?virtual_host=1")
        settings.cache_clear()
        engine.cache_clear()
        try:
            yield
        finally:
            engine().dispose()
            settings.cache_clear()
            engine.cache_clear()


def stored_repair(issue, change):
    """Stores a verified repair as Fix would leave it, and returns its id."""
    with transaction() as session:
        agent = Agent.get(session, issue["agent_id"])
    with transaction() as session:
        repair = session.merge(improvement_of(agent, change=change))
        repair.issue_id, attempt = UUID(issue["id"]), repair.attempt
        texts = dict.fromkeys(("title", "command", "failure"), "boom")
        check = RegressionCheck(
            agent_id=agent.id, task_id=attempt.task_id, trace_ids=[], files={}, runs=1, **texts
        )
        check.id, check.base_revision = uuid4(), attempt.base_revision
        session.add(check)
        counts = CheckCounts(3, 3), CheckCounts(3, 0)
        repair.repair = RepairEvidence(check.id, "boom", None, [], *counts, None, None, [], True)
        cancel_task(session, attempt.task_id, "Test")
    return str(repair.id)


def listed(page):
    return {link.rpartition("/")[2] for link in page.links if "/traces/" in link}


def test_an_issue_that_is_back_is_listed_and_leads_to_its_repair_and_its_branch(
    ratchet, folder, tmp_path
):
    commit_all(write_files(folder, {"prompt.txt": "Sign so:\n-- Ada\n"}))
    project, commands = Assessed(ratchet, folder).push(run(1, error="boom")), Commands(ratchet)
    project.assess()
    issue, visitor = project.issue("failed_run"), Visitor(ratchet)
    issues, link = f"/projects/{project.id}/issues", f"/issues/{issue['id']}"
    project.act(issue, "close")
    assert link not in visitor.visit(issues).links
    assert project.all("issues", unresolved=True) == []

    project.push(run(2, error="boom", now=True)).assess()
    with in_its_database(ratchet, tmp_path / "home"):
        change = stored_repair(issue, {"prompt.txt": b"Sign so:\n++ Bea\n"})
    path = f"/improvements/{change}"
    assert {link, path} <= set(visitor.visit(issues).links)
    assert path in visitor.visit(link).links
    assert [each["id"] for each in project.all("issues", unresolved=True)] == [issue["id"]]
    assert f"improvements show {change[:8]}" in commands.output("issues", "show", issue["id"][:8])

    page = visitor.visit(path).press("Select").press("Make the branch", name="better")
    assert "It is on the branch better" in page.text
    git(folder, "branch", "--force", "better", "HEAD")
    assert "better no longer has the tested commit" in visitor.visit(path).text
    git(folder, "branch", "--delete", "better")
    shown = ratchet.get(f"/api{path}")
    assert (shown["branch"], shown["branch_state"]) == (None, "deleted")
    assert "git merge" not in commands.output("improvements", "select", change[:8])
    with chromium(ratchet.state["url"]) as browser:
        browser.visit(ratchet.post("/api/sign-in-links")["path"])
        browser.visit(path)
        browser.sees("has been deleted")
        assert browser.page.locator(".diff .removed").all_inner_texts() == ["--- Ada"]
        assert browser.page.locator(".diff .added").all_inner_texts() == ["+++ Bea"]
        browser.press("Make the branch")
    assert git(folder, "rev-parse", "better").strip() == shown["revision"]


def test_a_run_that_raised_under_an_ok_root_is_failed_everywhere(ratchet):
    project, visitor = Assessed(ratchet), Visitor(ratchet)
    project.push_capture("openai-agents-openinference")
    project.assess()
    issues = project.all("issues", kind="failed_run")
    raised = {each["trace_id"] for it in issues for each in project.below(it, "occurrences")}
    failed = project.all("traces", failed=True)
    assert {each["trace_id"] for each in failed} == raised
    (hidden,) = [each["trace_id"] for each in failed if each["status"] == "ok"]
    assert 0 < len(raised) < len(project.all("traces", has_errors=True))
    page = visitor.visit(f"/projects/{project.id}/traces?outcome=failed")
    assert listed(page) == raised
    assert "This run failed" in visitor.visit(f"/projects/{project.id}/traces/{hidden}").text
    printed = Commands(ratchet).output("traces", "list", "--failed", "--project", project.id)
    assert printed.count("failed (root ok)") == 1


def test_a_part_of_a_trace_id_is_taken_unless_several_have_it(ratchet):
    first, second = int("abcdef12" + "0" * 16 + "11111111", 16), int("abcdef12" + "2" * 24, 16)
    project = Assessed(ratchet).push(run(first, error="boom"), [otlp_span(trace=second)])
    visitor, traces = Visitor(ratchet), f"/projects/{project.id}/traces"
    assert trace_id(first) in visitor.visit(traces).text
    assert visitor.visit(f"{traces}?q=11111111").path == f"{traces}/{trace_id(first)}"
    page = visitor.visit(f"{traces}?q=abcdef12")
    assert "Several traces match abcdef12" in page.text
    assert listed(page) == {trace_id(first), trace_id(second)}
    show = ("traces", "show", "--project", project.id)
    assert Commands(ratchet).json(*show, "abcdef122")["trace_id"] == trace_id(second)
    assert trace_id(second) in Commands(ratchet).refusal(*show, "abcdef12")
    task = ratchet.finish(project.start(trace_ids=["11111111"]))
    assert Commands(ratchet).json("tasks", "show", task["id"][:8])["result"]["traces"] == 1
    review = project.act(project.issue("failed_run"), "reviews", trace_id="22222222", recurs=False)
    score = ratchet.post(
        f"{project.path}/scores/one", {"trace_id": "22222222", "key": "q", "value": 1}
    )
    assert (review["trace_id"], score["scores"]) == (trace_id(second), {"q": 1})


def test_a_release_is_recorded_by_its_short_hash_and_its_regression_is_acted_on(ratchet, folder):
    commit_all(write_files(folder, {"prompt.txt": "Answer.\n"}))
    project, visitor, commands = Assessed(ratchet, folder), Visitor(ratchet), Commands(ratchet)
    shop = {"name": "shop", "selector": {"service": "shop"}, "owned_paths": ["prompt.txt"]}
    agent = f"/agents/{ratchet.post(f'{project.path}/agents', shop)['id']}"
    released, release = datetime.now(UTC) - 2 * HOUR, f"v-{uuid4().hex[:6]}"
    push_traffic(ratchet, project.id, released - HOUR, released, OLD, 100)
    push_traffic(ratchet, project.id, released, released + HOUR, NEW, 300)
    assert len(project.all("traces", revision=NEW[:8])) == 40
    body = {"environment": "production", "enabled": False}
    monitor = ratchet.post(f"/api{agent}/monitors", body)["id"]
    tab = visitor.visit(f"{agent}/production")
    tab.press(
        "Record deployment", release=release, revision=NEW[:8], deployed_at=released.isoformat()
    )
    mean = {"metric": "latency_ms", "accepted": True}
    measurement = ratchet.post(f"/api/monitors/{monitor}/measurements", mean)
    ratchet.finish(ratchet.post(f"/api/monitors/{monitor}/analyze"))

    home = visitor.visit("/?each=100")
    assert f"The mean latency regressed in production after the release {release}" in home.text
    (go,) = [it["values"] for it in home.forms if release in it["values"].get("_plan", "")]
    started = home.press("Go for latency", go)
    assert started.path.startswith("/tasks/"), started.text
    ratchet.api.post(f"/api{started.path}/cancel")
    rollback = next(link for link in home.links if link.startswith(f"{agent}/production?record"))
    assert visitor.visit(rollback).form("Record deployment")["kind"] == "rollback"

    page = visitor.visit(f"/measurements/{measurement['id']}")
    page = page.press("Save as a new version", aggregation="p95")
    ratchet.finish(ratchet.post(f"/api/monitors/{monitor}/analyze"))
    for text in (
        page.text,
        visitor.visit(f"/monitors/{monitor}").text,
        commands.output("monitors", "show", monitor),
    ):
        assert ("p95 latency" in text, "latency_ms:" in text) == (True, False)
    ratchet.post(f"/api/monitors/{monitor}/measurements", mean)
    active = ratchet.get(f"/api/monitors/{monitor}/measurements", active=True)["items"]
    assert [each["title"] for each in active] == ["Mean latency", "p95 latency"]
    assert commands.json("monitors", "retire", "p95 latency", "--monitor", monitor)["version"] == 2

    push_traffic(ratchet, project.id, released + HOUR, released + 1.5 * HOUR, TWIN, 300, count=1)
    ambiguous = f"Several revisions match {NEW[:8]}: {NEW}, {TWIN}"
    assert ambiguous in visitor.visit(f"{agent}/traces?revision={NEW[:8]}").text
    assert (
        ambiguous in tab.press("Record deployment", release="2", revision=NEW[:8], _once="1").text
    )
    shown = tab.press("Record deployment", release="2", revision=TWIN, _once="2").response.text
    assert set(re.findall(r"<code>(b2\w+)</code>", shown)) == {NEW, TWIN}
    page = visitor.visit(rollback).press("Record deployment", release="1", revision=OLD[:8])
    assert release not in visitor.visit("/?each=100").text


def test_a_provider_that_hangs_is_named_and_its_pull_is_partial(ratchet, provider):
    project, visitor = Assessed(ratchet), Visitor(ratchet)
    for known in ratchet.get("/api/providers")["items"]:
        page = visitor.visit(f"/projects/{project.id}/sources?provider={known['name']}")
        fields = page.form(f"Connect {known['title']}").keys()
        assert ("source_project" in fields) == known["needs_project"]
        assert ("workspace" in fields) == known["takes_workspace"]
    fake, given_up = provider("langfuse", runs(2)), threading.Event()
    fake.before = lambda _: given_up.wait(60) and ({}, 418)
    connection = ratchet.post(f"{project.path}/connections", fake.as_connection)
    task = ratchet.post(f"/api/connections/{connection['id']}/pull")
    wait_until(lambda: (ratchet.task(task)["progress"] or {}).get("waiting_for"))
    assert (
        f"No answer yet from Langfuse at {fake.url}" in visitor.visit(f"/tasks/{task['id']}").text
    )
    given_up.set()

    assert "Langfuse" in ratchet.finish(task)["partial_reason"]
    page = visitor.visit(f"/tasks/{task['id']}")
    assert ("Partial" in page.text, "Succeeded" in page.text) == (True, False)
    row = re.search(
        rf"/tasks/{task['id']}.*?</tr>", visitor.visit("/tasks?kind=pull").response.text, re.S
    )
    assert "Partial" in row[0]
    assert "succeeded" not in Commands(ratchet).output("tasks", "show", task["id"])
