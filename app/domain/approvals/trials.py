"""Keeps a proposal and the task of its offline test in step, whichever of them ends first."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.approvals.models import Cycle, Proposal, ProposalState
from app.domain.approvals.proposals import present_proposal, untested
from app.domain.tasks import GOING, PROPOSAL_TRIAL, Task, TaskState, move

_TRIALS = select(Proposal.id, Task.id).join(Task, Task.id == Proposal.test_task_id)
_IS_TESTING = Proposal.state == ProposalState.TESTING
_STRANDED = _TRIALS.where(_IS_TESTING, Task.state.not_in(GOING))
_NEEDLESS = _TRIALS.where(
    Task.kind == PROPOSAL_TRIAL.kind,
    Task.state.in_(GOING),
    Proposal.state.in_((ProposalState.REJECTED, ProposalState.STALE)),
)


def is_being_tested(session: Session, proposal: Proposal) -> bool:
    """Return whether the task of the proposal's offline test has yet to end."""
    if proposal.state is not ProposalState.TESTING or proposal.test_task_id is None:
        return False
    return Task.get(session, proposal.test_task_id).state in GOING


def under_test(session: Session, cycle: Cycle) -> list[Proposal]:
    """Return the cycle's proposals that await their offline test."""
    return list(session.scalars(select(Proposal).where(Proposal.cycle_id == cycle.id, _IS_TESTING)))


def settle_trials() -> None:
    """Present each proposal whose test stopped, and cancel each test that is not needed."""
    with transaction() as session:
        unsettled = session.execute(_STRANDED.union_all(_NEEDLESS)).all()
    for proposal_id, task_id in unsettled:
        with transaction() as session:
            # The task's lock comes before the prompt's, as in the test's own last step.
            task = Task.get(session, task_id, lock=True)
            _settle(session, Proposal.get(session, proposal_id), task)


def _settle(session: Session, proposal: Proposal, task: Task) -> None:
    if task.state not in GOING:
        why = f"Its test, the task {task.id}, did not finish: its state is {task.state}."
    elif proposal.state in (ProposalState.REJECTED, ProposalState.STALE):
        why = f"The proposal was {proposal.state} before its test ended."
        move(session, task, TaskState.CANCELLED, why)
    else:
        return
    if proposal.test.state == "running":
        present_proposal(session, proposal, untested(why))
