"""Which dataset, or which columns of a file, a command means."""

import click

from app.core.errors import NotFound
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.option_groups import together
from app.interfaces.cli.project_choice import choose_project

_COLUMNS = {
    "input": "The column with the input. Several, joined by commas, become one object.",
    "expected": "The column with the expected answer, or `none`.",
    "group": "Cases with one value there share a split, and count once.",
}
column_options = together(
    *(
        click.option(f"--{role}-column", metavar="NAME", help=text)
        for role, text in _COLUMNS.items()
    )
)


def datasets_of(client: Client, project: str | None) -> list[Json]:
    return client.all(f"/api/projects/{choose_project(client, project)['id']}/datasets")


def choose_dataset(client: Client, project: str | None, wanted: str) -> Json:
    """Of several with one name, the newest."""
    listed = datasets_of(client, project)
    found = [one for one in listed if one["name"] == wanted][-1:] or [
        one for one in listed if one["id"].startswith(wanted)
    ]
    if len(found) != 1:
        problem = "are several datasets" if found else "is no dataset"
        raise NotFound(f"There {problem} {wanted}. `ratchet datasets list` shows them.")
    return found[0]
