import click


@click.command()
def proposals() -> None:
    raise NotImplementedError
