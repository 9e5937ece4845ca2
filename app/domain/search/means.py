"""The means of a revision's rollouts, by which revisions are compared. None is unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.core.unknowns import known_mean
from app.domain.execution import Rollout

LEAST_COVERAGE = 0.95


@dataclass(frozen=True)
class Means:
    score: float | None
    quality: float | None
    reliability: float | None
    # Of the answered cases, so that a crash looks neither fast nor cheap.
    latency_ms: float | None
    cost_usd: float | None


def means(rollouts: Sequence[Rollout]) -> Means:
    answered = [rollout for rollout in rollouts if rollout.reliability == 1]
    priced = [rollout.cost_usd for rollout in answered if rollout.cost_usd is not None]
    return Means(
        known_mean(rollout.score for rollout in rollouts),
        known_mean(rollout.quality for rollout in rollouts),
        known_mean(rollout.reliability for rollout in rollouts),
        known_mean(rollout.latency_ms for rollout in answered),
        known_mean(priced) if len(priced) >= LEAST_COVERAGE * len(answered) else None,
    )
