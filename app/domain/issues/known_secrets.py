"""The credentials that Ratchet holds for a project, which its traces may repeat."""

from contextlib import suppress
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.keys import loop_key, secret_key
from app.core.settings import settings
from app.domain.connections.registry import connections_of, credentials_of
from app.domain.issues.owners import agents_of
from app.domain.notifications.channels import channel_secrets
from app.domain.preferences.brain import brain_secrets
from app.domain.projects.secrets import granted_variables, secret_names
from app.integrations.brains.masking import Masker


def known_secrets(session: Session, project_id: UUID) -> list[str]:
    secrets = [loop_key(), secret_key(), *settings().credentials, *channel_secrets(session)]
    secrets += brain_secrets(session)
    configs = [agent.config or {} for agent in agents_of(session, project_id)]
    granted = {name for config in configs for name in config.get("env", ())}
    for name in granted.union(secret_names(session, project_id)):
        # One that was encrypted under another key must not stop the assessment.
        with suppress(InvalidInput):
            secrets += granted_variables(session, project_id, [name]).values()
    for connection in connections_of(session, project_id):
        with suppress(InvalidInput):
            secrets += credentials_of(connection).values()
    return [secret for secret in secrets if secret]


def masker_for(session: Session, project_id: UUID) -> Masker:
    return Masker(known_secrets(session, project_id))
