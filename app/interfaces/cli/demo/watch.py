"""What the demo tells Ratchet about its production, and asks of it, through the public API."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from app.core.errors import RatchetError, Unavailable
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.demo.narration import say
from app.interfaces.cli.demo.traffic import SERVICE
from app.interfaces.cli.following import follow
from app.interfaces.cli.report import conclude

_SCORE = "right_queue"
# Accepted before there is any traffic, so it cannot be fitted to the result. Minutes of traffic
# show no rhythm, so the two revisions are served at once and compared as cohorts.
_MEASUREMENT = {
    "metric": "quality",
    "score_key": _SCORE,
    "aggregation": "mean",
    "direction": "higher",
    "threshold": 0.05,
    "current_hours": 24,
    "reference_hours": 24,
    "min_samples": 30,
    "min_coverage": 0.9,
    "accepted": True,
}


class Watch:
    """Each has an environment of its own, so that no earlier run's traffic is on either side."""

    def __init__(self, client: Client, agent_id: str, cohorts: tuple[str, str]) -> None:
        self._client, self._agent = client, f"/api/agents/{agent_id}"
        agent = client.post(f"{self._agent}/edit", {"selector": {"service": SERVICE}})
        self._project_id = agent["project_id"]
        self._project = f"/api/projects/{self._project_id}"
        taken = {each["environment"] for each in client.all(f"{self._agent}/monitors")}
        names = ("demo" if number == 1 else f"demo-{number}" for number in count(1))
        self.environment = next(name for name in names if name not in taken)
        self.is_repeat = "demo" in taken
        # The traffic ends with the demo, so scheduled checks would have nothing to read.
        monitor = {"environment": self.environment, "enabled": False, "diagnose": False}
        self._monitor = f"/api/monitors/{client.post(f'{self._agent}/monitors', monitor)['id']}"
        client.post(f"{self._monitor}/measurements", _MEASUREMENT | {"cohorts": cohorts})

    @contextmanager
    def agent_key(self) -> Iterator[str]:
        wanted = {"name": "ratchet demo", "scope": "agent", "project_id": self._project_id}
        key = self._client.post("/api/keys", wanted)
        try:
            yield key["key"]
        finally:
            # A service that has gone must not hide why the traffic stopped.
            with suppress(Unavailable):
                self._client.post(f"/api/keys/{key['id']}/revoke")

    def deploy(self, release: str, revision: str, improvement_id: str | None = None) -> Json:
        declared = {"release": release, "environment": self.environment, "revision": revision}
        return self._client.post(
            f"{self._agent}/deployments", declared | {"improvement_id": improvement_id}
        )

    def score(self, deployment: Json, by_ticket: dict[str, int]) -> list[int]:
        """Gives each trace the score of its ticket, and returns those scores."""
        traces = self._traces(release=deployment["release"])
        if not traces:
            raise RatchetError(f"None of the router's traces reached {self._client.url}.")
        scores = [
            {"trace_id": trace["trace_id"], "key": _SCORE, "value": by_ticket[trace["session_id"]]}
            for trace in traces
            if trace["session_id"] in by_ticket
        ]
        self._client.post(f"{self._project}/scores", {"scores": scores})
        return [score["value"] for score in scores]

    def observe(self) -> Json:
        # A check leaves out the newest traces, for as long as a slow run takes.
        seconds = max(trace["latency_ms"] or 0 for trace in self._traces()) / 1000
        if seconds >= 1:
            say(f"  Waiting {seconds:.0f} s, so that the monitor counts the newest traces", "dim")
        time.sleep(seconds)
        task = follow(self._client, self._client.post(f"{self._monitor}/analyze"))
        conclude(self._client, task, as_json=False)
        return self._client.get(f"/api/observations/{task['result']['observation_id']}")

    def lessons_of(self, improvement_id: str) -> list[Json]:
        return self._client.all(f"{self._project}/lessons", improvement_id=improvement_id)

    def _traces(self, **query: str) -> list[Json]:
        return self._client.all(f"{self._project}/traces", environment=self.environment, **query)
