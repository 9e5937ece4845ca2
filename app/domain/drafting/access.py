"""Which secrets each agent is granted, and a person's changes to that."""

from collections.abc import Collection, Mapping
from enum import StrEnum
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.errors import InvalidInput
from app.core.variables import is_ratchets_own
from app.domain.agents import Agent
from app.domain.evaluation import latest_evaluator
from app.domain.secrets import names_with_value
from app.scanner import lacking_keys, with_companions


class GrantOrigin(StrEnum):
    """Why an agent gets a secret."""

    CONFIG = "config"
    PROVIDER = "provider"
    PERSON = "person"
    # A provider's URL goes wherever its key goes.
    WITH_KEY = "with_key"


def grants_of(session: Session, agent: Agent) -> dict[str, GrantOrigin]:
    """Return each secret that the agent gets when Ratchet runs it, with the reason."""
    # Fix and `ratchet eval` run it as the last Go did.
    last = latest_evaluator(session, agent.id)
    by_person = agent.unrevoked([*agent.granted, *(last.config.env if last else [])])
    grants = dict.fromkeys(by_person, GrantOrigin.PERSON)
    for name in agent.variables:
        grants[name] = GrantOrigin.CONFIG if name in agent.declared.env else GrantOrigin.PROVIDER
    for key in list(grants):
        companions = set(with_companions([key])) - {key}
        is_set = names_with_value(session, agent.project_id, companions) if companions else []
        grants |= dict.fromkeys([*is_set, *(companions & grants.keys())], GrantOrigin.WITH_KEY)
    return grants


def needed_secrets(session: Session, agent: Agent, grants: Mapping[str, GrantOrigin]) -> list[str]:
    """Return the grants that need a value. A provider's other names are only options."""
    named = [name for name in grants if grants[name] in (GrantOrigin.CONFIG, GrantOrigin.PERSON)]
    given = names_with_value(session, agent.project_id, grants)
    return [*named, *lacking_keys(grants, given, agent.model)]


def grant_secrets(session: Session, agent_id: UUID, names: Collection[str]) -> None:
    """Give an agent these secrets from now on, also where they were revoked."""
    if own := [name for name in names if is_ratchets_own(name)]:
        raise InvalidInput(f"{own[0]} is one of Ratchet's own settings, which no agent is granted.")
    agent = Agent.get(session, agent_id, lock=True)
    agent.granted = sorted({*agent.granted, *names})
    agent.revoked = sorted(set(agent.revoked).difference(names))


def revoke_secret(session: Session, agent_id: UUID, name: str) -> None:
    """Keep a secret from an agent until a person grants it again. Its value stays stored."""
    agent = Agent.get(session, agent_id, lock=True)
    if grants_of(session, agent).get(name) is GrantOrigin.WITH_KEY:
        raise InvalidInput(
            f"{name} goes with its provider's key, which would otherwise be sent to another "
            "server. Revoke the key."
        )
    agent.granted = [each for each in agent.granted if each != name]
    agent.revoked = sorted({*agent.revoked, name})
