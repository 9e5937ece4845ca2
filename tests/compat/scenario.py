"""A short life of an install, through REST. Its agents, model, provider and chat are scripted."""

import hashlib
from datetime import UTC, datetime, timedelta

from tests.compat.judged_desk import JudgedDesk
from tests.support.assessing import Assessed, run, trace_id
from tests.support.fake_providers.server import KEY as PROVIDER_KEY, runs
from tests.support.fake_receivers import KEY as CHANNEL_KEY
from tests.support.installs import wait_until
from tests.support.projects import PROMPT, as_csv, commit_all, fruit_cases, write_files
from tests.support.pushing import push_traffic
from tests.support.repairs import ScriptedFixer, run_fix, shop_project
from tests.support.traces import any_value

TOKEN, MODEL_KEY = "a-granted-secret-of-this-test", "a-model-key-of-this-test"
_CONFIG = '[agents.fruit]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\nenv = ["TOKEN"]\n'
_AGENT = """\
import hashlib, json, os, re, sys, time
from pathlib import Path

assert hashlib.sha256(os.environ["TOKEN"].encode()).hexdigest() == {digest!r}
prompt, hold = open("prompt.txt").read(), Path({hold!r})
for line in sys.stdin:
    case = json.loads(line)
    known = re.search(case["input"].split()[-1] + r"\\W+(?:is|Output:) (\\w+)", prompt)
    while known and hold.exists():
        hold.write_text("reached")
        time.sleep(0.05)
    print(json.dumps({{"id": case["id"], "output": known.group(1) if known else "red"}}))
"""


