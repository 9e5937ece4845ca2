"""ratchet traces."""

import click


@click.group()
def traces() -> None:
    """Import, list, show and delete traces."""
