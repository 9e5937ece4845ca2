"""The pages of proposals, prompts and cycles."""

import re

import pytest

from tests.support.browsing import Visitor
from tests.support.loops import BETTER, KEY, PROMPT


class _Install:
    def __init__(self, loop):
        self.post, self._loop = loop.post, loop

    def client(self):
        client = self._loop.client(KEY)
        del client.headers["X-Loop-Key"]
        return client


@pytest.fixture
def visitor(loop):
    return Visitor(_Install(loop))


def test_empty_pages_say_what_to_do(visitor):
    assert "No proposals yet" in visitor.visit("/proposals").text
    assert "No prompts yet" in visitor.visit("/prompts").text
    assert "No cycle has run" in visitor.visit("/cycles").text
    assert "There is no agent bot" in visitor.visit("/prompts/bot", status=404).text


def test_a_prompt_is_added_drafted_activated_and_rolled_back(loop, visitor):
    page = visitor.visit("/prompts?agent=My+Bot").press("Save the prompt", text="Be <b>kind</b>.")
    assert "No events yet" in page.text
    page = page.press("Save the draft", text="Be kind.\r\nBe brief.")
    assert "-Be <b>kind</b>." in page.text
    assert loop.get("/api/prompts/my-bot")["version"] == 1
    page = page.press("Activate version 2")
    assert loop.get("/api/prompts/my-bot")["text"] == "Be kind.\nBe brief."
    page.press("Roll back to version 1")
    assert loop.get("/api/prompts/my-bot")["version"] == 1
    assert "/prompts/my-bot" in visitor.visit("/prompts").links


def test_an_agent_with_events_and_no_prompt_gets_its_first(loop, visitor):
    loop.report([0], input="<i>Why?</i>")
    page = visitor.visit("/prompts/bot?show=failing")
    assert "<i>Why?</i>" in page.text
    assert "Version 1" in page.press("Save the prompt", text=PROMPT).text


def test_a_cycle_leads_to_a_proposal_that_is_rejected_with_a_reason(loop, visitor):
    loop.struggling()
    started = visitor.visit("/cycles").press("Run now")
    assert "Waiting for a worker" in started.text
    result = loop.work_on({"id": started.path.removeprefix("/tasks/")})["result"]
    path = f"/proposals/{result['proposals'][0]}"
    for origin in (started.path, f"/cycles/{result['cycle_id']}", "/proposals?state=pending"):
        assert path in visitor.visit(origin).links
    assert "1 underperforming" in visitor.visit("/cycles").text
    loop.report([1] * 20)
    assert "/prompts/bot" in visitor.visit("/cycles?now=1&status=healthy").links
    read_only = Visitor(_Install(loop), "read").visit(path)
    assert "Approve: sign in first" in read_only.text
    page = visitor.visit(path)
    assert "Untested" in page.text
    assert "Too terse." in page.press("Reject", reason="Too terse.").text
    assert loop.get("/api/prompts/bot")["text"] == PROMPT


def test_an_approval_is_followed_up_by_both_verdicts(loop, visitor):
    loop.struggling()
    proposal = loop.proposal()
    page = visitor.visit(f"/proposals/{proposal['id']}").press("Approve")
    assert loop.get("/api/prompts/bot")["text"] == BETTER
    loop.report([1] * 5, prompt_revision=proposal["revision"])
    loop.clock.advance(hours=25)
    loop.cycle()
    text = visitor.visit(page.path).text
    assert "The 0.05 rule Successful" in text
    assert "Statistical verdict Not enough evidence" in text
    assert "1 successful" in visitor.visit("/cycles").text


def test_of_two_admins_who_confirm_the_same_rollback_the_second_is_refused(loop, visitor):
    for version, text in enumerate(("one", "two", "three"), 1):
        loop.post("/api/prompts/bot", {"text": text})
        if version > 1:
            loop.post(f"/api/prompts/bot/versions/{version}/activate")
    first, second = visitor.visit("/prompts/bot"), Visitor(_Install(loop)).visit("/prompts/bot")
    first.press("Roll back to version 2")
    assert "is version 2, not 3" in second.press("Roll back to version 2").text
    assert loop.api.post("/api/prompts/bot/rollback", json={"replaces": 3}).status_code == 409
    assert loop.get("/api/prompts/bot")["version"] == 2


def test_the_history_tells_each_decision_with_who_and_when(loop, visitor):
    def propose(text):
        loop.clock.advance(days=2)
        loop.report([0] * 5, input="a question", output="no idea")
        loop.model.replies(f"<prompt>{text}</prompt>")
        return loop.proposal()

    loop.post("/api/prompts/bot", {"text": PROMPT})
    loop.decide(propose(BETTER), "reject", reason="Too terse.")
    loop.decide(propose("Answer {question} kindly."), "approve")
    propose("Answer {question} in full.")
    loop.post("/api/prompts/bot/rollback")

    versions = loop.items("/api/prompts/bot/versions")
    assert [[(it["kind"], it["by"]) for it in each["decisions"]] for each in versions] == [
        [("stale", "Dana")],
        [("approved", "Dana"), ("rolled_back", "Dana")],
        [("rejected", "Dana")],
        [("activated", "Dana"), ("replaced", "Dana"), ("restored", "Dana")],
    ]
    page = visitor.visit("/prompts/bot?version=2")
    for told in ("Version 4 Out of date", "Version 3 Rolled back", "Version 2 Rejected"):
        assert told in page.text
    assert re.search(r"Rejected by Dana, .*?UTC ?\. Too terse\.", page.text)
    assert "Rolled back to version 1 by Dana" in page.text
    assert "Draft" not in page.text
    assert "Activate version 2" not in page.text
