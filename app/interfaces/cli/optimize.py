"""ratchet optimize: adds the project, detects its agents, runs Go and reports."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from app.core.errors import InvalidInput
from app.core.folders import existing_folder
from app.core.settings import settings
from app.interfaces.cli.brain import shell_brain
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from app.interfaces.cli.report import conclude
from app.interfaces.cli.terminal import json_option
from app.scanner.config import CONFIG_FILE, EXAMPLE
from schemas.agents import DEFAULT_MAX_CALLS, GOALS


@dataclass(frozen=True)
class Job:
    folder: Path
    shell_path: str | None
    agent: str | None = None
    cases: Path | None = None
    goal: str = GOALS[0]
    max_calls: int = DEFAULT_MAX_CALLS
    auto_resume: bool = False


@click.command()
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--agent", metavar="NAME", help="Which agent, where the project has several.")
@click.option(
    "--cases",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help=f"A CSV or JSONL file of cases, in place of the one in {CONFIG_FILE}.",
)
@click.option("--goal", type=click.Choice(GOALS), default=GOALS[0], show_default=True)
@click.option(
    "--max-calls",
    type=click.IntRange(min=1),
    metavar="N",
    default=DEFAULT_MAX_CALLS,
    show_default=True,
    help="The most calls to the agent, verification included.",
)
@click.option("--auto-resume", is_flag=True, help="Go on by itself if its worker dies.")
@json_option
def optimize(path: Path, as_json: bool, **options: Any) -> None:
    """Search for a better version of the agent in PATH, and verify it."""
    run_job(Job(existing_folder(path), os.environ.get("PATH"), **options), as_json)


def run_job(job: Job, as_json: bool) -> None:
    upload = job.cases and {"file": (_upload_name(job.cases, job.folder), _read(job.cases))}
    brain = shell_brain()
    client = Client.connect()
    project = f"/api/projects/{client.post('/api/projects', {'path': str(job.folder)})['id']}"
    detection = follow(client, client.post(f"{project}/detect"))
    if detection["state"] != "succeeded":
        conclude(client, detection, as_json)
    agent = _choose(client.all(f"{project}/agents"), job, detection["result"]["notes"])
    # The detached service does not see this shell.
    granted = {
        name: os.environ[name]
        for name in (agent["config"] or {}).get("env", [])
        if name in os.environ
    }
    client.post(f"{project}/secrets", {"values": granted})
    go = {
        "goal": job.goal,
        "limits": {"max_calls": job.max_calls},
        "dataset_id": upload and client.post(f"{project}/datasets", files=upload)["id"],
        "brain": brain,
        # A PATH means nothing on another machine.
        "shell_path": None if settings().url else job.shell_path,
        "auto_resume": job.auto_resume,
    }
    conclude(client, follow(client, client.post(f"/api/agents/{agent['id']}/go", go)), as_json)


def _upload_name(cases: Path, folder: Path) -> str:
    """By its path in the project, the file can be hidden from the agent."""
    file = cases.resolve()
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name


def _read(cases: Path) -> bytes:
    try:
        return cases.read_bytes()
    except OSError as error:
        raise InvalidInput(
            f"Cannot read {cases}: {error.strerror}. Give --cases a CSV or JSONL file."
        ) from None


def _choose(agents: list[Json], job: Job, notes: list[str]) -> Json:
    if not agents:
        advice = f"No agent was found in {job.folder}. Describe yours in a {CONFIG_FILE} there:\n"
        raise InvalidInput("\n".join([advice, EXAMPLE, *notes]))
    if job.agent:
        fitting = [agent for agent in agents if agent["name"] == job.agent]
    else:
        fitting = [agent for agent in agents if agent["config"]] or agents
    if len(fitting) != 1:
        problem = (
            f"There is no agent named {job.agent}"
            if job.agent
            else "The project has several agents"
        )
        names = ", ".join(agent["name"] for agent in fitting or agents)
        raise InvalidInput("\n".join([f"{problem}. Choose one with --agent: {names}.", *notes]))
    return fitting[0]
