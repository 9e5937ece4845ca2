"""Brings back what beat the baseline in earlier searches, so that this one goes on from there."""

from app.domain.search.arena import Arena
from app.domain.search.recollection import files_in, rollouts_in
from app.domain.search.turn import Turn

_MOST = 3


def propose(arena: Arena, turn: Turn) -> None:
    baseline = arena.baseline.validation
    replays = [(attempt, attempt.replay) for attempt in arena.earlier.contenders if attempt.replay]
    replays.sort(key=lambda each: -arena.objective.effect(baseline, rollouts_in(each[1])))
    # Where results drift, each must be measured again.
    for attempt, replay in replays[: 1 if arena.objective.goal.drifts else _MOST]:
        if attempt.revision not in arena.revisions and (
            candidate := arena.admit_files(attempt.proposer, attempt.summary, files_in(replay))
        ):
            arena.race(candidate)
