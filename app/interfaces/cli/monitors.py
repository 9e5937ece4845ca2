import click


@click.command()
def monitors() -> None:
    raise NotImplementedError
