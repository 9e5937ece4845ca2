"""Models of several providers in one task, and the check of each. The servers are scripted."""

import json
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from app.core.errors import InvalidInput
from app.integrations.brains.reply import PROBE
from tests.support.commands import Commands
from tests.support.evaluations import Rig
from tests.support.projects import calls_made, fruit_project
from tests.support.provider_servers import KEY, ProviderServer

AGENT = """\
import json, os, urllib.request

def answer(text):
    body = {"model": os.environ["OPENAI_MODEL"], "messages": [{"role": "user", "content": text}]}
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
    return json.load(reply)["choices"][0]["message"]["content"]
"""


@pytest.fixture
def new_server():
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(ProviderServer()))


def is_probe(sent):
    return sent.decoded.messages[-1].text == PROBE[0]["content"]


def rig_of(folder, table, name, url):
    files = {"agent.py": AGENT, "p.txt": "Greet."}
    rig = Rig(folder, f'{table}\nmodel = "{name}"', files, model=SimpleNamespace(url=url, key=KEY))
    rig.prices = "own=1/1"
    return rig


@pytest.mark.usefixtures("database")
@pytest.mark.parametrize(
    ("provider", "query", "path", "header"),
    [
        ("gemini", "", "/v1beta/openai/chat/completions", "authorization"),
        ("azure", "", "/openai/v1/chat/completions", "api-key"),
        ("azure", "?api-version=1", "/openai/deployments/own/chat/completions", "api-key"),
        ("openrouter", "", "/api/v1/chat/completions", "authorization"),
        ("ollama", "", "/v1/chat/completions", "authorization"),
    ],
)
def test_an_agent_is_served_a_providers_model(folder, new_server, provider, query, path, header):
    server = new_server()

    (result,) = rig_of(
        folder, 'callable = "agent:answer"', f"{provider}:own", server.root + query
    ).run()

    (sent,) = server.received
    assert (result.output, result.cost_usd) == ("Hello", pytest.approx(0.00011))
    assert (sent.path, sent.headers[header].removeprefix("Bearer ")) == (path + query, KEY)


@pytest.mark.usefixtures("database")
def test_bedrock_runs_a_prompt_but_is_not_served_to_code(folder, new_server):
    url = new_server().root
    (result,) = rig_of(folder / "a", 'prompts = ["p.txt"]', "bedrock:own", url).run()
    assert result.output == "Hello"
    with pytest.raises(InvalidInput, match="cannot serve bedrock:own"):
        rig_of(folder / "b", 'callable = "agent:answer"', "bedrock:own", url).run()


def test_go_checks_each_model_at_its_own_url_before_it_runs_the_agent(ratchet, folder, new_server):
    brain, judge = new_server(), new_server()
    config = 'scorer = "judge"\nrubric = "Right?"\njudge = "deepseek:judge"\n'
    fruit_project(folder, cases=60, config=config)
    shell = {
        "RATCHET_MODEL": "mistral:brain",
        "RATCHET_MODEL_URL": brain.root,
        "RATCHET_MODEL_KEY": "the-key-of-the-brain",
        "RATCHET_MODEL_PRICES": "brain=1/1,judge=1/1",
        "RATCHET_DEEPSEEK_URL": judge.root,
        "RATCHET_DEEPSEEK_KEY": "the-key-of-the-judge",
    }

    def go():
        done = Commands(ratchet).run("optimize", folder, "--yes", "--json", **shell)
        return json.loads(done.stdout)

    judge.script = lambda _: (400, {"error": {"message": "Incorrect API key provided"}})
    task = go()
    assert "refused the key. Set another key (set RATCHET_DEEPSEEK_KEY)" in task["error"]
    assert (task["spent"]["calls"], task["spent"]["tokens"], calls_made(folder)) == (0, 110, [])

    no_credit = 429, {"error": {"code": "insufficient_quota"}}
    judge.script = lambda sent: "ok" if is_probe(sent) else no_credit
    assert "billing" in go()["error"]
    for server, key in ((brain, "brain"), (judge, "judge")):
        sent = {each.headers["authorization"] for each in server.received}
        assert sent == {f"Bearer the-key-of-the-{key}"}


def test_doctor_finds_a_model_that_the_server_does_not_have(ratchet, new_server):
    server = new_server()
    server.script = lambda _: (404, {"error": {"message": "model 'qwen' not found"}})
    shell = {"RATCHET_MODEL": "ollama:qwen", "RATCHET_MODEL_URL": server.root}

    done = Commands(ratchet).run("doctor", **shell)

    assert done.exit_code == 1
    assert "model 'qwen' not found" in " ".join(done.stdout.split())
    assert [is_probe(sent) for sent in server.received] == [True]
