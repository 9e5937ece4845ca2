from tests.support.loops import PROMPT


def approved(loop, before):
    """`before` has the rewards of each agent's first prompt. Returns their proposals."""
    for agent, rewards in before.items():
        old = loop.post(f"/api/prompts/{agent}", {"text": PROMPT})
        loop.report(rewards, agent, prompt_revision=old["revision"])
    loop.cycle()
    pending = loop.items("/api/proposals", state="pending")
    return {it["agent"]: loop.decide(it, "approve").json() for it in pending}


def a_day_later(loop, proposals):
    loop.clock.advance(hours=24)
    assert loop.cycle()["problems"] == []
    return {agent: loop.again(proposal) for agent, proposal in proposals.items()}


def test_a_gain_must_be_over_five_hundredths_and_that_alone_writes_no_lesson(loop):
    # As floats, 0.2 - 0.15 is more than 0.05.
    after = {"at": [0.2] * 5, "above": [0.2] * 4 + [0.20000000000000004], "few": [1] * 4}
    proposals = approved(loop, dict.fromkeys(after, [0.15] * 5))
    for agent, rewards in after.items():
        loop.report(rewards, agent, prompt_revision=proposals[agent]["revision"])
    loop.clock.advance(hours=23, minutes=59)
    assert loop.cycle()["followed_up"] == []

    loop.clock.advance(minutes=1)
    assert len(loop.cycle()["followed_up"]) == 3

    ended = {agent: loop.again(proposal) for agent, proposal in proposals.items()}
    assert {agent: it["outcome"] for agent, it in ended.items()} == {
        "at": "inconclusive",
        "above": "successful",
        "few": "inconclusive",
    }
    assert ended["above"]["follow_up"]["verdict"] == "insufficient_evidence"
    assert loop.lessons() == []
    assert loop.get(f"/api/cycles/{ended['at']['cycle_id']}")["outcome"] == "inconclusive"
    assert loop.cycle()["followed_up"] == []


def test_events_are_grouped_by_revision_and_the_verdict_writes_the_lesson(loop):
    proposals = approved(loop, {"bot": [0] * 90 + [1] * 10})
    old = loop.get("/api/prompts/bot/versions/1")["revision"]
    loop.report([0] * 50, prompt_revision=old)
    loop.report([1] * 90 + [0] * 10, prompt_revision=proposals["bot"]["revision"])
    # Its events stay its own, for the verdict as for health.
    loop.post(f"/api/agents/{proposals['bot']['agent_id']}/edit", {"selector": {"service": "new"}})

    ended = a_day_later(loop, proposals)["bot"]

    follow_up = ended["follow_up"]
    assert (ended["outcome"], follow_up["verdict"]) == ("successful", "improved")
    assert follow_up["after"] == {"avg_reward": 0.9, "n": 100}
    assert follow_up["comparison"]["current"]["n"] == 100
    assert [lesson["kind"] for lesson in loop.lessons()] == ["improved"]
    assert loop.get(f"/api/cycles/{ended['cycle_id']}")["outcome"] == "successful"
    stats = loop.get("/api/stats")
    assert (stats["outcomes"]["successful"], stats["verdicts"]) == (1, {"improved": 1})
    assert len(loop.alerts("follow_up")) == 1


def test_events_without_a_revision_get_an_outcome_but_prove_nothing(loop):
    proposals = approved(loop, {"bot": [0] * 50})
    loop.report([1] * 50)

    ended = a_day_later(loop, proposals)["bot"]

    assert ended["outcome"] == "successful"
    assert "No event reports its prompt revision" in ended["follow_up"]["summary"]
    assert ended["follow_up"]["verdict"] in ("not_comparable", "insufficient_evidence")
    assert loop.lessons() == []


def test_what_follows_a_rollback_is_not_credited_to_the_prompt(loop):
    proposals = approved(loop, {"bot": [0] * 5})
    loop.report([0] * 5)
    loop.post("/api/prompts/bot/rollback")
    loop.report([1] * 5)

    ended = a_day_later(loop, proposals)["bot"]

    assert (ended["outcome"], ended["follow_up"]["after"]["n"]) == ("inconclusive", 5)
    assert "Another version replaced it" in ended["follow_up"]["summary"]


def test_a_version_that_was_rolled_back_is_no_part_of_the_next_ones_baseline(loop):
    loop.post("/api/prompts/bot", {"text": PROMPT})
    loop.post("/api/prompts/bot", {"text": "A worse prompt."})
    loop.post("/api/prompts/bot/versions/2/activate")
    loop.report([0] * 20)
    loop.post("/api/prompts/bot/rollback")
    proposals = approved(loop, {"bot": [0.15] * 5})
    loop.report([0.15] * 5)

    ended = a_day_later(loop, proposals)["bot"]

    assert (ended["outcome"], ended["follow_up"]["before"]["n"]) == ("inconclusive", 5)


def test_the_largest_rewards_are_followed_up_too(loop):
    proposals = approved(loop, {"bot": [-1.7e308, -1e308] * 15})
    loop.report([1.7e308, 1e308] * 15, prompt_revision=proposals["bot"]["revision"])
    assert a_day_later(loop, proposals)["bot"]["outcome"] == "successful"
