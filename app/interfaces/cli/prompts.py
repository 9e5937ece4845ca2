import click


@click.command()
def prompts() -> None:
    raise NotImplementedError
