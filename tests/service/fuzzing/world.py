"""A Ratchet with a record of every kind, in which generated requests can reach nothing else."""

import socket
from datetime import timedelta
from importlib import import_module
from uuid import UUID

from sqlalchemy import text

from app.core import clock
from app.core.database import transaction
from app.domain.notifications.outbox import route_new_alerts
from app.domain.regressions.models import RegressionCheck
from app.domain.tasks.execution import execute
from app.domain.tasks.workflows import WORKFLOWS
from tests.support.assessing import run, trace_id
from tests.support.in_process import stored
from tests.support.loops import PROMPT
from tests.support.production import LATENCY, Live
from tests.support.projects import fruit_project
from tests.support.traces import push

_RUBRIC = {"criteria": ["Is it right?"]}
_SECRET = {"values": {"TOKEN": "a-made-up-token"}}
# By operation: undoes what its last request did, which would end each further one at 409.
_RENEWALS = {
    "add_agent": "UPDATE agents SET name = id::text WHERE name = 'new'",
    "add_connection": "UPDATE connections SET name = id::text",
    "add_monitor": "UPDATE monitors SET environment = id::text WHERE environment = 'staging'",
    "add_channel": "DELETE FROM notification_channels WHERE id <> :channel_id",
    "enter_deployment_time": "UPDATE deployments SET deployed_at = NULL WHERE id = :deployment_id",
    "reject_proposal": "UPDATE proposals SET state = 'pending'",
    "pause_task": "UPDATE tasks SET state = 'queued' WHERE id = :task_id",
    "discard_task": "UPDATE tasks SET state = 'interrupted' WHERE id = :task_id",
    "answer_task": """UPDATE tasks SET state = 'needs_input', question = json_build_object(
        'key', gen_random_uuid(), 'text', 'Which?') WHERE id = :task_id""",
}


