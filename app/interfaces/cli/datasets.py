import click


@click.command()
def datasets() -> None:
    raise NotImplementedError
