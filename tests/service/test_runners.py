"""Callables, prompt-only agents and the run's own service. The model is scripted."""

import pytest

from app.core.database import transaction
from app.core.retries import Backoff
from app.domain.evaluation import case_runner
from app.domain.execution.rollouts import Ending
from app.domain.memory import agent_memory
from app.domain.prompts.registry import add_prompt_version, revision_of
from app.domain.prompts.slugs import registered_agent
from app.domain.tasks.budget import BudgetSpent
from app.domain.tasks.run import TaskRun
from schemas.prompts import PromptVersionSchema
from tests.support.evaluations import Rig
from tests.support.scripted_model import Raw

pytestmark = pytest.mark.usefixtures("database")

CALLABLE = 'callable = "agent:answer"\n'
MODEL = 'model = "openai:scripted"\n'
# Without an SDK, and so unwatched but for the relay. It hides every failure.
PLAIN_CLIENT = """
import json, os, urllib.request
def answer(text):
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": "scripted", "messages": [{"role": "user", "content": text}]}).encode(),
        {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    assert os.environ["OPENAI_API_KEY"] != "the-real-key"
    try:
        body = urllib.request.urlopen(request).read().decode()
    except OSError:
        return "Sorry."
    if body.startswith("data:"):
        return body
    return json.loads(body)["choices"][0]["message"]["content"]
"""


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(case_runner, "_BACKOFF", Backoff((0.01, 0.01, 0.01, 10, 20, 40)))


def the_number(messages):
    return messages[-1]["content"].split()[-1]


def test_a_callable_may_be_async_print_anything_and_return_objects(folder):
    agent = """
import asyncio, dataclasses, importlib.util, os, sys, pydantic
assert not any(map(importlib.util.find_spec, ["workers", "protocol"]))
assert os.environ["OTEL_SDK_DISABLED"] == "true"
LOOPS = set()
@dataclasses.dataclass
class Digits:
    value: int
class Reply(pydantic.BaseModel):
    digits: Digits
async def answer(word, number):
    LOOPS.add(asyncio.get_running_loop())
    print("no end of line", end=""); os.system("echo child; cat")
    assert len(LOOPS) == 1 and not sys.stdin.read()
    return Reply(digits=Digits(number))
"""
    rows = [
        {"input": {"word": "a", "number": n}, "expected": {"digits": {"value": n}}}
        for n in range(20)
    ]
    first, second = Rig(folder, CALLABLE, {"agent.py": agent}, rows=rows).run(2)
    assert (first.score, second.score, first.cost_usd, first.tokens) == (1, 1, None, None)
    assert "no end of line" in second.log


def test_a_callable_s_own_error_is_a_zero_and_an_sdk_s_rate_limit_is_not(folder, model):
    agent = f"""
import openai
client = openai.OpenAI(base_url={model.url!r}, api_key="none", max_retries=0)
def answer(text):
    messages = [dict(role="user", content=text)]
    try:
        reply = client.chat.completions.create(model="scripted", messages=messages)
    except openai.OpenAIError as error:
        raise RuntimeError("the agent failed") from error
    return int(reply.choices[0].message.content)
"""
    rig = Rig(folder, CALLABLE, {"agent.py": agent})
    model.usage = (10, 1)
    model.replies(429, 429, rig.cases[0].expected, "words", 503)
    right, broken, away = rig.run(3)
    assert (right.score, right.tokens, right.cost_usd) == (1, 11, pytest.approx(0.02))
    assert (broken.score, broken.reliability, broken.is_missing) == (0, 0, False)
    assert "ValueError" in broken.error
    assert (away.score, away.reliability, away.is_missing) == (None, None, True)


def test_the_relay_counts_tokens_and_notices_a_rate_limit_that_the_agent_hides(folder, model):
    model.key, model.usage = "the-real-key", (20, 2)
    rig = Rig(folder, CALLABLE + MODEL, {"agent.py": PLAIN_CLIENT}, model=model)
    events = [
        b'data: {"usage": null}\n\ndata: {"usa',
        b'ge": {"prompt_tokens": 5, "completion_tokens": 1}}\n\n',
    ]
    stream = Raw(events, headers={"Content-Type": "text/event-stream"})
    model.replies(429, 429, rig.cases[0].expected, stream, 429)
    right, streamed, limited = rig.run(3)
    assert (right.score, right.tokens, right.cost_usd) == (1, 22, pytest.approx(0.04))
    assert (streamed.output, streamed.tokens) == (b"".join(events).decode(), 6)
    assert (limited.ending, limited.score) == (Ending.RETRYABLE, None)
    assert (rig.spent["calls"], rig.spent["tokens"]) == (8, 28)