class World:
    """`ids` names a record for each parameter of a path. No task runs once it is built."""

    def __init__(self, loop, folder, provider, receivers):
        self.loop, self.folder, self.provider, self.receivers = loop, folder, provider, receivers
        self.ids = {"agent": "fruit", "version": 2, "name": "TOKEN", "trace_id": trace_id(1)}
        self._improve()
        self._assess()
        self._monitor()
        self._propose()

    def renew(self, operation):
        if statement := _RENEWALS.get(operation):
            with transaction() as session:
                session.execute(text(statement), self.ids)

    def pins(self, operation):
        """Values for the fields that name a host, a file, a program or a model."""
        model = self.loop.model
        always = {
            "add_connection": {"url": self.provider.url},
            "add_channel": {"url": f"{self.receivers.url}/hook"},
            "set_model": {"url": model.url, "name": "scripted"},
        }
        if_given = {
            "url": self.provider.url,
            "api_url": self.receivers.url,
            "path": str(self.folder),
            "git_url": self.folder.as_uri(),
            "shell_path": str(self.folder),
            "prompts": ["prompt.txt"],
            "owned_paths": ["prompt.txt"],
            "model": "openai:scripted",
            "agent_model": "openai:scripted",
            "editor": "chat",
            "scorer": "exact",
        }
        return always.get(operation, {}), if_given

    def pinned(self, operation, body):
        """A field that is left out would get a provider's public address, so some are added."""
        if not isinstance(body, dict):
            return body
        always, if_given = self.pins(operation)
        body = {name: if_given.get(name, value) for name, value in body.items()} | always
        if isinstance(body.get("brain"), dict):
            body["brain"] = body["brain"] | {"model": "openai:scripted", "url": self.loop.model.url}
            body["brain"].pop("providers", None)
        return body

    def _add(self, name, path, body=None):
        self.ids[name] = self.loop.post(path.format(**self.ids), body)["id"]

    def _first(self, name, path):
        self.ids[name] = self.loop.items(path.format(**self.ids))[0]["id"]

    def _work(self, path, body=None):
        task = self.loop.post(path.format(**self.ids), body)
        workflow = import_module(f"workers.workflows.{task['kind']}")
        execute(UUID(task["id"]), WORKFLOWS[task["kind"]], workflow.run)
        task = self.loop.get(f"/api/tasks/{task['id']}")
        assert task["state"] == "succeeded", task["error"]
        return task

    def _improve(self):
        self.loop.set(RATCHET_MODEL="", RATCHET_SANDBOX="off")
        self._add("project_id", "/api/projects", {"path": str(fruit_project(self.folder))})
        self._work("/api/projects/{project_id}/detect")
        self._first("agent_id", "/api/projects/{project_id}/agents")
        task = self._work("/api/agents/{agent_id}/go", {"goal": "quality"})
        self.ids |= {name: task["result"][name] for name in ("improvement_id", "dataset_id")}
        self.ids["task_id"] = task["id"]
        self._first("case_id", "/api/datasets/{dataset_id}/cases")
        self._first("attempt_id", "/api/tasks/{task_id}/attempts")
        self._first("rollout_id", "/api/tasks/{task_id}/rollouts")
        self._add("rubric_id", "/api/agents/{agent_id}/rubrics", _RUBRIC)
        self._first("lesson_id", "/api/projects/{project_id}/lessons")
        self._add("key_id", "/api/keys", {"name": "spare", "scope": "read"})
        self._add("improvement_id", "/api/improvements/{improvement_id}/select")
        self.loop.post("/api/projects/{project_id}/secrets".format(**self.ids), _SECRET)
        check = RegressionCheck(
            **{name: UUID(self.ids[name]) for name in ("agent_id", "task_id")},
            **dict.fromkeys(("title", "command", "base_revision", "failure"), "true"),
            trace_ids=[],
            files={},
            runs=1,
        )
        self.ids["check_id"] = str(stored(check).id)

    def _assess(self):
        self._add("agent_id", "/api/agents/{agent_id}/edit", {"selector": {"service": "shop"}})
        assert push(self.loop.api, self.ids["project_id"], *run(1, error="boom")).is_success
        self._work("/api/projects/{project_id}/assess")
        self._first("issue_id", "/api/projects/{project_id}/issues")
        connection = self.provider.as_connection
        self._add("connection_id", "/api/projects/{project_id}/connections", connection)
        self._work("/api/connections/{connection_id}/pull")
        self._first("acquisition_id", "/api/connections/{connection_id}/acquisitions")

    def _monitor(self):
        live = Live(self.loop.clock, UUID(self.ids["project_id"]))
        live.released()
        self.ids["deployment_id"] = live.deploy(None, environment="test")["id"]
        self.ids["monitor_id"] = live.monitor_id
        observation = live.check()
        self.ids["observation_id"] = observation["id"]
        self.ids["comparison_id"] = observation["comparisons"][0]["id"]
        self._first("measurement_id", "/api/monitors/{monitor_id}/measurements")
        self._first("series_id", "/api/monitors/{monitor_id}/series")
        self._first("alert_id", "/api/alerts")
        self._add("channel_id", "/api/notification-channels", self.receivers.channel("webhook"))
        with transaction() as session:
            route_new_alerts(session)

    def _propose(self):
        self.loop.set(RATCHET_MODEL="openai:scripted")
        self.loop.struggling("bot")
        self.ids["proposal_id"] = self.loop.proposal()["id"]
        self._first("cycle_id", "/api/cycles")
        for prompt in (PROMPT, "Name the colour."):
            self.loop.post("/api/prompts/fruit", {"text": prompt})

    def sound_requests(self):
        """By operation, the least that it takes. The others need nothing."""
        ids, yesterday = self.ids, (clock.now() - timedelta(days=1)).isoformat()
        score = {"trace_id": ids["trace_id"], "key": "quality", "value": 1}
        return {
            "create_key": {"name": "key", "scope": "agent", "project_id": ids["project_id"]},
            "record_memory": {"key": "ada", "text": "Prefers refunds"},
            "forget_memory": {"key": "ada"},
            "edit_rubric": _RUBRIC,
            "review_rollout": {"is_good": True},
            "review_pair": {"number": 1, "better": "tie"},
            "undo_pair_review": {"number": 1},
            "add_agent": {"name": "new"},
            "add_connection": self.provider.as_connection,
            "accept_answers": {"labels": [{"case_id": ids["case_id"], "expected": "red"}]},
            "add_case": {"input": "a new crate", "expected": "red"},
            "rename_dataset": {"name": "Fruit"},
            "edit_case": {"tags": ["checked"]},
            "review_answers": {"answers": {ids["case_id"]: "red"}},
            "record_deployment": {"release": "1", "environment": "test", "revision": "a" * 40},
            "enter_deployment_time": {"deployed_at": yesterday},
            "add_events": {"agent": "bot", "reward": 1},
            "set_evidence_budget": {"budget_bytes": 2**30},
            "delete_evidence": {"before": yesterday},
            "go": {"goal": "quality"},
            "review_trace": {"trace_id": ids["trace_id"], "recurs": True},
            "retire_lesson": {"reason": "It is outdated."},
            "define_measurement": LATENCY,
            "set_model": {"provider": "openai", "input_price": 1, "output_price": 1},
            "add_monitor": {"environment": "staging"},
            "add_channel": {"kind": "webhook"},
            "list_compared_traces": {"side": "current"},
            "add_project": {"name": "new"},
            "set_secrets": _SECRET,
            "grant_secret": {"name": "TOKEN"},
            "revoke_secret": {"name": "TOKEN"},
            "join_agent": {"into": ids["agent_id"]},
            "add_prompt": {"text": "Answer."},
            "fix": {"description": "It crashes."},
            "add_scores": {"scores": [score]},
            "score_trace": score,
            "answer_task": {"answer": "yes"},
            "preview_selector": {"service": "shop"},
        }


def confine(monkeypatch, *urls):
    """Should a pin be missing, refuses every other address. Returns those that were asked for."""
    allowed = {("127.0.0.1", int(url.split(":")[2].partition("/")[0])) for url in urls}
    strays, look_up, connect = [], socket.getaddrinfo, socket.socket.connect

    def require_allowed(host, port):
        if (host.decode() if isinstance(host, bytes) else host, port) not in allowed:
            strays.append((host, port))
            raise OSError("This test contacts its own fakes only.")

    def guarded_look_up(host, port, *more, **options):
        require_allowed(host, port)
        return look_up(host, port, *more, **options)

    def guarded_connect(self, address):
        if self.family != socket.AF_UNIX:
            require_allowed(*address[:2])
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    return strays
