"""A project's stored variables, and all other credentials that Ratchet knows of."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.config import CONFIG_FILE
from app.core.encryption import decrypt, encrypt
from app.core.errors import InvalidInput
from app.core.keys import loop_key, secret_key
from app.core.settings import settings
from app.core.variables import from_environment
from app.domain.agents import Agent, agents_of
from app.domain.connections import connections_of, credentials_of
from app.domain.notifications import channel_secrets
from app.domain.preferences import brain_secrets
from app.domain.projects import Project, Secret
from app.domain.secrets.env_files import secret_values, secrets_near
from app.domain.secrets.masking import Masker
from app.scanner import with_companions


def store_secrets(session: Session, project_id: UUID, values: Mapping[str, str]) -> None:
    """Store variables for a project, encrypted, in place of any with the same names."""
    for name, value in sorted(values.items()):
        encrypted = {"encrypted_value": encrypt(value)}
        row = insert(Secret).values(project_id=project_id, name=name, **encrypted)
        session.execute(row.on_conflict_do_update(constraint="pk_project_secrets", set_=encrypted))


def secret_names(session: Session, project_id: UUID) -> list[str]:
    """Return the names of a project's stored variables."""
    names = select(Secret.name).where(Secret.project_id == project_id)
    return list(session.scalars(names.order_by(Secret.name)))


def granted_variables(session: Session, project_id: UUID, names: Collection[str]) -> dict[str, str]:
    """Return the project's secret of each name, or else the service's own variable if it is set."""
    stored = select(Secret).where(Secret.project_id == project_id, Secret.name.in_(names))
    return {
        **from_environment(names),
        **{secret.name: decrypt(secret.encrypted_value) for secret in session.scalars(stored)},
    }


def names_with_value(session: Session, project_id: UUID, names: Collection[str]) -> list[str]:
    """Return the names for which `granted_variables` has a value. Nothing is decrypted."""
    known = {*from_environment(names), *secret_names(session, project_id)}
    return [name for name in names if name in known]


def variables_for(session: Session, agent_id: UUID, names: Collection[str]) -> dict[str, str]:
    """Return the values that an agent gets for these names: none that was revoked.

    A provider's key comes with its URL.
    """
    agent = Agent.get(session, agent_id)
    return granted_variables(session, agent.project_id, with_companions(agent.unrevoked(names)))


def unreadable_secrets(session: Session) -> list[str]:
    """Return the names of the secrets that were encrypted under another key."""
    names = set()
    for secret in session.scalars(select(Secret)):
        try:
            decrypt(secret.encrypted_value)
        except InvalidInput:
            names.add(secret.name)
    return sorted(names)


def known_secrets(session: Session, project_id: UUID) -> list[str]:
    """Return every credential that Ratchet holds for a project, which its traces may repeat."""
    secrets = [loop_key(), secret_key(), *settings().credentials, *channel_secrets(session)]
    secrets += brain_secrets(session)
    agents = agents_of(session, project_id)
    if agents and (folder := Project.get(session, project_id).path):
        secrets += secrets_near(Path(folder), {agent.path or CONFIG_FILE for agent in agents})
    granted = {name for agent in agents for name in (*agent.declared.env, *agent.granted)}
    for name in granted.union(secret_names(session, project_id)):
        # One that was encrypted under another key must not stop the assessment.
        with suppress(InvalidInput):
            secrets += secret_values(
                granted_variables(session, project_id, [name]), are_granted=True
            )
    for connection in connections_of(session, project_id):
        with suppress(InvalidInput):
            secrets += credentials_of(connection).values()
    return [secret for secret in secrets if secret]


def masker_for(session: Session, project_id: UUID) -> Masker:
    """Return a masker for the project's known secrets."""
    return Masker(known_secrets(session, project_id))