class Scenario:
    """`notes` gathers what the test that opens the state must know."""

    def __init__(self, install, root, model, provider, receivers):
        self.install, self.model, self.provider = install, model, provider
        self.receivers, self.root, self.hold = receivers, root, root / "hold"
        self.notes = {"secrets": [TOKEN, MODEL_KEY, PROVIDER_KEY, CHANNEL_KEY]}
        model.key, model.usage = MODEL_KEY, (1000, 100)

    def play(self):
        """Ends with a Go in the middle of its search."""
        channel = self.install.post("/api/notification-channels", self.receivers.channel("webhook"))
        JudgedDesk(self.install, self.root / "projects", self.model).play()
        agent, improvement = self._improve()
        self._watch_production(agent, improvement)
        self._assess()
        self._repair()
        self._run_the_approval_loop()
        self._ask_which_cases()
        self._make_keys(agent)
        self.install.client().get(self.install.post("/api/sign-in-links")["path"])
        twin = {"name": "seen in traces", "selector": {"service": "elsewhere"}}
        self.install.post(f"/api/projects/{agent['project_id']}/agents", twin)
        deliveries = f"/api/notification-channels/{channel['id']}/deliveries"
        wait_until(lambda: self.receivers.received("webhook") and self._items(deliveries))
        self._settle()
        self._leave_a_search_running()
        hosted = {"provider": "openai", "name": "scripted", "url": self.model.url}
        self.install.post("/api/model", hosted | {"api_key": MODEL_KEY, "test": False})
        self.install.post("/api/setup/dismiss")

    def reject_a_proposal(self):
        """Its reason becomes a lesson."""
        self.notes["late_lesson"] = reason = "It is too wordy."
        self.install.post(f"/api/proposals/{self._proposals['wordy']}/reject", {"reason": reason})
        self._settle(but=self.notes["interrupted"])

    def _improve(self):
        agent = self._fruit_agent("fruit", {"cases.csv": as_csv(fruit_cases(80))})
        self.install.post(f"/api/agents/{agent['id']}/memory", {"key": "li", "text": "喜欢退款"})
        task = self.install.finish(self._go(agent), 300)
        assert (task["result"] or {}).get("outcome") == "verified", task
        self.notes["verified"] = task["id"]
        chosen = self.install.post(f"/api/improvements/{task['result']['improvement_id']}/select")
        # It recalls the lesson of the first.
        self.install.finish(self._go(agent), 300)
        return agent, chosen

    def _watch_production(self, agent, improvement):
        path, now = f"/api/agents/{agent['id']}", datetime.now(UTC)
        at, place = now - timedelta(hours=2), {"environment": "production"}
        old, new = improvement["base_revision"], improvement["revision"]
        self.install.post(f"{path}/edit", {"selector": {"service": "shop"}})
        push_traffic(self.install, agent["project_id"], at - timedelta(hours=9), at, old, 200)
        push_traffic(self.install, agent["project_id"], at, now, new, 100)
        release = {"release": "2", "revision": new, "improvement_id": improvement["id"]}
        self.install.post(f"{path}/deployments", place | release | {"deployed_at": at.isoformat()})
        added = self.install.post(f"{path}/monitors", place | {"diagnose": False, "enabled": False})
        monitor = f"/api/monitors/{added['id']}"
        latency = {"metric": "latency_ms", "threshold": 20, "accepted": True}
        self.install.post(f"{monitor}/measurements", latency)
        self.install.finish(self.install.post(f"{monitor}/analyze"))
        (compared,) = self._items(f"{monitor}/observations")[0]["comparisons"]
        assert compared["verdict"] == "improved", compared
        self.install.post(f"{monitor}/enable")

    def _assess(self):
        project = Assessed(self.install, name="support").push(run(9))
        before = {"before": datetime.now(UTC).isoformat()}
        self.install.post(f"{project.path}/evidence/delete", before)
        project.push(run(1, error="boom", text="Où est ma commande ?"), run(2, tool_error="gone"))
        score = {"trace_id": trace_id(1), "key": "helpful", "value": 0.25}
        self.install.post(f"{project.path}/scores", {"scores": [score]})
        self._send_a_log_without_its_span(project)
        self.provider.runs = runs(2)
        self.install.post(f"{project.path}/connections", self.provider.as_connection)
        project.assess()
        issue = project.issue("failed_run")
        project.act(issue, "rule")
        project.act(issue, "reviews", trace_id=trace_id(2), recurs=False, note="Another cause.")

    def _send_a_log_without_its_span(self, project):
        record = {
            "traceId": trace_id(3),
            "spanId": f"{1:016x}",
            "eventName": "gen_ai.user.message",
            "body": any_value({"content": "Is it raining?"}),
        }
        logs = {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}
        self.install.post("/v1/logs", logs, headers={"X-Ratchet-Project": project.id})

    def _repair(self):
        ScriptedFixer(self.model)
        agent = self.install.agent(shop_project(self.root / "projects" / "shop"))
        task, _ = run_fix(self.install, self.model, agent)
        assert task["result"]["outcome"] == "verified", task

    def _run_the_approval_loop(self):
        project = {"X-Ratchet-Project": self.install.post("/api/projects", {"name": "loop"})["id"]}
        for name in ("approved", "wordy", "waiting"):
            self.install.post(f"/api/prompts/{name}", {"text": "Answer."}, headers=project)
            event = {"agent": name, "reward": 0, "error": True, "input": "Why?", "output": "No."}
            self.install.post("/api/events", [event] * 5)
        self.model.replies("Answer well.")
        self.install.finish(self.install.post("/api/cycle", {"brain": self.model.as_brain}))
        self._proposals = {it["agent"]: it["id"] for it in self._items("/api/proposals")}
        self.install.post(f"/api/proposals/{self._proposals['approved']}/approve")
        self.notes["pending_proposal"] = self._proposals["waiting"]

    def _ask_which_cases(self):
        agent = self._fruit_agent("undecided", {})
        datasets = f"/api/projects/{agent['project_id']}/datasets"
        for count in (44, 40):
            upload = {"file": (f"cases-{count}.csv", as_csv(fruit_cases(count)))}
            dataset = self.install.post(datasets, files=upload)
        self._edit(f"/api/datasets/{dataset['id']}")
        assert self.install.finish(self._go(agent))["state"] == "needs_input"

    def _edit(self, dataset):
        first, second, *_ = self._items(f"{dataset}/cases")
        self.install.post(f"{dataset}/cases/{first['id']}", {"expected": "pink"})
        self.install.post(f"{dataset}/cases/{second['id']}/remove")
        self.install.post(f"{dataset}/cases", {"input": "a ripe kiwi", "expected": "green"})

    def _make_keys(self, agent):
        wish = {"name": "fruit", "scope": "agent", "project_id": agent["project_id"]}
        self.install.post("/api/keys", wish)
        request = {
            "json": {"name": "reader", "scope": "read"},
            "headers": {"Idempotency-Key": "make-a-reader"},
        }
        reply = self.install.api.post("/api/keys", **request).json()
        self.notes["remembered"] = {"path": "/api/keys", "request": request, "reply": reply}

    def _leave_a_search_running(self):
        agent = self._fruit_agent("unfinished", {"cases.csv": as_csv(fruit_cases(80))})
        self.hold.touch()
        self.notes["interrupted"] = self._go(agent)["id"]
        wait_until(self.hold.read_text, 300)

    def _fruit_agent(self, name, files):
        code = _AGENT.format(digest=hashlib.sha256(TOKEN.encode()).hexdigest(), hold=str(self.hold))
        config = _CONFIG + "".join(f'cases = "{each}"\n' for each in files)
        files = {"agent.py": code, "prompt.txt": PROMPT, "ratchet.toml": config, **files}
        commit_all(folder := write_files(self.root / "projects" / name, files))
        agent = self.install.agent(folder)
        secrets = {"values": {"TOKEN": TOKEN}}
        self.install.post(f"/api/projects/{agent['project_id']}/secrets", secrets)
        return agent

    def _go(self, agent, **body):
        return self.install.post(f"/api/agents/{agent['id']}/go", {"goal": "quality", **body})

    def _items(self, path):
        return self.install.get(path, limit=1000)["items"]

    def _settle(self, but=None):
        def is_quiet():
            busy = [it for it in self._items("/api/tasks") if it["state"] in ("queued", "running")]
            return all(task["id"] == but for task in busy)

        wait_until(is_quiet, 300)
