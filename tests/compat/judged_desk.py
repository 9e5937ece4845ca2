"""The part of the scenario in which an agent with tools is judged. Its reviewer is scripted too."""

import json
from datetime import UTC, datetime, timedelta

from benchmarks.scenes.real_go import as_lines, judge_reply
from tests.support.assessing import run
from tests.support.projects import commit_all, write_files
from tests.support.traces import push

_CONFIG = (
    '[agents.desk]\nrun = "python agent.py"\nprompts = ["prompt.txt"]\ncases = "cases.jsonl"\n'
)
_PROMPT = "Say where an order is."
_CRITERIA = ["Does it look up the order before it answers?", "Does it name the day of delivery?"]
_AGENT = """\
import json, sys

looks_up = "Look it up" in open("prompt.txt").read()
for line in sys.stdin:
    case = json.loads(line)
    order = case["input"].split()[-1]
    reply = {"id": case["id"], "output": f"Order {order} should arrive some day."}
    if looks_up or order.endswith("0"):
        reply["output"] = f"Order {order} arrives on Monday."
        reply["tool_calls"] = [{"name": "track", "arguments": {"order": order}}]
    print(json.dumps(reply | {"new_process": False}), flush=True)
"""


class JudgedDesk:
    def __init__(self, install, projects, model):
        self.install, self.projects, self.model = install, projects, model

    def play(self):
        self.model.script = _judge_or_propose
        agent = self._agent("desk", ({"input": f"Where is order {1000 + n}"} for n in range(80)))
        path = f"/api/agents/{agent['id']}"
        wish = {"goal": "quality", "scorer": "judge", "limits": {"max_calls": 130}}
        task = self._finish(f"{path}/go", wish | {"brain": self.model.as_brain})
        assert task["result"]["outcome"] == "verified", task
        improvement = self._review_blindly(task["result"]["improvement_id"])
        (rubric,) = self.install.items(f"{path}/rubrics")
        self._push_traces(agent, improvement["revision"])
        self._score_production(path, rubric, improvement["revision"])
        self.install.post(f"{path}/datasets/from-traces", {"limit": 20})
        self._tune(path, rubric)
        self._converse()

    def _review_blindly(self, improvement_id):
        path = f"/api/improvements/{improvement_id}"
        self.install.post(f"{path}/review")
        for _ in range(20):
            pair = self.install.get(f"{path}/review/next")["pair"]
            sides = (it for it in ("left", "right") if "Monday" in json.dumps(pair[it]))
            choice = {"number": pair["number"], "better": next(sides, "tie")}
            self.install.post(f"{path}/review/choices", choice)
        improvement = self.install.get(path)
        assert improvement["basis"] == "checked_judge", improvement["reason"]
        return improvement

    def _push_traces(self, agent, revision):
        spans = [
            span
            for n in range(1, 25)
            for span in run(
                n,
                agent="desk",
                text=f"Where is order {n}",
                **{"output.value": f"Order {n} arrives on Monday.", "session.id": str(n % 20)},
            )
        ]
        resource = {
            "service.name": "desk",
            "deployment.environment.name": "production",
            "vcs.ref.head.revision": revision,
        }
        assert push(self.install.api, agent["project_id"], *spans, resource=resource).is_success
        self.install.post(f"/api/agents/{agent['id']}/edit", {"selector": {"service": "desk"}})

    def _score_production(self, path, rubric, revision):
        place, at = {"environment": "production"}, datetime.now(UTC) - timedelta(hours=2)
        release = {"release": "2", "revision": revision, "deployed_at": at.isoformat()}
        self.install.post(f"{path}/deployments", place | release)
        scoring = {"scoring_usd": 1, "scoring_traces": 8, "brain": self.model.as_brain}
        by_hand = {"diagnose": False, "enabled": False}
        added = self.install.post(f"{path}/monitors", place | scoring | by_hand)
        monitor = f"/api/monitors/{added['id']}"
        quality = {"metric": "quality", "rubric_id": rubric["id"], "accepted": True}
        self.install.post(f"{monitor}/measurements", quality)
        self._finish(f"{monitor}/analyze")
        (started,) = self.install.items("/api/tasks", kind="score_production")
        assert self.install.finish(started)["state"] == "succeeded"

    def _tune(self, path, rubric):
        graded = self.install.items(f"/api/rubrics/{rubric['id']}/runs")[0]
        opinion = {"is_good": False, "note": "It is too long."}
        self.install.post(f"/api/rollouts/{graded['id']}/review", opinion)
        self.install.post(f"{path}/rubrics", {"criteria": [*_CRITERIA, "Is it brief?"]})

    def _converse(self):
        cases = (
            {
                "turns": [f"Hello, I am customer {n}", f"Where is order {order}"],
                "expected_tools": [{"name": "track", "arguments": {"order": order}}],
                "tool_results": {"track": "It is in the depot."},
                "tags": ["tracking"],
            }
            for n, order in enumerate(map(str, range(2000, 2200, 5)))
        )
        agent = self._agent("conversations", cases)
        at_head = {"revision": "HEAD", "freeze_from": "HEAD"}
        self._finish(f"/api/agents/{agent['id']}/evaluate", at_head)

    def _agent(self, name, cases):
        files = {"agent.py": _AGENT, "prompt.txt": _PROMPT, "ratchet.toml": _CONFIG}
        folder = write_files(self.projects / name, files | {"cases.jsonl": as_lines(cases)})
        commit_all(folder)
        return self.install.agent(folder)

    def _finish(self, path, body=None):
        task = self.install.finish(self.install.post(path, body), 300)
        assert task["state"] == "succeeded", task
        return task


def _judge_or_propose(messages):
    if messages[0]["content"].startswith("You are a judge"):
        if "required_by" in messages[0]["content"]:
            return json.dumps({"required_by": "look up the order"})
        return judge_reply(_score, messages)
    if "Write a rubric" in messages[-1]["content"]:
        return json.dumps({"has_one_right_answer": False, "criteria": _CRITERIA})
    return f"```\n{_PROMPT} Look it up first.\n```"


def _score(shown):
    if f"Order {str(shown['input']).split()[-1]} " not in shown["output"]:
        return 0
    return 1 if "Monday" in shown["output"] else 0.25
