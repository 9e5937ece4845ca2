"""This process is one Ratchet, and the shared stack is a second one."""

import threading
from uuid import uuid4

import httpx
import pytest
from flask import Flask, request
from werkzeug.serving import make_server

from tests.support.installs import free_port
from tests.support.loops import BETTER, PROMPT


class Other:
    """An agent with low rewards at the second Ratchet, behind a link that can lose answers."""

    def __init__(self, ratchet):
        self._ratchet, self.slug = ratchet, f"far-{uuid4().hex[:8]}"
        self.path, self.loses = f"/api/prompts/{self.slug}", None
        project = {"X-Ratchet-Project": ratchet.post("/api/projects", {"name": "far"})["id"]}
        self.report(0, ratchet.post(self.path, {"text": PROMPT}, headers=project), "a far question")
        app = Flask(__name__)
        app.route("/<path:_>", methods=["GET", "POST"])(self._forward)
        self.link = make_server("127.0.0.1", 0, app, threaded=True)
        threading.Thread(target=self.link.serve_forever, args=(0.01,), daemon=True).start()

    def report(self, reward, prompt, given=None):
        event = {"agent": self.slug, "reward": reward, "prompt_revision": prompt["revision"]}
        self._ratchet.post("/api/events", [{**event, "input": given}] * 40)

    @property
    def active(self):
        return self._ratchet.get(self.path)

    def _forward(self, _):
        loses = self.loses if request.path.endswith("/activate") else None
        if loses == "the request":
            return "", 502
        names = ("X-Loop-Key", "Content-Type", "Idempotency-Key")
        headers = {name: request.headers[name] for name in names if name in request.headers}
        with httpx.Client(base_url=self._ratchet.state["url"], trust_env=False, verify=False) as it:
            answer = it.request(
                request.method, request.full_path, content=request.get_data(), headers=headers
            )
        return ("", 502) if loses else (answer.content, answer.status_code)


@pytest.fixture
def other(loop, ratchet):
    other = Other(ratchet)
    url, key = ratchet.state["url"], ratchet.api.headers["X-Loop-Key"]
    loop.set(TRACE_URL=url, LEARN_URL=f"{url}/", PROMPTS_URL=f"http://127.0.0.1:{other.link.port}")
    loop.set(TRACE_KEY=key, LEARN_KEY=key, PROMPTS_KEY=key)
    yield other
    other.link.shutdown()
    other.link.server_close()
    # Or the next test's cycle would propose for it too.
    ratchet.post(f"/api/agents/{other.active['agent_id']}/exclude")


def test_one_ratchet_reads_a_second_writes_a_draft_there_and_activates_it(loop, other, ratchet):
    assert loop.health(other.slug)["status"] == "underperforming"

    proposal = loop.proposal()

    assert "a far question" in loop.asked()[0]
    assert ratchet.get(f"{other.path}/versions/2")["state"] == "draft"
    assert loop.items("/api/prompts") == []
    assert loop.decide(proposal, "approve").json()["deployment_id"]
    assert other.active["text"] == BETTER
    other.report(1, other.active)
    loop.clock.advance(hours=24)
    loop.cycle()
    ended = loop.again(proposal)
    assert (ended["outcome"], ended["follow_up"]["verdict"]) == ("successful", "improved")
    assert ended["follow_up"]["before"] == {"avg_reward": 0, "n": 40}


@pytest.mark.parametrize("mended_by", ["approval", "cycle"])
def test_an_activation_that_was_lost_either_way_ends_approved_once(loop, other, mended_by):
    proposal, other.loses = loop.proposal(), "the request"
    assert loop.decide(proposal, "approve").status_code == 503
    loop.cycle()
    assert (loop.again(proposal)["state"], other.active["version"]) == ("pending", 1)

    other.loses = "the answer"
    assert "may or may not be active" in loop.decide(proposal, "approve").json()["message"]
    assert loop.decide(proposal, "reject").status_code == 409

    loop.cycle() if mended_by == "cycle" else loop.decide(proposal, "approve")

    mended = loop.again(proposal)
    assert (mended["state"], mended["decided_by"]) == ("approved", "Dana")
    assert other.active["version"] == 2
    assert len(loop.items(f"/api/agents/{mended['agent_id']}/deployments")) == 1


def test_a_prompt_that_was_replaced_there_makes_the_proposal_stale(loop, other, ratchet):
    proposal = loop.proposal()
    ratchet.post(other.path, {"text": "By hand: {question}"})
    ratchet.post(f"{other.path}/versions/3/activate")
    assert loop.decide(proposal, "approve").json()["code"] == "stale"
    assert (loop.again(proposal)["state"], other.active["version"]) == ("stale", 3)


def test_a_draft_that_was_activated_there_counts_as_approved(loop, other, ratchet):
    proposal = loop.proposal()
    ratchet.post(f"{other.path}/versions/2/activate")
    assert loop.decide(proposal, "reject").status_code == 409
    loop.cycle()
    assert loop.again(proposal)["decided_by"] == "Admin at PROMPTS_URL"


def test_without_learn_url_health_comes_from_the_events_at_trace_url(loop, other):
    loop.set(LEARN_URL="", PROMPTS_URL="")
    loop.cycle()
    loop.cycle()
    assert (loop.health(other.slug)["events"], loop.health(other.slug)["avg_reward"]) == (40, 0)


def test_without_trace_url_a_follow_up_has_means_but_no_verdict(loop, other):
    loop.set(TRACE_URL="")
    proposal = loop.decide(loop.proposal(), "approve").json()
    other.report(1, other.active)
    loop.clock.advance(hours=24)
    loop.cycle()
    ended = loop.again(proposal)
    assert ended["follow_up"]["after"] == {"avg_reward": 0.5, "n": 80}
    assert ended["follow_up"]["verdict"] == "insufficient_evidence"


def test_a_companion_that_fails_is_named_by_its_variable(loop, other):
    def problem(**variables):
        loop.set(**variables)
        return loop.cycle()["problems"][0]["message"]

    assert "Give Ratchet an admin key" in problem(PROMPTS_KEY="a-wrong-key")
    assert "LEARN_URL answered 404" in problem(LEARN_URL=loop.model.url)
    down = problem(LEARN_URL=f"http://me:hunter2@127.0.0.1:{free_port()}")
    assert down == "LEARN_URL did not answer (ConnectError). Check that it runs."
    assert loop.api.get("/api/health/agents").status_code == 503
    assert loop.get("/api/stats")["agents"] is None
