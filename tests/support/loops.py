"""An empty Ratchet in this process: real routes and Postgres, with the test as the worker."""

from uuid import UUID

import httpx
import pytest
from sqlalchemy import text

from app.core.database import engine, transaction
from app.core.settings import settings
from app.domain.access.keys import key_digest
from app.domain.access.models import Key, Scope
from app.domain.tasks.execution import execute
from app.domain.tasks.workflows import CYCLE
from app.interfaces.rest.application import create_app
from app.interfaces.web.application import add_web_admin
from app.migrations.tables import metadata
from app.migrations.upgrade import upgrade
from tests.support.clocks import MovedClock
from tests.support.rest import RestCalls
from workers.workflows import cycle

KEY = "the-admin-key-of-this-test"
PROMPT = "Answer {question}."
BETTER = "Answer {question} in one word."


class Loop(RestCalls):
    def __init__(self, app, monkeypatch, clock, model):
        self._app, self._monkeypatch, self.clock, self.model = app, monkeypatch, clock, model
        self.api = self.client(KEY)
        # No other worker would ever do what a cycle waits for.
        for wait in ("TRIAL_SECONDS", "DELIVERY_SECONDS"):
            monkeypatch.setattr(cycle, wait, 0)
        model.replies(f"<prompt>{BETTER}</prompt>")
        self.set(RATCHET_MODEL="openai:scripted", RATCHET_MODEL_URL=model.url, **clock.variables)

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, value)
        settings.cache_clear()

    def client(self, key):
        transport, headers = httpx.WSGITransport(self._app), {"X-Loop-Key": key}
        return httpx.Client(transport=transport, base_url="http://localhost", headers=headers)

    def agent_key(self, project_id):
        body = {"name": "An agent", "scope": "agent", "project_id": project_id}
        return self.client(self.post("/api/keys", body)["key"])

    def report(self, rewards, agent="bot", **fields):
        self.post("/api/events", [{"agent": agent, "reward": it, **fields} for it in rewards])

    def struggling(self, agent="bot", prompt=PROMPT, count=5):
        """An agent with a prompt and low rewards. Returns that prompt."""
        active = self.post(f"/api/prompts/{agent}", {"text": prompt})
        run = {"input": f"a question for {agent}", "output": "no idea"}
        self.report([0] * count, agent, prompt_revision=active["revision"], **run)
        return active

    def health(self, agent="bot"):
        return self.items("/api/health/agents", agent=agent)[0]

    def work_on(self, task):
        execute(UUID(task["id"]), CYCLE, cycle.run)
        return self.get(f"/api/tasks/{task['id']}")

    def cycle(self):
        task = self.work_on(self.post("/api/cycle"))
        assert task["state"] == "succeeded", task["error"]
        return task["result"]

    def proposal(self):
        """Runs a cycle, which must make exactly one."""
        result = self.cycle()
        assert len(result["proposals"]) == 1, result
        return self.get(f"/api/proposals/{result['proposals'][0]}")

    def decide(self, proposal, decision, **body):
        return self.api.post(f"/api/proposals/{proposal['id']}/{decision}", json=body)

    def again(self, proposal):
        return self.get(f"/api/proposals/{proposal['id']}")

    def alerts(self, kind):
        return self.items("/api/alerts", kind=kind)

    def lessons(self):
        return self.items(f"/api/projects/{self.items('/api/projects')[0]['id']}/lessons")

    def asked(self):
        """The text of each request to the brain."""
        requests = self.model.requests
        return ["\n".join(message["content"] for message in it["messages"]) for it in requests]


_made_once = {}


@pytest.fixture
def loop(database, new_database, model, tmp_path):
    """A cycle reads every agent, so these tests have a database that is emptied for each."""
    if not _made_once:
        upgrade(url := new_database())
        _made_once.update(url=url, app=create_app())
        add_web_admin(_made_once["app"])
    engine().dispose()
    with pytest.MonkeyPatch.context() as patch:
        made = Loop(_made_once["app"], patch, MovedClock(tmp_path), model)
        made.set(RATCHET_DATABASE_URL=_made_once["url"])
        engine.cache_clear()
        with transaction() as session:
            # Without foreign keys, the order does not matter.
            session.execute(text("SET LOCAL session_replication_role = replica"))
            session.execute(text(";".join(f'DELETE FROM "{name}"' for name in metadata().tables)))
            session.add(Key(name="Dana", digest=key_digest(KEY), scope=Scope.ADMIN))
        yield made
        engine().dispose()
    settings.cache_clear()
    engine.cache_clear()
