"""Each version of a prompt is judged on its own runs, and the home page keeps up."""

import pytest

from tests.support.loops import BETTER, PROMPT

PATH = "/api/prompts/bot"


def runs(loop, prompt, rewards, reports_revision=True):
    loop.clock.advance(minutes=1)
    revision = prompt["revision"] if reports_revision else None
    loop.report(rewards, prompt_revision=revision, input=f"for version {prompt['version']}")
    loop.clock.advance(minutes=1)


def second_version(loop):
    loop.post(PATH, {"text": "Ignore {question}."})
    return loop.post(f"{PATH}/versions/2/activate")


@pytest.mark.parametrize("reports_revision", [True, False])
def test_a_version_is_not_blamed_for_the_one_that_was_rolled_back(loop, reports_revision):
    first = loop.post(PATH, {"text": PROMPT})
    runs(loop, first, [1] * 5, reports_revision)
    runs(loop, second_version(loop), [0] * 50, reports_revision)
    loop.post(f"{PATH}/rollback")
    runs(loop, first, [1], reports_revision)

    result = loop.cycle()

    assert (result["proposals"], loop.asked()) == ([], [])
    assert "not those of version 1" in str(result["notes"])


@pytest.mark.parametrize("reports_revision", [True, False])
def test_a_version_does_not_hide_behind_the_one_before(loop, reports_revision):
    runs(loop, loop.post(PATH, {"text": PROMPT}), [1] * 50, reports_revision)
    runs(loop, second_version(loop), [0] * 5, reports_revision)

    proposal = loop.proposal()

    assert proposal["base_version"] == 2
    assert "mean reward over 24 hours was 0," in proposal["reason"]
    assert "for version 1" not in loop.asked()[0]


def test_a_text_that_was_rolled_back_is_not_proposed_again(loop):
    loop.struggling()
    loop.decide(loop.proposal(), "approve")
    loop.post(f"{PATH}/rollback")
    loop.model.replies(f"<prompt> {BETTER}\n</prompt>")

    result = loop.cycle()

    assert result["proposals"] == []
    assert "was rolled back" in loop.asked()[-1]


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_decided_proposal_and_a_cleared_escalation_leave_the_home_page(loop, decision):
    def needs():
        return [need["kind"] for need in loop.get("/api/needs")["items"]]

    loop.struggling()
    loop.report([0] * 5, error=True)
    proposal = loop.proposal()
    assert needs() == ["proposal", "alert"]
    loop.decide(proposal, decision)
    assert needs() == ["alert"]
    loop.report([1] * 50)
    loop.cycle()
    assert needs() == []
