"""A proposal from its draft until a person is asked."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import Conflict
from app.core.text import shorten
from app.core.typed_json import from_json
from app.domain.approvals.briefs import Brief
from app.domain.approvals.models import OPEN, Cycle, Proposal, ProposalState
from app.domain.approvals.rewriting import warnings_about
from app.domain.evaluation import latest_evaluator
from app.domain.notifications import raise_alert
from app.domain.prompts import (
    PromptVersion,
    RegisteredAgent,
    active_prompt,
    add_prompt_version,
    lock_prompt,
)
from app.domain.tasks import PROPOSAL_TRIAL, CycleInput, Limits, ProposalTrialInput, submit
from app.domain.traces import cite
from app.integrations.companions import ReportedPrompt, prompts_service
from schemas.verdicts import ProposalTest

_TEST_LIMITS = Limits(max_calls=1000, max_seconds=1800)
_NO_EVALUATOR = "The agent has no evaluator. A first Go makes one."
_LONGEST_CHANGES = 1500


def open_proposal(session: Session, member: RegisteredAgent) -> Proposal | None:
    its = select(Proposal).where(Proposal.agent_id == member.agent_id, Proposal.state.in_(OPEN))
    return session.scalar(its.execution_options(populate_existing=True))


def add_proposal(session: Session, cycle: Cycle, brief: Brief, text: str, brain: str) -> Proposal:
    """Stores the draft. It is tested first where the agent has an evaluator."""
    member = session.get_one(RegisteredAgent, brief.agent_id)
    lock_prompt(session, member)
    if open_proposal(session, member):
        raise Conflict("Another cycle made a proposal meanwhile.")
    draft = _add_draft(session, cycle, member, brief, text)
    proposal = Proposal(
        member=member,
        cycle_id=cycle.id,
        state=ProposalState.TESTING,
        is_external=isinstance(draft, ReportedPrompt),
        base_version=brief.version,
        base_revision=brief.revision,
        base_text=brief.text,
        version=draft.version,
        revision=draft.revision,
        text=text,
        reason=brief.reason,
        avg_reward=brief.avg_reward,
        brain=brain,
        trace_ids=brief.trace_ids,
        warnings=warnings_about(brief.text, text),
        test=ProposalTest("running"),
    )
    session.add(proposal)
    cite(session, member.agent.project_id, proposal, brief.trace_ids)
    if evaluator := latest_evaluator(session, member.agent_id):
        trial = ProposalTrialInput(
            project_id=member.agent.project_id,
            agent_id=member.agent_id,
            proposal_id=proposal.id,
            evaluator_id=evaluator.id,
            brain=from_json(cycle.task.input, CycleInput).brain,
        )
        test = submit(session, PROPOSAL_TRIAL, trial, _TEST_LIMITS, auto_resume=True)
        proposal.test_task_id = test.id
    else:
        present(session, proposal, untested(_NO_EVALUATOR))
    return proposal


def untested(why: str) -> ProposalTest:
    return ProposalTest("untested", f"Untested. {why}")


def present(session: Session, proposal: Proposal, test: ProposalTest) -> None:
    """Gives the proposal its test's result, and asks a person if it is still undecided."""
    session.flush()
    lock_prompt(session, proposal.member)
    session.refresh(proposal)
    proposal.test = test
    if proposal.state is not ProposalState.TESTING:
        return
    proposal.state = ProposalState.PENDING
    how = f"Read it with `ratchet proposals show {proposal.id}`, then approve or reject it."
    raise_alert(
        session,
        key=f"proposal:{proposal.id}",
        kind="proposal",
        title=f"A new prompt for {proposal.member.slug} awaits approval",
        text="\n".join([proposal.reason, test.summary, *proposal.warnings, how]),
        project_id=proposal.member.agent.project_id,
        agent_id=proposal.agent_id,
        path=f"/proposals/{proposal.id}",
    )


def changes_of(proposal: Proposal) -> str:
    """The added and removed lines, short enough for a lesson."""
    lines = proposal.diff.split("\n")[2:]
    return shorten("\n".join(it for it in lines if it.startswith(("+", "-"))), _LONGEST_CHANGES)


def _add_draft(
    session: Session, cycle: Cycle, member: RegisteredAgent, brief: Brief, text: str
) -> PromptVersion | ReportedPrompt:
    external = prompts_service()
    active = external.active(member.slug) if external else active_prompt(session, member.agent_id)
    # Also keeps a draft from becoming an empty registry's first, and so active, prompt.
    if active is None or active.version != brief.version:
        raise Conflict("Its active prompt changed while the model was writing.")
    if external:
        return external.add_draft(member.slug, text, f"{cycle.id}:{member.agent_id}")
    return add_prompt_version(session, member, text, "The model")
