"""`ratchet demo`, as a user runs it. The router is the real one, and its model is scripted."""

import csv
import json
import os
import pty
import signal
import subprocess
from collections import Counter
from contextlib import suppress
from importlib.resources import files
from uuid import uuid4

import psutil
import pytest

from app.core.text import normalise
from tests.support.browsing import Visitor
from tests.support.installs import RATCHET
from tests.support.projects import git

QUESTION = "Select this change, and record its deployment?"
FEW_CALLS = ("--max-calls", 110)


def queues_in(path):
    return dict(list(csv.reader((files("app.interfaces.cli") / path).read_text().splitlines()))[1:])


SEARCHED, UNSEEN = queues_in("example/tickets.csv"), queues_in("demo/unseen_tickets.csv")


def ticket_in(messages):
    return messages[-1]["content"].removeprefix("Ticket: ").removesuffix("\nCategory:")


def learner(known):
    """Shown examples, it routes the known tickets rightly. All else goes to one queue."""

    def script(messages):
        has_examples = any(message["role"] == "assistant" for message in messages)
        return known.get(ticket_in(messages), "delivery") if has_examples else "delivery"

    return script


class Demo:
    """A model name of its own gives it a project of its own on the shared stack."""

    def __init__(self, ratchet, model):
        self._ratchet, self.name = ratchet, f"mine-{uuid4()}"
        model.key = "a-key-for-both"
        self.variables = {
            "RATCHET_MODEL": f"openai:{self.name}",
            "RATCHET_MODEL_URL": model.url,
            "RATCHET_MODEL_KEY": model.key,
        }

    def run(self, *options, **variables):
        finished = self._ratchet.run("demo", *options, **self.variables, **variables)
        assert finished.returncode == 0, finished.stderr
        return finished

    def at_a_terminal(self, answer, *options):
        ours, theirs = pty.openpty()
        process = subprocess.Popen(
            [RATCHET, "demo", *options],
            env={**self._ratchet.env, **self.variables, "COLUMNS": "1000", "TERM": "xterm"},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        )
        os.close(theirs)
        shown = b""
        # Linux ends a terminal's output with an error.
        with os.fdopen(ours, "r+b", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(65536):
                shown += chunk
                if answer and QUESTION.encode() in shown:
                    terminal.write(f"{answer}\n".encode())
                    answer = None
        assert process.wait() == 0, shown.decode()
        return shown.decode()


@pytest.fixture
def demo(ratchet, model):
    return Demo(ratchet, model)


def facts_of(ratchet, task):
    return ratchet.get(f"/api/improvements/{task['result']['improvement_id']}/facts")


def test_the_traffic_shares_no_ticket_with_the_search_and_has_the_same_mix_of_queues():
    assert len({normalise(text) for text in [*SEARCHED, *UNSEEN]}) == 240 + 180
    assert Counter(UNSEEN.values()) == dict.fromkeys(SEARCHED.values(), 30)


def test_it_deploys_only_once_agreed_and_then_judges_real_traces(ratchet, model, demo):
    model.script = learner(SEARCHED | UNSEEN)

    unattended = demo.run(*FEW_CALLS).stdout
    assert "Verified." in unattended
    assert "demo --continue --yes" in unattended
    assert not {ticket_in(request["messages"]) for request in model.requests} & UNSEEN.keys()
    task = json.loads(demo.at_a_terminal(None, "--continue", "--json").partition("\n}")[0] + "}")
    declined = demo.at_a_terminal("n", "--continue")
    assert QUESTION in declined
    assert "The demo stops before it selects" in declined
    facts = facts_of(ratchet, task)
    assert (facts["selected"], facts["deployed"]) == (None, [])

    model.requests.clear()
    agreed = demo.at_a_terminal("y", "--continue")
    assert Counter(ticket_in(request["messages"]) for request in model.requests) == Counter(
        UNSEEN.keys()
    )
    for words in ("is the demo's own", "Production verdict: improved", "The lesson, version 2"):
        assert words in agreed
    facts = facts_of(ratchet, task)
    (deployment,), (series,) = facts["deployed"], facts["observed"]
    assert (deployment["origin"], deployment["is_tested_revision"]) == ("declared", True)
    improvement = ratchet.get(f"/api/improvements/{facts['improvement_id']}")
    old, new = (series["latest"][side] for side in ("reference", "current"))
    assert (old["n"], old["revisions"]) == (90, [improvement["base_revision"]])
    assert (new["n"], new["revisions"], new["estimate"]) == (90, [improvement["revision"]], 1)
    project = f"/api/projects/{ratchet.get('/api/agents/' + improvement['agent_id'])['project_id']}"
    trace = ratchet.get(f"{project}/traces", environment="demo")["items"][0]
    spans = ratchet.get(f"{project}/traces/{trace['trace_id']}")["spans"]
    assert [span["resource"]["ratchet.demo"] for span in spans] == ["true", "true"]
    assert git(ratchet.get(project)["path"], "status", "--porcelain").strip() == ""
    page = f"/improvements/{improvement['id']}"
    assert f"The web admin has all of this: {ratchet.state['url']}{page}" in agreed
    assert Visitor(ratchet).visit(page).path == page

    # A second run, in which the gain does not carry over. The shell's tracing is not the router's.
    model.script = learner(SEARCHED)
    again = demo.run("--continue", "--yes", "--json", OTEL_SDK_DISABLED="true")
    assert json.loads(again.stdout)["id"] == task["id"]
    assert "adds no evidence" in again.stderr
    assert "Production verdict: insufficient evidence" in again.stderr
    assert "this verdict added none" in again.stderr
    (series,) = [it for it in facts_of(ratchet, task)["observed"] if it["environment"] == "demo-2"]
    assert [series["latest"][side]["n"] for side in ("reference", "current")] == [90, 90]

    def interrupt_once(_):
        model.script = lambda _: "delivery"
        stopped.send_signal(signal.SIGINT)
        return "delivery"

    model.script = interrupt_once
    # In a shell's background job Ctrl-C is ignored, and the command would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    stopped = ratchet.start("demo", "--continue", "--yes", **demo.variables)
    signal.signal(signal.SIGINT, inherited)
    said, errors = stopped.communicate()
    assert (stopped.returncode, errors.strip()) == (1, "Aborted!")
    assert "demo --continue --yes" in said

    model.script = lambda _: 503
    refusal = ratchet.refusal("demo", "--continue", "--yes", **demo.variables)
    assert "The router fails on its tickets. Error code: 503" in refusal
    keys = [key for key in ratchet.get("/api/keys")["items"] if key["name"] == "ratchet demo"]
    assert [bool(key["revoked_at"]) for key in keys] == [True] * 4
    routers = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
    assert demo.name not in [variables.get("OPENAI_MODEL") for variables in routers]


def test_without_a_verified_change_it_selects_nothing_even_with_yes(ratchet, model, demo):
    model.script = lambda messages: "delivery" if len(messages) > 1 else "```\nBe better.\n```"
    report = demo.run("--yes", *FEW_CALLS).stdout
    assert "Not verified." in report
    assert "the demo ends here" in report
    assert "Step 2" not in report
    assert "optimize path/to/your/project" in report
    assert {request["model"] for request in model.requests} == {demo.name}
    assert "has verified no change" in ratchet.refusal("demo", "--continue", **demo.variables)
