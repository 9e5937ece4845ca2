"""Variables that a project's agents may be granted. They are stored encrypted and never shown."""

from collections.abc import Collection, Mapping
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core.encryption import decrypt, encrypt
from app.core.errors import InvalidInput
from app.core.variables import from_environment
from app.domain.projects import Secret


def store_secrets(session: Session, project_id: UUID, values: Mapping[str, str]) -> None:
    for name, value in sorted(values.items()):
        encrypted = {"encrypted_value": encrypt(value)}
        row = insert(Secret).values(project_id=project_id, name=name, **encrypted)
        session.execute(row.on_conflict_do_update(constraint="pk_project_secrets", set_=encrypted))


def secret_names(session: Session, project_id: UUID) -> list[str]:
    names = select(Secret.name).where(Secret.project_id == project_id)
    return list(session.scalars(names.order_by(Secret.name)))


def granted_variables(session: Session, project_id: UUID, names: Collection[str]) -> dict[str, str]:
    """The project's secret of each name, or else the service's own variable, if it is set."""
    stored = select(Secret).where(Secret.project_id == project_id, Secret.name.in_(names))
    return {
        **from_environment(names),
        **{secret.name: decrypt(secret.encrypted_value) for secret in session.scalars(stored)},
    }


def unreadable_secrets(session: Session) -> list[str]:
    names = set()
    for secret in session.scalars(select(Secret)):
        try:
            decrypt(secret.encrypted_value)
        except InvalidInput:
            names.add(secret.name)
    return sorted(names)
