from concurrent.futures import ThreadPoolExecutor

from tests.support.loops import BETTER, PROMPT

PATH = "/api/prompts/bot"


def deployments(loop, prompt):
    return loop.items(f"/api/agents/{prompt['agent_id']}/deployments")


def test_only_an_activation_changes_what_agents_fetch_and_its_etag(loop):
    first = loop.post(PATH, {"text": "One\nTwo"})
    known = {"If-None-Match": loop.api.get(PATH).headers["ETag"]}
    draft = loop.post(PATH, {"text": "One\nThree"})
    unchanged = loop.api.get(PATH, headers=known)
    assert (first["state"], draft["state"]) == ("active", "draft")
    assert (unchanged.status_code, unchanged.content) == (304, b"")
    assert loop.get(f"{PATH}/versions/2/diff")["diff"].endswith(" One\n-Two\n+Three")
    assert loop.post(PATH, {"text": "One\nTwo"})["version"] == 1

    loop.post(f"{PATH}/versions/2/activate")

    active = loop.api.get(PATH, headers=known).json()
    assert (active["text"], active["version"], active["activated_by"]) == ("One\nThree", 2, "Dana")
    assert [it["revision"] for it in deployments(loop, first)] == [active["revision"]]
    assert loop.api.post(f"{PATH}/versions/2/activate").status_code == 409
    assert loop.api.post(f"{PATH}/versions/3/activate").status_code == 404
    assert "text" in loop.api.post(PATH, json={"text": " \n"}).json()["errors"]


def test_each_rollback_goes_one_approval_further_back(loop):
    for text in ("one", "two", "never active", "four"):
        prompt = loop.post(PATH, {"text": text})
    for version in (2, 4):
        loop.post(f"{PATH}/versions/{version}/activate")

    assert [loop.post(f"{PATH}/rollback")["text"] for _ in range(2)] == ["two", "one"]

    assert "first prompt" in loop.api.post(f"{PATH}/rollback").json()["message"]
    assert len(deployments(loop, prompt)) == 4
    assert [it["state"] for it in loop.items(f"{PATH}/versions")] == [
        "retired",
        "draft",
        "retired",
        "active",
    ]


def test_simultaneous_first_prompts_leave_one_active(loop):
    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(lambda n: loop.post(PATH, {"text": f"Text {n}"}), range(8)))
    assert sorted((it["version"], it["state"]) for it in added) == [
        (1, "active"),
        *((version, "draft") for version in range(2, 9)),
    ]


def test_an_agent_key_fetches_and_decides_nothing(loop):
    loop.struggling()
    proposal = f"/api/proposals/{loop.proposal()['id']}"
    agent = loop.agent_key(loop.items("/api/projects")[0]["id"])
    writes = [f"{proposal}/approve", f"{proposal}/reject", f"{PATH}/versions/2/activate"]
    for path in (*writes, f"{PATH}/rollback", PATH, "/api/prompts/new", "/api/cycle"):
        assert agent.post(path, json={"text": "Mine"}).status_code == 403
    assert agent.get(f"{PATH}/versions/2").status_code == 403
    assert agent.get(PATH).json()["text"] == PROMPT


def test_twenty_simultaneous_approvals_and_rejections_give_one_decision(loop):
    active = loop.struggling()
    proposal = loop.proposal()
    paths = [f"/api/proposals/{proposal['id']}/{it}" for it in ("approve", "reject", "reject")]
    paths.append(f"{PATH}/versions/2/activate")

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(loop.api.post, paths * 5))

    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 19
    ending = loop.again(proposal)["state"], loop.get(PATH)["text"], len(deployments(loop, active))
    assert ending in [("approved", BETTER, 1), ("rejected", PROMPT, 0)]


def test_an_approval_that_races_another_activation_leaves_one_active_prompt(loop):
    active = loop.struggling()
    proposal = loop.proposal()
    loop.post(PATH, {"text": "Briefly: {question}"})
    paths = [f"/api/proposals/{proposal['id']}/approve", f"{PATH}/versions/3/activate"]

    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(loop.api.post, paths * 10))

    changes = [answer.status_code for answer in answers].count(200)
    assert {answer.status_code for answer in answers} == {200, 409}
    assert (loop.again(proposal)["state"], changes) in [("approved", 2), ("stale", 1)]
    assert (loop.get(PATH)["version"], len(deployments(loop, active))) == (3, changes)


def test_activating_a_proposals_draft_is_its_approval(loop):
    active = loop.struggling()
    proposal = loop.proposal()

    loop.post(f"{PATH}/versions/2/activate")

    approved, (deployment,) = loop.again(proposal), deployments(loop, active)
    assert (approved["state"], approved["decided_by"]) == ("approved", "Dana")
    assert (approved["deployment_id"], approved["revision"]) == (
        deployment["id"],
        deployment["revision"],
    )
    loop.post(f"{PATH}/rollback")
    assert loop.post(f"{PATH}/versions/2/activate")["text"] == BETTER


def test_a_proposal_whose_base_was_replaced_is_stale_by_every_way(loop):
    loop.struggling()
    proposal = loop.proposal()
    loop.post(PATH, {"text": "By hand: {question}"})

    loop.post(f"{PATH}/versions/3/activate")

    assert [it["id"] for it in loop.items("/api/proposals", state="stale", agent="")] == [
        proposal["id"]
    ]
    assert loop.items("/api/proposals", agent="nobody") == []
    for refused in (loop.decide(proposal, "approve"), loop.api.post(f"{PATH}/versions/2/activate")):
        assert (refused.status_code, refused.json()["code"]) == (409, "stale")
    assert loop.get(PATH)["version"] == 3
