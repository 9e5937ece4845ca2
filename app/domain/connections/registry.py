"""Adds and changes connections. Neither asks the provider anything."""

import json
import re
from dataclasses import dataclass
from types import EllipsisType
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.encryption import decrypt, encrypt
from app.core.errors import Conflict, InvalidInput
from app.domain.connections.models import Connection
from app.domain.projects import Project
from app.integrations.providers import TraceProvider, provider_named
from app.integrations.web_urls import web_url
from schemas.connections import DEFAULT_OVERLAP_MINUTES

_FITS_A_HEADER = re.compile(r"[ -~]+\Z")


@dataclass(frozen=True)
class ConnectionEdit:
    """The fields of a connection that a person sets. One that is left at `...` stays as it is."""

    name: str | EllipsisType = ...
    url: str | EllipsisType = ...
    source_project: str | EllipsisType = ...
    workspace: str | EllipsisType | None = ...
    credentials: dict[str, str] | EllipsisType = ...
    overlap_minutes: int | EllipsisType = ...


def connections_of(session: Session, project_id: UUID) -> list[Connection]:
    """Return a project's connections, oldest first."""
    query = select(Connection).where(Connection.project_id == project_id)
    return list(session.scalars(query.order_by(Connection.position)))


def credentials_of(connection: Connection) -> dict[str, str]:
    """Return a connection's credentials. Raises InvalidInput if another key encrypted them."""
    encrypted = connection.encrypted_credentials
    return json.loads(decrypt(encrypted)) if encrypted else {}


def unreadable_connections(session: Session) -> list[str]:
    """Describe each connection whose credentials were encrypted under another key."""
    names = []
    for connection, project_name in session.execute(select(Connection, Project.name).join(Project)):
        try:
            credentials_of(connection)
        except InvalidInput:
            names.append(f"the connection {connection.name} of {project_name}")
    return sorted(names)


def add_connection(
    session: Session, project_id: UUID, provider: str, edit: ConnectionEdit
) -> Connection:
    """Add a connection, with the provider's defaults for what is not given."""
    known = provider_named(provider)
    connection = Connection(
        project_id=project_id,
        name=known.name,
        provider=known.name,
        url=known.default_url,
        overlap_minutes=DEFAULT_OVERLAP_MINUTES,
    )
    return change_connection(session, connection, edit)


def change_connection(session: Session, connection: Connection, edit: ConnectionEdit) -> Connection:
    """Apply an edit. A new URL needs the credentials again."""
    plain = {name: value for name, value in vars(edit).items() if value is not ...}
    url, credentials = plain.pop("url", None), plain.pop("credentials", None)
    provider = provider_named(connection.provider)
    _require_free_name(session, connection, plain.get("name", connection.name))
    if url is not None and (url := provider.base(_checked_url(url))) != connection.url:
        if connection.has_credentials and credentials is None:
            raise InvalidInput(
                "Stored credentials are never sent to another URL. Give the credentials again "
                "with the new URL, or empty ones to drop them."
            )
        connection.url = url
    if credentials is not None:
        connection.encrypted_credentials = _encrypted(provider, credentials)
    for name, value in plain.items():
        setattr(connection, name, value)
    _require_fitting_account(provider, connection)
    session.add(connection)
    session.flush()
    return connection


def _require_free_name(session: Session, connection: Connection, name: str) -> None:
    # The lock makes two requests for one name take turns.
    project = Project.get(session, connection.project_id, lock=True)
    others = [other for other in connections_of(session, project.id) if other is not connection]
    if any(other.name == name for other in others):
        raise Conflict(f"This project already has a connection named {name}. Choose another name.")


def _checked_url(text: str) -> str:
    """Return a provider's URL. No error quotes it, since it may hold a password."""
    if (url := web_url(text.strip())) is None:
        raise InvalidInput("The URL must look like https://host or http://host:port.")
    if url.userinfo or url.query or url.fragment:
        raise InvalidInput(
            "The URL must hold no user, password, query or fragment. Give credentials apart."
        )
    return str(url).rstrip("/?#")


def _encrypted(provider: TraceProvider, given: dict[str, str]) -> str | None:
    names = [credential.name for credential in provider.credentials]
    if set(given) - set(names):
        raise InvalidInput(f"The credentials of {provider.title} are: {', '.join(names)}.")
    # A pasted key often brings a line break along.
    values = {name: value.strip() for name, value in given.items() if value.strip()}
    for name in names if values else ():
        if name not in values:
            raise InvalidInput(f"{provider.title} needs {name} too.")
        if not _FITS_A_HEADER.match(values[name]):
            raise InvalidInput(f"{name} holds a character that no key has. Copy it again.")
    return encrypt(json.dumps(values)) if values else None


def _require_fitting_account(provider: TraceProvider, connection: Connection) -> None:
    if provider.needs_project and not connection.source_project:
        raise InvalidInput(f"Name the {provider.title} project to read.")
    if connection.source_project and not provider.needs_project:
        raise InvalidInput(f"{provider.title} takes no project: its keys belong to one.")
    if connection.workspace and not provider.takes_workspace:
        raise InvalidInput(f"{provider.title} takes no workspace.")
    if connection.workspace and not connection.workspace.isprintable():
        raise InvalidInput("The workspace holds a line break or another control character.")
