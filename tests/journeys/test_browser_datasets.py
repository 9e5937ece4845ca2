"""Reviewing and editing a dataset in Chromium: nothing that is typed gets lost."""

from tests.support.assessing import Assessed, run
from tests.support.browser import chromium
from tests.support.projects import fruit_cases


def test_a_review_of_80_cases_loses_no_correction_and_leaves_one_dataset(ratchet):
    traces = enumerate(fruit_cases(80), 1)
    project = Assessed(ratchet).push(
        *(run(number, text=text, **{"output.value": colour}) for number, (text, colour) in traces)
    )
    body = {"name": "support", "selector": {"agent": "support"}}
    agent = ratchet.post(f"{project.path}/agents", body)
    dataset = ratchet.post(f"/api/agents/{agent['id']}/datasets/from-traces")
    home = f"/datasets/{dataset['id']}"

    def cases():
        newest = ratchet.get(f"/api{home}", newest=True)["id"]
        return {it["number"]: it for it in ratchet.items(f"/api/datasets/{newest}/cases")}

    def correct_elsewhere(number, expected):
        ratchet.post(f"/api{home}/cases/{cases()[number]['id']}", {"expected": expected})

    with chromium(ratchet.state["url"]) as browser:
        page = browser.page
        boxes = page.locator(".review textarea")
        browser.visit(ratchet.post("/api/sign-in-links")["path"])
        browser.visit(f"{home}/review")
        boxes.nth(0).fill("by the next page")
        boxes.nth(1).fill("")
        browser.press("Next page")
        assert cases()[3]["expected"] is None

        boxes.nth(0).fill("by a search")
        browser.fill("search", cases()[60]["input"])
        browser.press("Search")
        boxes.nth(0).fill("by a link")
        browser.follow("Case 60")

        browser.fill("typed.input", "a reworded crate")
        browser.follow("Traces of support")
        browser.sees("Version 5")

        browser.follow("Review the answers")
        boxes.nth(1).fill("mine")
        boxes.nth(2).fill("beside a conflict")
        correct_elsewhere(3, "theirs")
        correct_elsewhere(5, "untouched here")
        browser.follow("Datasets")
        # Chromium logs the status of the refusal.
        page.wait_for_load_state()
        browser.errors.clear()
        browser.sees("Saving replaces: theirs")
        browser.press("Accept and go on")

        boxes.nth(1).fill("by accepting all")
        browser.press("Accept all unread")
        browser.sees("Has expected answers")
        browser.follow("Versions")
        browser.follow("Edited 1 case, removed 1 case.")
        browser.sees("by the next page")

    now = cases()
    assert {number: now[number]["expected"] for number in (1, 3, 4, 5, 26, 28, 60)} == {
        1: "by the next page",
        3: "mine",
        4: "beside a conflict",
        5: "untouched here",
        26: "by a search",
        28: "by accepting all",
        60: "by a link",
    }
    assert (2 in now, now[60]["input"]) == (False, "a reworded crate")
    listed = ratchet.items(f"{project.path}/datasets")
    assert [(it["name"], it["case_count"]) for it in listed] == [("Traces of support", 79)]
