"""Approving, rejecting and rolling back prompts, here or in the registry at PROMPTS_URL.

These are the only ways to replace a prompt that agents already fetch, and a person takes each.
"""

from uuid import UUID

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.core import clock
from app.core.errors import Conflict, Unavailable
from app.core.text import one_line, shorten
from app.domain.approvals.events import DEFAULT_ENVIRONMENT
from app.domain.approvals.health import is_recent
from app.domain.approvals.models import OPEN, Proposal, ProposalState
from app.domain.approvals.proposals import changes_of, open_proposal, words_behind
from app.domain.approvals.signals import of_agent
from app.domain.approvals.trials import is_being_tested
from app.domain.memory import LessonEvidence, LessonKind, write_lesson
from app.domain.production import DeploymentKind, record_deployment
from app.domain.prompts import (
    PromptVersion,
    RegisteredAgent,
    VersionState,
    get_prompt_version,
    lock_prompt,
    make_active,
    require_active_prompt,
)
from app.domain.traces import Trace
from app.integrations.companions import PromptsService, prompts_service


class Stale(Conflict):
    """The prompt that a proposal was written for is no longer the active one."""


def _why_stale(proposal: Proposal, active: int | None) -> str:
    now = "the registry has no prompt now" if active is None else f"version {active} replaced that"
    return f"It was written for version {proposal.base_version}, and {now}."


def approve_proposal(session: Session, proposal: Proposal, actor: str) -> Proposal:
    """Make an open proposal's draft the active prompt, and record a deployment."""
    _lock_open(session, proposal)
    if is_being_tested(session, proposal):
        raise Conflict(
            f"Its offline test has not ended. Wait for the task {proposal.test_task_id}, or cancel "
            "that to decide without it."
        )
    if proposal.is_external:
        _activate_externally(proposal)
    else:
        draft = get_prompt_version(session, proposal.registered, proposal.version)
        make_active(session, draft, actor)
    _record_approval(session, proposal, actor)
    return proposal


def reject_proposal(
    session: Session, proposal: Proposal, actor: str, reason: str | None
) -> Proposal:
    """Reject an open proposal. A reason becomes a lesson."""
    _lock_open(session, proposal)
    if proposal.is_external and _is_active_externally(proposal):
        raise Conflict(
            "The draft was approved and is active at PROMPTS_URL. To undo that, roll it back there."
        )
    reason = (reason or "").strip() or None
    _decide(proposal, ProposalState.REJECTED, actor, reason)
    if reason:
        agent, redact = proposal.registered.agent, words_behind(session, proposal).redact
        write_lesson(
            session,
            key=f"proposal:{proposal.id}",
            project_id=agent.project_id,
            agent_id=agent.id,
            kind=LessonKind.REJECTED,
            title=f"A proposed prompt was rejected: {shorten(one_line(redact(reason)), 150)}",
            text=redact(f"The reason: {reason}\n\nThe rejected change:\n{changes_of(proposal)}"),
            uncertainty=f"The judgement of {actor}. Nothing was measured in production.",
            evidence=[LessonEvidence("proposal", proposal.id)],
        )
    return proposal


def activate_version(
    session: Session,
    registered: RegisteredAgent,
    number: int,
    actor: str,
    replaces: int | None = None,
) -> PromptVersion:
    """Approve a draft, or return to a version that was active before."""
    lock_prompt(session, registered)
    version = get_prompt_version(session, registered, number)
    active = require_active_prompt(session, registered)
    if version is active:
        raise Conflict(f"Version {number} is already the active prompt of {registered.slug}.")
    _require_active(active, replaces)
    its = select(Proposal).filter_by(
        agent_id=registered.agent_id, version=number, is_external=False
    )
    if version.state is VersionState.DRAFT and (proposal := session.scalar(its)):
        approve_proposal(session, proposal, actor)
        return version
    make_active(session, version, actor)
    _deploy(session, registered, version.version, version.revision, actor)
    if (overtaken := open_proposal(session, registered)) and not overtaken.is_external:
        _mark_stale(overtaken, number)
    return version


def roll_back_prompt(
    session: Session, registered: RegisteredAgent, actor: str, replaces: int | None
) -> PromptVersion:
    """Return to the version that the active one replaced.

    Raises Conflict if `replaces` is given and is not the active version.
    """
    lock_prompt(session, registered)
    active = require_active_prompt(session, registered)
    _require_active(active, replaces)
    if active.replaced_version is None:
        raise Conflict(f"Version {active.version} is the first prompt, so none comes before it.")
    return activate_version(session, registered, active.replaced_version, actor)


