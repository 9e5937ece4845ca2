import click


@click.command()
def improvements() -> None:
    raise NotImplementedError
