"""The demo's second half: select, deploy, send traffic, and show the verdict and the lesson."""

from contextlib import closing
from pathlib import Path

from app.core.model_names import ModelName
from app.core.processes import Processes
from app.core.settings import settings
from app.integrations.brains import HostedAccess
from app.integrations.models import Models
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.demo.narration import heading, say, show_lesson, show_verdict
from app.interfaces.cli.demo.tickets import unseen_halves
from app.interfaces.cli.demo.traffic import Cohort, DemoTraffic
from app.interfaces.cli.demo.watch import Watch


def deploy_and_observe(
    client: Client, improvement_id: str, repository: Path, model: ModelName
) -> None:
    heading(2, "Deploy it, and send traffic")
    before, after = unseen_halves()
    with closing(Processes()) as processes:
        # First, so that a model that cannot be had leaves no record.
        hosted = HostedAccess(settings().model_url, settings().model_key)
        endpoint = Models(processes, hosted, repository).endpoint(model)
        improvement = _select(client, improvement_id)
        watch = Watch(
            client, improvement["agent_id"], (improvement["base_revision"], improvement["revision"])
        )
        _introduce(watch, len(before))
        with watch.agent_key() as key:
            traffic = DemoTraffic(repository, processes, endpoint, client.url, key)
            old = watch.deploy("demo-old", improvement["base_revision"])
            new = watch.deploy("demo-new", improvement["revision"], improvement_id)
            _serve(watch, traffic, [Cohort(old, before), Cohort(new, after)])
    heading(3, "Did it help in production?")
    (comparison,) = watch.observe()["comparisons"]
    show_verdict(comparison)
    for lesson in watch.lessons_of(improvement_id):
        show_lesson(lesson, comparison["material_change"])


def _select(client: Client, improvement_id: str) -> Json:
    path = f"/api/improvements/{improvement_id}"
    client.post(f"{path}/select")
    improvement = client.post(f"{path}/branch", {"name": None})
    say(f"Selected: {improvement['summary']}, on the example's branch {improvement['branch']}.")
    return improvement


def _introduce(watch: Watch, tickets_a_side: int) -> None:
    say(
        f"This traffic is the demo's own, in the environment `{watch.environment}`: no user is "
        "behind it. Both revisions are served at once, as in a canary release. Each runs "
        f"from a git checkout, routes {tickets_a_side} different "
        "tickets that the search never saw, and exports its traces by OpenTelemetry. These tickets "
        "are model-written and model-labelled too."
    )
    if watch.is_repeat:
        say("Every run sends the same tickets, so a repeat adds no evidence.")


def _serve(watch: Watch, traffic: DemoTraffic, cohorts: list[Cohort]) -> None:
    names = [f"{it.deployment['release']} ({it.deployment['revision'][:8]})" for it in cohorts]
    say(f"\nRecorded the deployments of {' and '.join(names)}.")
    for cohort, by_ticket in zip(cohorts, traffic.run(cohorts), strict=True):
        release, scores = cohort.deployment["release"], watch.score(cohort.deployment, by_ticket)
        missing = len(cohort.tickets) - len(scores)
        unknown = f" Another {missing} got no score." if missing else ""
        say(
            f"  {release}: {sum(scores)} of {len(scores)} tickets went to the right queue.{unknown}"
        )
