"""Both loops in real Chromium, with a scripted agent and a scripted brain.

Each `sees` also asserts that there was no console error and no serious axe finding.
"""

from datetime import UTC, datetime, timedelta

from tests.support.browser import chromium
from tests.support.projects import FEW_CASES, fruit_project
from tests.support.pushing import push_traffic

MARKUP = "<img src=x onerror=alert(1)>"


def onboard(browser, folder, model):
    browser.sees("Welcome to Ratchet")
    browser.fill("path", fruit_project(folder, cases=FEW_CASES))
    browser.press("Add project")
    browser.press("Detect agents")
    browser.sees("Found fruit")
    browser.follow("OpenAI or compatible")
    browser.fill("name", "scripted")
    browser.fill("url", model.url)
    model.replies("OK")
    browser.press("Save and test")
    browser.sees("It answered")
    browser.follow("Improve fruit")


def improve(browser, install):
    browser.sees("Make it better")
    browser.page.get_by_role("button", name="Go", exact=True).dblclick()
    browser.sees("Verified: the change is better")
    assert len(install.get("/api/tasks", kind="optimize")["items"]) == 1
    browser.follow("See the improvement")
    browser.press("Select")
    browser.sees("Cases won and lost")
    return install.get(f"/api/improvements/{browser.page.url.rpartition('/')[2]}")


def watch(browser, install, improvement):
    project = install.get(f"/api/agents/{improvement['agent_id']}")["project_id"]
    now = datetime.now(UTC).replace(second=0, microsecond=0)
    deployed_at = now - timedelta(hours=2)
    before = deployed_at - timedelta(hours=2)
    push_traffic(install, project, before, deployed_at, improvement["base_revision"], 200)
    push_traffic(install, project, deployed_at, now, improvement["revision"], 100)
    browser.fill("release", MARKUP)
    browser.fill("deployed_at", f"{deployed_at.astimezone(browser.zone):%Y-%m-%dT%H:%M}")
    browser.press("Record deployment")
    browser.follow("Watch production")
    browser.fill("service", "shop")
    browser.press("Preview matching traces")
    browser.sees("It matches 80")
    browser.press("Confirm these traces")
    browser.press("Start monitoring")
    browser.follow("Mean latency")
    browser.press("Start measuring")
    browser.press("Check now")
    browser.sees("Improved")
    browser.sees(MARKUP)


def approve(browser, install, model):
    install.post("/api/prompts/greeter", {"text": "Greet {user}."})
    install.post("/api/events", [{"agent": "greeter", "reward": 0, "input": MARKUP}] * 5)
    model.replies("Greet {user} warmly.")
    browser.visit("/proposals")
    browser.press("Run a cycle now")
    browser.sees("The cycle ran")
    browser.page.set_viewport_size({"width": 390, "height": 800})
    browser.page.emulate_media(color_scheme="dark")
    browser.visit("/")
    browser.sees("greeter")
    health = browser.page.get_by_role("region", name="Health of agents")
    assert health.evaluate("table => table.scrollWidth <= table.clientWidth")
    browser.follow("Review")
    browser.sees("Greet {user} warmly.")
    assert install.get("/api/prompts/greeter")["text"] == "Greet {user}."
    browser.press("Approve")
    browser.sees("Approved")
    assert install.get("/api/prompts/greeter")["text"] == "Greet {user} warmly."


def test_from_an_empty_install_to_a_verdict_and_an_approved_proposal(new_install, folder, model):
    install = new_install().up()
    with chromium(install.state["url"]) as browser:
        browser.page.goto(install.json("open")["url"])
        onboard(browser, folder, model)
        watch(browser, install, improve(browser, install))
        approve(browser, install, model)
