import click


@click.command()
def notifications() -> None:
    raise NotImplementedError