def test_an_agent_that_loops_is_cut_off_at_the_limit_on_cost(folder, model):
    model.usage = (1000, 0)
    model.replies("again")
    loops = f"{PLAIN_CLIENT}\nonce = answer\nanswer = lambda text: [once(text) for _ in range(50)]"
    rig = Rig(folder, CALLABLE + MODEL, {"agent.py": loops}, model=model, max_cost_usd=3)
    with pytest.raises(BudgetSpent):
        rig.run()
    assert len(model.requests) == rig.spent["cost_usd"] == 3


def test_prompt_only_sends_the_candidate_s_prompt_and_says_that_nothing_else_ran(folder, model):
    model.script, model.usage = the_number, (10, 1)
    table = MODEL + 'prompts = ["a.py#PROMPT"]'
    rig = Rig(folder, table, {"a.py": 'PROMPT = "Read {text}"\nraise SystemExit'}, model=model)
    with rig.evaluation() as evaluation:
        candidate = evaluation.source.commit({"a.py": b'PROMPT = "Spell {text}"'})
        result = evaluation.result(candidate, rig.cases[0])
        assert "application was not run" in evaluation.environment.notes[0]
    assert model.requests[0]["messages"] == [
        {"role": "user", "content": f"Spell {rig.cases[0].input}"}
    ]
    assert (result.score, result.tokens) == (1, 11)
    assert rig.spent["by_kind"]["agent"] == {"tokens": 11, "cost_usd": 0.02, "unpriced_calls": 0}


def test_a_run_gets_its_own_prompt_and_frozen_memory_and_reaches_nothing_else(folder):
    agent = """
import httpx, os
key = {"X-Loop-Key": os.environ["RATCHET_KEY"]}
client = httpx.Client(base_url=os.environ["RATCHET_URL"], headers=key, verify=False)
memory = f"/api/agents/{os.environ['RATCHET_AGENT_ID']}/memory"
def answer(_):
    prompt = client.get("/api/prompts/bot")
    replies = [
        client.get("/api/prompts/bot", headers={"If-None-Match": prompt.headers["ETag"]}),
        client.post(memory, json={"key": "a", "text": "b"}),
        client.post("/api/events", content=iter([b"{", b"}"])),
        client.post("/v1/traces", json={}),
        client.get("/api/tasks"),
        client.get("/api/prompts/other"),
        client.get("/api/prompts/bot", headers={"X-Loop-Key": "wrong"}),
    ]
    recalled = [item["text"] for item in client.get(memory, params={"q": "tea"}).json()["items"]]
    return {**prompt.json(), "statuses": [r.status_code for r in replies], "recalled": recalled}
"""
    rig = Rig(folder, CALLABLE + 'prompts = ["p.txt"]', {"agent.py": agent, "p.txt": "Active\n"})
    with transaction() as session:
        add_prompt_version(session, registered_agent(session, rig.agent_id), "Active", "Test")
        agent_memory.record_entry(session, rig.agent_id, "drink", "likes tea")
    with rig.evaluation() as evaluation:
        with transaction() as session:
            agent_memory.record_entry(session, rig.agent_id, "drink", "hates tea")
        revisions = (
            rig.base,
            evaluation.source.commit({"p.txt": b"Edited"}),
            evaluation.with_prompt("Draft"),
        )
        seen = [evaluation.result(revision, rig.cases[0]).output for revision in revisions]
    assert [(each["text"], each["version"]) for each in seen] == [
        ("Active", 1),
        ("Edited", 2),
        ("Draft", 2),
    ]
    assert seen[2]["revision"] == revision_of("Draft")
    assert seen[1].keys() >= PromptVersionSchema().fields.keys()
    assert seen[0]["statuses"] == [304, 403, 201, 200, 403, 403, 401]
    assert seen[0]["recalled"] == ["likes tea"]


def test_an_output_that_holds_a_secret_is_scored_as_it_is_and_shown_masked(folder, monkeypatch):
    monkeypatch.setenv("STAGE", "production")
    rows = [{"input": f"case {index}", "expected": "production"} for index in range(20)]
    files = {"agent.py": "import os\nanswer = lambda _: os.environ['STAGE']"}
    rig = Rig(folder, CALLABLE + 'env = ["STAGE"]', files, rows=rows)
    first, resumed = rig.run(), rig.run()
    assert first == resumed
    assert (first[0].score, first[0].output) == (1, "[secret]")


def test_a_retry_waits_as_long_as_the_model_asks(folder, model, monkeypatch):
    class Paused(Exception):
        pass

    def pause(_, seconds):
        raise Paused(seconds)

    monkeypatch.setattr(TaskRun, "pause", pause)
    model.replies(Raw([b"{}"], 429, {"Retry-After": "50"}))
    with pytest.raises(Paused) as paused:
        Rig(folder, CALLABLE + MODEL, {"agent.py": PLAIN_CLIENT}, model=model).run()
    assert 30 < paused.value.args[0] <= 60
    assert len(model.requests) == 1
