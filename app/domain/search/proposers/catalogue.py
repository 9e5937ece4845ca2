"""The proposers, in the order of their turns. Each builds on the best of those before it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from app.domain.search.arena import SearchState
from app.domain.search.goals import GOALS
from app.domain.search.proposers import code_edits, contenders, demonstrations, reflection, swaps
from app.domain.search.turn import ProposerContext


@dataclass(frozen=True)
class Proposer:
    name: str
    propose: Callable[[SearchState, ProposerContext], None]
    can_run: Callable[[SearchState, ProposerContext], object]
    # Its weight in the sharing of calls, by goal. What it leaves goes to those after it.
    weights: Mapping[str, float]


PROPOSERS = (
    Proposer(
        swaps.NAME,
        swaps.propose,
        lambda _, turn: turn.swaps,
        # The user asked for these, so they may take most of the calls.
        {"quality": 12, "reliability": 12, "latency": 30, "cost": 30, "custom": 12},
    ),
    Proposer(
        demonstrations.NAME,
        demonstrations.propose,
        lambda arena, turn: turn.has_examples and arena.slots,
        # Examples lengthen the prompt, which costs time and money.
        {"quality": 5, "reliability": 2, "custom": 3},
    ),
    Proposer(
        "earlier searches",
        contenders.propose,
        lambda arena, _: arena.earlier.contenders,
        dict.fromkeys(GOALS, 0),
    ),
    Proposer(
        reflection.NAME,
        reflection.propose,
        lambda arena, turn: turn.brain and arena.slots,
        {"quality": 4, "reliability": 2, "latency": 4, "cost": 5, "custom": 5},
    ),
    Proposer(
        code_edits.NAME,
        code_edits.propose,
        lambda _, turn: turn.workspace and not turn.workspace.environment.config.is_prompt_only,
        {"quality": 1.5, "reliability": 6, "latency": 5, "cost": 4, "custom": 2},
    ),
)
