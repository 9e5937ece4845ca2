import click


@click.command()
def deployments() -> None:
    raise NotImplementedError
