"""The demo's second half: select, deploy, send traffic, and show the verdict and the lesson."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

from app.core.errors import RatchetError, Unavailable
from app.core.model_names import ModelName
from app.core.processes import Processes
from app.core.settings import settings
from app.integrations.brains import HostedAccess
from app.integrations.models import Models
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.demo.narration import heading, say, show_lesson, show_verdict
from app.interfaces.cli.demo.traffic import SERVICE, Cohort, DemoTraffic, unseen_halves
from app.interfaces.cli.following import follow
from app.interfaces.cli.reports import report_task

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


class DemoProduction:
    """One run's deployments and monitor, in an environment that no earlier run used."""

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
        """Yield a key for the router's traces, and revoke it afterwards."""
        wanted = {"name": "ratchet demo", "scope": "agent", "project_id": self._project_id}
        key = self._client.post("/api/keys", wanted)
        try:
            yield key["key"]
        finally:
            # A service that has gone must not hide why the traffic stopped.
            with suppress(Unavailable):
                self._client.post(f"/api/keys/{key['id']}/revoke")

    def deploy(self, release: str, revision: str, improvement_id: str | None = None) -> Json:
        """Record a deployment."""
        declared = {"release": release, "environment": self.environment, "revision": revision}
        return self._client.post(
            f"{self._agent}/deployments", declared | {"improvement_id": improvement_id}
        )

    def score(self, deployment: Json, by_ticket: dict[str, int]) -> list[int]:
        """Give each trace the score of its ticket, and return those scores."""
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
        """Run a check, and return its observation."""
        # A check leaves out the newest traces, for as long as a slow run takes.
        seconds = max(trace["latency_ms"] or 0 for trace in self._traces()) / 1000
        if seconds >= 1:
            say(f"  Waiting {seconds:.0f} s, so that the monitor counts the newest traces", "dim")
        time.sleep(seconds)
        task = follow(self._client, self._client.post(f"{self._monitor}/analyze"))
        report_task(self._client, task, as_json=False)
        return self._client.get(f"/api/observations/{task['result']['observation_id']}")

    def lessons_of(self, improvement_id: str) -> list[Json]:
        """Return the lessons about an improvement."""
        return self._client.all(f"{self._project}/lessons", improvement_id=improvement_id)

    def _traces(self, **query: str) -> list[Json]:
        return self._client.all(f"{self._project}/traces", environment=self.environment, **query)


def deploy_and_observe(
    client: Client, improvement_id: str, repository: Path, model: ModelName
) -> None:
    """Deploy an improvement beside its baseline, and show the verdict on their traffic."""
    heading(2, "Deploy it, and send traffic")
    before, after = unseen_halves()
    with closing(Processes()) as processes:
        # First, so that a model that cannot be had leaves no record.
        hosted = HostedAccess(settings().model_url, settings().model_key)
        endpoint = Models(processes, hosted, repository).endpoint(model)
        improvement = _select(client, improvement_id)
        production = DemoProduction(
            client, improvement["agent_id"], (improvement["base_revision"], improvement["revision"])
        )
        _introduce(production, len(before))
        with production.agent_key() as key:
            traffic = DemoTraffic(repository, processes, endpoint, client.url, key)
            old = production.deploy("demo-old", improvement["base_revision"])
            new = production.deploy("demo-new", improvement["revision"], improvement_id)
            _serve(production, traffic, [Cohort(old, before), Cohort(new, after)])
    heading(3, "Did it help in production?")
    (comparison,) = production.observe()["comparisons"]
    show_verdict(comparison)
    for lesson in production.lessons_of(improvement_id):
        show_lesson(lesson, comparison["material_change"])


def _select(client: Client, improvement_id: str) -> Json:
    path = f"/api/improvements/{improvement_id}"
    client.post(f"{path}/select")
    improvement = client.post(f"{path}/branch", {"name": None})
    say(f"Selected: {improvement['summary']}, on the example's branch {improvement['branch']}.")
    return improvement


def _introduce(production: DemoProduction, tickets_a_side: int) -> None:
    say(
        f"This traffic is the demo's own, in the environment `{production.environment}`: no user "
        "is behind it. Both revisions are served at once, as in a canary release. Each runs from a "
        f"git checkout, routes {tickets_a_side} different tickets that the search never saw, and "
        "exports its traces by OpenTelemetry. These tickets are model-written and model-labelled "
        "too."
    )
    if production.is_repeat:
        say("Every run sends the same tickets, so a repeat adds no evidence.")


def _serve(production: DemoProduction, traffic: DemoTraffic, cohorts: list[Cohort]) -> None:
    names = [f"{it.deployment['release']} ({it.deployment['revision'][:8]})" for it in cohorts]
    say(f"\nRecorded the deployments of {' and '.join(names)}.")
    for cohort, by_ticket in zip(cohorts, traffic.run(cohorts), strict=True):
        release, scores = (
            cohort.deployment["release"],
            production.score(cohort.deployment, by_ticket),
        )
        missing = len(cohort.tickets) - len(scores)
        unknown = f" Another {missing} got no score." if missing else ""
        say(
            f"  {release}: {sum(scores)} of {len(scores)} tickets went to the right queue.{unknown}"
        )
