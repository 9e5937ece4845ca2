import click


@click.command()
def cycle() -> None:
    raise NotImplementedError
