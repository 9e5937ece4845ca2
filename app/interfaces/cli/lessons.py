import click


@click.command()
def lessons() -> None:
    raise NotImplementedError
