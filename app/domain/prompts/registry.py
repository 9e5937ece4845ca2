"""The versions of an agent's prompt. Who may make one active is decided in `approvals`."""

import difflib
import hashlib
from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import NotFound
from app.core.next_steps import NextStep
from app.domain.prompts.models import Activation, PromptVersion, RegisteredAgent, VersionState
from app.domain.prompts.slugs import lock_prompt, mark_joined

# Another transaction may have changed a row that this session read before it took the lock.
_VERSIONS = select(PromptVersion).execution_options(populate_existing=True)


def revision_of(text: str) -> str:
    """Return a prompt's revision, which is a short hash of its text."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def active_prompt(session: Session, agent_id: UUID) -> PromptVersion | None:
    """Return an agent's active prompt, or None if it has none."""
    return session.scalar(_VERSIONS.filter_by(agent_id=agent_id, state=VersionState.ACTIVE))


def require_active_prompt(session: Session, registered: RegisteredAgent) -> PromptVersion:
    """Return an agent's active prompt. Raises NotFound."""
    if active := active_prompt(session, registered.agent_id):
        return active
    add = NextStep.ADD_PROMPT.link("Add one", agent=registered.slug)
    raise NotFound(f"{registered.slug} has no prompt in the registry. {add}.")


def get_prompt_version(
    session: Session, registered: RegisteredAgent, version: int
) -> PromptVersion:
    """Return one version of an agent's prompt. Raises NotFound."""
    if found := session.scalar(_VERSIONS.filter_by(agent_id=registered.agent_id, version=version)):
        return found
    raise NotFound(f"The prompt of {registered.slug} has no version {version}.")


def add_prompt_version(
    session: Session, registered: RegisteredAgent, text: str, author: str
) -> PromptVersion:
    """Add a version. The first becomes active, and later ones are drafts.

    The text that is already active adds nothing, and its version is returned.
    """
    mark_joined(session, registered)
    lock_prompt(session, registered)
    active = active_prompt(session, registered.agent_id)
    if active and active.text == text:
        return active
    last = select(func.max(PromptVersion.version)).where(
        PromptVersion.agent_id == registered.agent_id
    )
    added = PromptVersion(
        registered=registered,
        version=(session.scalar(last) or 0) + 1,
        text=text,
        revision=revision_of(text),
        author=author,
        state=VersionState.DRAFT,
    )
    session.add(added)
    session.flush()
    if active is None:
        make_active(session, added, author)
    return added


def make_active(session: Session, version: PromptVersion, actor: str) -> None:
    """Make a version active, and retire the one that was. The caller holds `lock_prompt`."""
    if active := active_prompt(session, version.agent_id):
        active.state = VersionState.RETIRED
        session.flush()
        if version.state is VersionState.DRAFT:
            version.replaced_version = active.version
    version.state = VersionState.ACTIVE
    version.activated_at, version.activated_by = clock.now(), actor
    activation = Activation(actor, version.activated_at, active.version if active else None)
    version.activations = [*version.activations, activation]
    session.flush()


def diff_of(old: str, new: str, old_version: int, new_version: int) -> str:
    """Return the unified diff of two versions' texts."""
    names = f"version {old_version}", f"version {new_version}"
    return "\n".join(difflib.unified_diff(old.split("\n"), new.split("\n"), *names, lineterm=""))
