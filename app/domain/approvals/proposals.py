"""Stores a proposal, starts its offline test, and then asks a person to decide."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.errors import Conflict
from app.core.next_steps import NextStep
from app.core.text import shorten
from app.core.typed_json import from_json
from app.domain.approvals.briefs import Brief
from app.domain.approvals.models import OPEN, Cycle, Proposal, ProposalState
from app.domain.datasets import customer_words
from app.domain.evaluation import current_evaluator
from app.domain.notifications import raise_alert
from app.domain.prompts import (
    PromptVersion,
    RegisteredAgent,
    active_prompt,
    add_prompt_version,
    lock_prompt,
)
from app.domain.secrets import CustomerWords
from app.domain.tasks import PROPOSAL_TRIAL, CycleInput, Limits, ProposalTrialInput, submit
from app.domain.traces import cite
from app.integrations.companions import ReportedPrompt, prompts_service
from app.slots import Template
from schemas.verdicts import ProposalTest

_TEST_LIMITS = Limits(max_calls=1000, max_seconds=1800)
_NO_EVALUATOR = "The agent has no evaluator. A first Go makes one."
_LONGEST_CHANGES = 1500


def open_proposal(session: Session, registered: RegisteredAgent) -> Proposal | None:
    """Return the agent's proposal that is being tested or awaits a decision, if it has one."""
    its = select(Proposal).where(Proposal.agent_id == registered.agent_id, Proposal.state.in_(OPEN))
    return session.scalar(its.execution_options(populate_existing=True))


def add_proposal(session: Session, cycle: Cycle, brief: Brief, text: str, brain: str) -> Proposal:
    """Store a draft as a proposal. It is tested first if the agent has an evaluator."""
    registered = session.get_one(RegisteredAgent, brief.agent_id)
    lock_prompt(session, registered)
    if open_proposal(session, registered):
        raise Conflict("Another cycle made a proposal meanwhile.")
    draft = _add_draft(session, cycle, registered, brief, text)
    proposal = Proposal(
        registered=registered,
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
    cite(session, registered.agent.project_id, proposal, brief.trace_ids)
    if evaluator := current_evaluator(session, registered.agent_id):
        trial = ProposalTrialInput(
            project_id=registered.agent.project_id,
            agent_id=registered.agent_id,
            proposal_id=proposal.id,
            evaluator_id=evaluator.id,
            brain=from_json(cycle.task.input, CycleInput).brain,
        )
        test = submit(session, PROPOSAL_TRIAL, trial, _TEST_LIMITS, auto_resume=True)
        proposal.test_task_id = test.id
    else:
        present_proposal(session, proposal, untested(_NO_EVALUATOR))
    return proposal


def untested(why: str) -> ProposalTest:
    """Return the result of an offline test that could not be run."""
    return ProposalTest("untested", f"Untested. {why}")


def present_proposal(session: Session, proposal: Proposal, test: ProposalTest) -> None:
    """Store a proposal's test result, and ask a person if it is still undecided."""
    session.flush()
    lock_prompt(session, proposal.registered)
    session.refresh(proposal)
    proposal.test = test
    if proposal.state is not ProposalState.TESTING:
        return
    proposal.state = ProposalState.PENDING
    read = NextStep.READ_PROPOSAL.link("Read it", proposal_id=proposal.id)
    how = f"{read}, then approve or reject it."
    raise_alert(
        session,
        key=f"proposal:{proposal.id}",
        kind="proposal",
        title=f"A new prompt for {proposal.registered.slug} awaits approval",
        text="\n".join([proposal.reason, test.summary, *proposal.warnings, how]),
        project_id=proposal.registered.agent.project_id,
        agent_id=proposal.agent_id,
        path=f"/proposals/{proposal.id}",
    )


def changes_of(proposal: Proposal) -> str:
    """Return a proposal's added and removed lines, short enough for a lesson."""
    lines = proposal.diff.split("\n")[2:]
    return shorten("\n".join(it for it in lines if it.startswith(("+", "-"))), _LONGEST_CHANGES)


def words_behind(session: Session, proposal: Proposal) -> CustomerWords:
    """Return the customers' words to leave out of a proposal's lesson, which later brains read."""
    project_id = proposal.registered.agent.project_id
    return customer_words(session, project_id, trace_ids=proposal.trace_ids)


def _add_draft(
    session: Session, cycle: Cycle, registered: RegisteredAgent, brief: Brief, text: str
) -> PromptVersion | ReportedPrompt:
    external = prompts_service()
    active = (
        external.active(registered.slug)
        if external
        else active_prompt(session, registered.agent_id)
    )
    # Also keeps a draft from becoming an empty registry's first, and so active, prompt.
    if active is None or active.version != brief.version:
        raise Conflict("Its active prompt changed while the model was writing.")
    if external:
        return external.add_draft(registered.slug, text, f"{cycle.id}:{registered.agent_id}")
    return add_prompt_version(session, registered, text, "The model")


def warnings_about(old: str, new: str) -> list[str]:
    """Return what a person should check in a draft, such as a brace that may break it."""
    doubled = Template(old).doubled
    if not doubled or Template(new).doubled == doubled:
        return []
    return [
        f"The new prompt has a literal {' or '.join(doubled)}. If the agent fills it strictly, "
        "as str.format does, that will fail."
    ]