def note_lost_approval(session: Session, proposal_id: UUID, actor: str) -> None:
    """Record who approved a proposal when the external registry's answer was lost."""
    proposal = _locked(session, Proposal.get(session, proposal_id))
    if proposal.state in OPEN:
        proposal.approval_tried_by = actor


def sync_external_proposal(session: Session, proposal_id: UUID) -> None:
    """Mark an open proposal approved or stale, if its prompt has changed at PROMPTS_URL."""
    proposal = _locked(session, Proposal.get(session, proposal_id))
    if proposal.state not in OPEN:
        return
    active = external_registry().active(proposal.registered.slug)
    if active and active.version == proposal.version:
        there = f"{active.activated_by or 'Someone'} at PROMPTS_URL"
        _record_approval(session, proposal, proposal.approval_tried_by or there)
    elif active is None or active.version != proposal.base_version:
        _mark_stale(proposal, active.version if active else None)


def _require_active(active: PromptVersion, expected: int | None) -> None:
    if expected not in (None, active.version):
        raise Conflict(
            f"The active prompt is version {active.version}, not {expected}. "
            f"{active.activated_by} made it active, and this request changed nothing."
        )


def _locked(session: Session, proposal: Proposal) -> Proposal:
    lock_prompt(session, proposal.registered)
    session.refresh(proposal)
    return proposal


def _lock_open(session: Session, proposal: Proposal) -> None:
    if _locked(session, proposal).state is ProposalState.STALE:
        raise Stale(f"This proposal is stale. {proposal.decision_reason}")
    if proposal.state not in OPEN:
        raise Conflict(f"This proposal was already {proposal.state}, by {proposal.decided_by}.")


def _record_approval(session: Session, proposal: Proposal, actor: str) -> None:
    _decide(proposal, ProposalState.APPROVED, actor, None)
    version, revision = proposal.version, proposal.revision
    proposal.deployment_id = _deploy(session, proposal.registered, version, revision, actor)


def _mark_stale(proposal: Proposal, active: int | None) -> None:
    _decide(proposal, ProposalState.STALE, None, _why_stale(proposal, active))


def _decide(
    proposal: Proposal, state: ProposalState, actor: str | None, reason: str | None
) -> None:
    proposal.state, proposal.decided_at = state, clock.now()
    proposal.decided_by, proposal.decision_reason = actor, reason


def _deploy(
    session: Session, registered: RegisteredAgent, version: int, revision: str, actor: str
) -> UUID:
    """Record a prompt's deployment, in the environment that most recent events name."""
    environment = registered.agent.effective_selector.column("environment")
    usual = select(func.mode().within_group(environment)).select_from(Trace)
    deployment = record_deployment(
        session,
        registered.agent,
        release=f"prompt v{version}",
        environment=session.scalar(usual.where(of_agent(registered), is_recent()))
        or DEFAULT_ENVIRONMENT,
        revision=revision,
        actor=actor,
        kind=DeploymentKind.PROMPT,
    )
    return deployment.id


class Unconfirmed(Unavailable):
    """The external registry was asked to activate a draft, and may or may not have."""


def _activate_externally(proposal: Proposal) -> None:
    """Activate a draft at PROMPTS_URL.

    It is safe to repeat: an earlier try may have got through although its answer did not.
    """
    active = _external_version(proposal)
    if active == proposal.version:
        return
    if active != proposal.base_version:
        raise Stale(f"This proposal is stale. {_why_stale(proposal, active)}")
    try:
        external_registry().activate(
            proposal.registered.slug, proposal.version, proposal.base_version
        )
    except Unavailable as error:
        raise Unconfirmed(
            f"{error} The draft may or may not be active there. Approve again, which is safe."
        ) from None


def _is_active_externally(proposal: Proposal) -> bool:
    try:
        return _external_version(proposal) == proposal.version
    except Unavailable:
        # An outage blocks a rejection only where an approval may have got through.
        if proposal.approval_tried_by:
            raise
        return False


def _external_version(proposal: Proposal) -> int | None:
    active = external_registry().active(proposal.registered.slug)
    return active.version if active else None


def external_registry() -> PromptsService:
    """Return the service at PROMPTS_URL. Raises Unavailable if that is not set."""
    if prompts := prompts_service():
        return prompts
    raise Unavailable("The draft is in an external registry, but PROMPTS_URL is no longer set.")
