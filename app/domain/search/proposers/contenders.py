"""Brings back what beat the baseline in earlier searches, so that this one goes on from there."""

from app.domain.changes import Attempt, Files
from app.domain.search.prior_attempts import files_in, rollouts_in
from app.domain.search.proposers import code_edits
from app.domain.search.state import Candidate, ProposerContext, SearchState
from app.integrations.sandbox import chosen_sandbox

_MOST = 3


def propose(arena: SearchState, turn: ProposerContext) -> None:
    baseline = arena.baseline.validation
    replays = [(attempt, attempt.replay) for attempt in arena.earlier.contenders if attempt.replay]
    replays.sort(key=lambda each: -arena.objective.effect(baseline, rollouts_in(each[1])))
    # Where results drift, each must be measured again.
    for attempt, replay in replays[: 1 if arena.objective.goal.drifts else _MOST]:
        if attempt.revision not in arena.revisions and (
            candidate := _admit(arena, turn, attempt, files_in(replay))
        ):
            arena.race(candidate)


def _admit(
    arena: SearchState, turn: ProposerContext, attempt: Attempt, files: Files
) -> Candidate | None:
    """A code edit is screened again, since the rules or the sandbox may have changed."""
    if attempt.proposer != code_edits.NAME:
        return arena.admit_files(attempt.proposer, attempt.summary, files)
    if turn.workspace is None or chosen_sandbox().is_missing:
        return None
    return code_edits.admit_edit(arena, turn.workspace, attempt.summary, files, None)
