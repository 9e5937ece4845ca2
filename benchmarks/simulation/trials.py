"""Agents for which the right verdict is known. Each trial says whether any Go verified a change."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from math import exp

from app.domain.execution.rollouts import Ending, Rollout
from app.domain.search.objective import LATENCY, Objective
from app.domain.search.plan import make_plan
from app.domain.search.problem import ProposerContext
from benchmarks.simulation.project import PROMPT, Agent, Brain, Project
from schemas.verdicts import HoldoutResult

TRAIN, VALIDATION, HOLDOUT = 75, 75, 100
_MAX_CALLS = 1000
_RIGHT, _WRONG = (Rollout(Ending.ANSWERED, score) for score in (1.0, 0.0))
_GAIN = "Mind the queue."


@dataclass(frozen=True)
class Trial:
    verified: bool
    holdout_uses: int
    # Of the last Go's first finalist.
    holdout: HoldoutResult | None = None


def no_change(seed: int, presses: int = 1, forgets: bool = False) -> Trial:
    """Each case has its own chance of a right answer, whatever the prompt says."""
    chance = random.Random(seed)
    odds = [chance.betavariate(1.5, 1) for _ in range(TRAIN + VALIDATION + HOLDOUT)]

    def agent(prompt: str, case: int) -> Rollout:
        return _RIGHT if chance.random() < odds[case] else _WRONG

    return _press(agent, _rewording(chance), Objective(), presses, forgets)


def no_change_in_latency(seed: int, presses: int = 1) -> Trial:
    """Latency is skewed, and wanders and falls with time, as on a machine that warms up."""
    chance, level = random.Random(seed), 0.0
    sizes = [chance.lognormvariate(6, 0.5) for _ in range(TRAIN + VALIDATION + HOLDOUT)]

    def agent(prompt: str, case: int) -> Rollout:
        nonlocal level
        level += chance.gauss(-0.002, 0.03)
        latency = sizes[case] * exp(level + chance.gauss(0, 0.3))
        return Rollout(Ending.ANSWERED, 1.0, latency_ms=latency)

    return _press(agent, _rewording(chance), Objective(LATENCY), presses)


def true_gain(seed: int, share: float = 1.0, points: float = 15) -> Trial:
    """60% are right at first. The change loses 2.5% of the cases, and wins so many points more.

    The brain writes the line that does it in this share of its proposals, and keeps it once there.
    """
    chance = random.Random(seed)
    kinds = [(_WRONG, _RIGHT), (_RIGHT, _WRONG), (_RIGHT, _RIGHT), (_WRONG, _WRONG)]
    weights = [points + 2.5, 2.5, 57.5, 37.5 - points]
    cases = chance.choices(kinds, weights, k=TRAIN + VALIDATION + HOLDOUT)

    def brain(request: str) -> str:
        has_it = _GAIN in request or chance.random() < share
        return _rewording(chance, _GAIN if has_it else "")(request)

    return _press(lambda prompt, case: cases[case][_GAIN in prompt], brain, Objective(), 1)


def _rewording(chance: random.Random, line: str = "") -> Callable[[str], str]:
    return lambda _: f"```\n{PROMPT} {line} Wording {chance.getrandbits(48)}.\n```"


def _press(
    agent: Agent,
    brain: Callable[[str], str],
    objective: Objective,
    times: int,
    forgets: bool = False,
) -> Trial:
    """A project forgets its attempts with each new commit, but never its uses of the holdout."""
    project = Project(agent, TRAIN, VALIDATION, objective)
    plan = make_plan(_MAX_CALLS, VALIDATION, HOLDOUT)
    assert plan
    assert plan.holdout_cases == HOLDOUT
    for _ in range(times):
        outcome = project.go(ProposerContext(Brain(brain)), plan)
        if outcome.verified:
            break
        if forgets:
            project.forget()
    holdout = outcome.verdicts[0].holdout if outcome.verdicts else None
    return Trial(outcome.verified, len(project.uses), holdout)
