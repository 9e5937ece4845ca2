"""ratchet demo: its options, its question, and the order of its steps."""

import os
import sys
import sysconfig
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path

import click

from app.core.errors import InvalidInput, RatchetError
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName
from app.core.settings import settings
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.demo import narration
from app.interfaces.cli.demo.outer_loop import deploy_and_observe
from app.interfaces.cli.demo.repository import example_repository
from app.interfaces.cli.following import is_attended
from app.interfaces.cli.optimize import GoRequest, run_go
from app.interfaces.cli.options import json_option
from app.interfaces.cli.terminal import print_json
from app.stack import running_stack

_MAX_CALLS = 350


@click.command()
@click.option("--yes", "-y", is_flag=True, help="Select and deploy the change without asking.")
@click.option(
    "--continue", "goes_on", is_flag=True, help="Skip the search: take the last verified one."
)
@click.option(
    "--max-calls",
    type=click.IntRange(min=1),
    default=_MAX_CALLS,
    show_default=True,
    metavar="N",
    help="The most calls to the agent in the search, verification included.",
)
@json_option
def demo(yes: bool, goes_on: bool, max_calls: int, as_json: bool) -> None:
    """Improve the bundled ticket router, deploy it, and judge it on the demo's own traffic.

    It runs on a local model unless RATCHET_MODEL names another. Without a terminal, or with --json,
    it stops after verification unless --yes is given.
    """
    model = ModelName.parse(settings().model or DEFAULT_LOCAL_MODEL)
    folder = example_repository(model)
    try:
        if goes_on:
            task = _last_verified(folder, model, as_json)
        else:
            task = _search(folder, model, max_calls, as_json)
        with _beside_json(as_json):
            client = Client.connect()
            page = _after_search(client, task, folder, model, yes, is_attended() and not as_json)
            narration.show_ending(client.url.rstrip("/") + page)
    except (KeyboardInterrupt, click.Abort):
        if running_stack():
            with _beside_json(as_json):
                narration.show_how_to_stop()
        raise


def _beside_json(as_json: bool) -> AbstractContextManager[object]:
    return redirect_stdout(sys.stderr) if as_json else nullcontext()


def _search(folder: Path, model: ModelName, max_calls: int, as_json: bool) -> Json:
    with _beside_json(as_json):
        narration.heading(1, "Search for a better router, and verify it")
        narration.say(
            f"The example routes support tickets to six queues, on {model}. Its 240 tickets are "
            "model-written and model-labelled."
        )
        narration.say(f"Its repository: {folder}", "dim")
    # The example needs the SDKs that Ratchet has, and not whichever the shell may have.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    return run_go(GoRequest(folder, path, body={"limits": {"max_calls": max_calls}}), as_json)


def _last_verified(folder: Path, model: ModelName, as_json: bool) -> Json:
    client = Client.connect()
    verified = (
        improvement
        for project in client.all("/api/projects")
        if project["path"] == str(folder)
        for agent in client.all(f"/api/projects/{project['id']}/agents")
        for improvement in client.all(f"/api/agents/{agent['id']}/improvements")
        if improvement["verified"] and improvement["holdout"]
    )
    if not (latest := next(verified, None)):
        raise InvalidInput(
            f"The demo has verified no change on {model} yet. Run it without --continue, or with "
            "the RATCHET_MODEL that it had."
        )
    task = client.get(f"/api/tasks/{latest['task_id']}")
    if as_json:
        print_json(task)
    else:
        narration.say(f"The last search is verified. {task['result']['reason']}")
    return task


def _after_search(
    client: Client, task: Json, folder: Path, model: ModelName, yes: bool, may_ask: bool
) -> str:
    """Select and deploy if the person agrees, and return the page that shows the result."""
    if task["result"]["outcome"] != "verified":
        narration.say("\nOnly a verified change can be selected, so the demo ends here.")
        return f"/tasks/{task['id']}"
    improvement_id = task["result"]["improvement_id"]
    way_on = "--continue --yes" if yes or not may_ask else "--continue"
    try:
        if yes or (may_ask and _is_agreed()):
            deploy_and_observe(client, improvement_id, folder, model)
        else:
            narration.show_way_on("The demo stops before it selects and deploys. To go on:", way_on)
    except (KeyboardInterrupt, click.Abort, RatchetError):
        narration.show_way_on("The verified change is kept. To go on from it:", way_on)
        raise
    return f"/improvements/{improvement_id}"


def _is_agreed() -> bool:
    narration.say(
        "\nRatchet deploys nothing by itself. If you agree, the demo acts for you: it runs the old "
        "and the new router on this machine, and a monitor compares their traces."
    )
    return click.confirm("Select this change, and record its deployment?", default=True, err=True)
