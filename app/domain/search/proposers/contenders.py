"""Brings back what beat the baseline in earlier searches, so that this one goes on from there."""

from app.domain.changes import Attempt, Files, unpack_files
from app.domain.search.prior_attempts import rollouts_in
from app.domain.search.proposers import code_edits
from app.domain.search.state import Candidate, ProposerContext, SearchState
from app.integrations.sandbox import chosen_sandbox

_MOST = 3


def propose(state: SearchState, context: ProposerContext) -> None:
    """Race the best contenders of earlier searches."""
    baseline = state.baseline.validation
    replays = [(attempt, attempt.replay) for attempt in state.earlier.contenders if attempt.replay]
    replays.sort(key=lambda each: -state.objective.effect(baseline, rollouts_in(each[1])))
    # Where results drift, each must be measured again.
    for attempt, replay in replays[: 1 if state.objective.goal.drifts else _MOST]:
        if attempt.revision not in state.revisions and (
            candidate := _admit(state, context, attempt, unpack_files(replay.files))
        ):
            state.race(candidate)


def _admit(
    state: SearchState, context: ProposerContext, attempt: Attempt, files: Files
) -> Candidate | None:
    """Admit a contender. A code edit is screened again, since the rules may have changed."""
    if attempt.proposer != code_edits.NAME:
        return state.admit_files(attempt.proposer, attempt.summary, files)
    if context.workspace is None or chosen_sandbox().is_missing:
        return None
    return code_edits.admit_edit(state, context.workspace, attempt.summary, files, None)
