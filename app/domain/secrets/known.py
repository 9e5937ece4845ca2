"""The credentials that Ratchet holds for a project, which its traces may repeat."""

from contextlib import suppress
from pathlib import Path
from uuid import UUID

from sqlalchemy.orm import Session

from app.config import CONFIG_FILE
from app.core.errors import InvalidInput
from app.core.keys import loop_key, secret_key
from app.core.settings import settings
from app.domain.agents import agents_of
from app.domain.connections import connections_of, credentials_of
from app.domain.notifications import channel_secrets
from app.domain.preferences import brain_secrets
from app.domain.projects import Project
from app.domain.secrets.env_files import secret_values, secrets_near
from app.domain.secrets.masking import Masker
from app.domain.secrets.stored import granted_variables, secret_names


def known_secrets(session: Session, project_id: UUID) -> list[str]:
    secrets = [loop_key(), secret_key(), *settings().credentials, *channel_secrets(session)]
    secrets += brain_secrets(session)
    agents = agents_of(session, project_id)
    if agents and (folder := Project.get(session, project_id).path):
        secrets += secrets_near(Path(folder), {agent.path or CONFIG_FILE for agent in agents})
    granted = {name for agent in agents for name in agent.declared.env}
    for name in granted.union(secret_names(session, project_id)):
        # One that was encrypted under another key must not stop the assessment.
        with suppress(InvalidInput):
            secrets += secret_values(granted_variables(session, project_id, [name]))
    for connection in connections_of(session, project_id):
        with suppress(InvalidInput):
            secrets += credentials_of(connection).values()
    return [secret for secret in secrets if secret]


def masker_for(session: Session, project_id: UUID) -> Masker:
    return Masker(known_secrets(session, project_id))
