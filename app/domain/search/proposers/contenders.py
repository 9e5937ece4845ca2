"""Brings back what beat the baseline in earlier searches, so that this one goes on from there."""

from collections.abc import Generator

from app.domain.changes import Attempt, CodeEdit, ContenderRecord, unpack_files
from app.domain.search.prior_attempts import rollouts_in
from app.domain.search.problem import ProposerContext
from app.domain.search.proposers import code_edits
from app.domain.search.racing import Candidate
from app.domain.search.state import SearchState
from app.integrations.sandbox import chosen_sandbox

MERGING = "merging"
_MOST = 3


def propose(state: SearchState, context: ProposerContext) -> Generator[None]:
    """Race the best contenders of earlier searches, and merge the leader with another."""
    baseline = state.baseline.validation
    replays = [(attempt, attempt.replay) for attempt in state.earlier.contenders if attempt.replay]
    replays.sort(key=lambda each: -state.objective.effect(baseline, rollouts_in(each[1])))
    # Where results drift, each must be measured again.
    for attempt, replay in replays[: 1 if state.objective.goal.drifts else _MOST]:
        if attempt.revision not in state.revisions and (
            candidate := _admit(state, context, attempt, replay)
        ):
            state.race(candidate)
            if not state.races_left:
                yield
    if not state.is_solved:
        _merge(state)


def _merge(state: SearchState) -> None:
    """Race the leader with what another contender changed and it did not.

    Only one that wins some case against the leader can add anything.
    """
    leader = state.leader
    for other in state.ranking[1:]:
        prompts = {
            address: slot.merged(leader.prompts[address], other.prompts[address])
            for address, slot in state.slots.items()
        }
        gains = state.objective.gains(leader.validation, other.validation)
        if prompts not in (leader.prompts, other.prompts) and max(gains, default=0) > 0:
            state.race(*filter(None, [state.admit(MERGING, prompts, leader)]))
            return


def _admit(
    state: SearchState, context: ProposerContext, attempt: Attempt, replay: ContenderRecord
) -> Candidate | None:
    """Admit a contender. A code edit is screened again, since the rules may have changed."""
    files, changes = unpack_files(replay.files), replay.changes
    if not changes and attempt.proposer == code_edits.NAME:
        # Records of version 0.1.0 list no changes.
        changes = [CodeEdit(attempt.summary, sorted(files))]
    if not any(isinstance(change, CodeEdit) for change in changes):
        return state.admit_files(attempt.proposer, changes, files, state.baseline)
    if context.workspace is None or chosen_sandbox().is_missing:
        return None
    return code_edits.admit_edit(state, context.workspace, changes, files, state.baseline)
