"""Turns a connection into a source of traces."""

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager

from app.core.errors import InvalidInput
from app.domain.connections.models import Connection
from app.domain.connections.registry import credentials_of
from app.integrations.providers import (
    CredentialsNeeded,
    FetchedTraces,
    ProviderAccount,
    ProviderApi,
    TimeLimit,
    TraceProvider,
    TraceSource,
    provider_named,
)


@contextmanager
def opened(connection: Connection, time_limit: TimeLimit) -> Iterator[TraceSource]:
    """Raises ProviderFailure. One about credentials, also from within, says what is needed."""
    provider = provider_named(connection.provider)
    try:
        credentials = _credentials(connection, provider)
        account = ProviderAccount(
            connection.url, connection.source_project, connection.workspace, credentials
        )
        headers, secrets = provider.headers(account), list(credentials.values())
        with closing(ProviderApi(provider.title, account.url, headers, secrets, time_limit)) as api:
            yield provider.open(api, account)
    except CredentialsNeeded as need:
        names = " and ".join(credential.name for credential in provider.credentials)
        raise CredentialsNeeded(
            f"{need} It needs a valid {names}, allowed to read traces: "
            f"`ratchet connections change {shlex.quote(connection.name)} --credentials`."
        ) from None


def labelled(fetched: FetchedTraces, connection: Connection) -> FetchedTraces:
    """Providers often lose the service's name, and selectors must tell their projects apart."""
    for span in fetched.spans:
        span.resource = {**span.resource, "ratchet.connection": connection.name}
    return fetched


def _credentials(connection: Connection, provider: TraceProvider) -> dict[str, str]:
    if not connection.has_credentials and any(each.required for each in provider.credentials):
        raise CredentialsNeeded(f"The connection {connection.name} has no credentials.")
    try:
        return credentials_of(connection)
    except InvalidInput:
        raise CredentialsNeeded(
            f"The credentials of {connection.name} were encrypted under another RATCHET_SECRET_KEY."
        ) from None
