"""ratchet rubric: what an agent's judge grades by."""

import click

from app.core.text import as_text, shorten
from app.interfaces.cli.builder import ListingGroup, action_command, list_command
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.lookups import choose_agent
from app.interfaces.cli.options import agent_option, json_option, project_option
from app.interfaces.cli.terminal import print_list, print_out, print_reply

_RUNS_SHOWN = 10


@click.group(cls=ListingGroup)
def rubric() -> None:
    """Read, edit and tune the rubric by which an agent's judge grades."""


@rubric.command()
@click.argument("criteria", nargs=-1)
@project_option
@agent_option
@json_option
def edit(criteria: tuple[str, ...], project: str | None, agent: str | None, as_json: bool) -> None:
    """Store a new version, which Go then uses. Without CRITERIA it opens your editor.

    Each criterion is a question that a good run answers with yes.
    """
    client = Client.connect()
    path = _versions_path(client, project, agent)
    if not criteria:
        newest = client.get(path, limit=1)["items"]
        edited = click.edit("".join(f"{it}\n" for each in newest for it in each["criteria"]))
        if edited is None:
            raise click.ClickException("The file was not saved, so the rubric stays as it is.")
        criteria = tuple(line for line in edited.splitlines() if line.strip())
    print_reply(client.post(path, {"criteria": list(criteria)}), _show_rubric, as_json)


@rubric.command()
@project_option
@agent_option
@json_option
def runs(project: str | None, agent: str | None, as_json: bool) -> None:
    """Show how the judge scored some runs of training cases."""
    client = Client.connect()
    used = [each for each in client.all(_versions_path(client, project, agent)) if each["judge"]]
    found = used and client.get(f"/api/rubrics/{used[0]['id']}/runs", limit=_RUNS_SHOWN)["items"]
    print_list(found, _show_run, "No training case has been scored by a rubric.", as_json)


def _versions_path(client: Client, project: str | None, agent: str | None) -> str:
    return f"/api/agents/{choose_agent(client, project, agent)['id']}/rubrics"


def _show_rubric(found: Json) -> None:
    judge = f"for {found['judge']}" if found["judge"] else "not used yet"
    print_out(f"{found['id']}  Version {found['version']}, {found['origin']}, {judge}", "bold")
    numbered = [f"{number}. {each}" for number, each in enumerate(found["criteria"], 1)]
    for line in numbered or found["text"].splitlines():
        print_out(f"  {line}")
    print_out(f"  {found['check']['summary']}", "dim")


def _show_run(run: Json) -> None:
    opinion = {True: " You agree.", False: " You disagree.", None: ""}[run["agrees"]]
    print_out(f"{run['id']}  Score {run['score']}.{opinion}", "bold")
    for label in ("input", "output", "feedback"):
        print_out(f"  {label.capitalize()}: {shorten(as_text(run[label]), 500)}")


list_command(
    rubric,
    "list",
    "List the versions, newest first, with the judge's agreement with people. This is the default.",
    "/api/agents/{agent_id}/rubrics",
    project_option,
    agent_option,
    row=_show_rubric,
    empty="There is no rubric. Go drafts one for cases that have no expected answers.",
)
action_command(
    rubric,
    "review",
    "Say whether a training run was good. The next Go revises its draft where the judge differs.",
    "/api/rollouts/{rollout_id}/review",
    click.argument("rollout_id", metavar="ROLLOUT"),
    click.option("--good/--bad", "is_good", required=True, default=None),
    click.option("--note", metavar="TEXT", help="Why."),
    view=_show_run,
)
