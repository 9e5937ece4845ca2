import click


@click.command()
def activity() -> None:
    raise NotImplementedError
