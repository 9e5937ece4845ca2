"""Shares a search's calls among its proposers, turn by turn, in favour of those that gain."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from math import ceil

from app.core.errors import Unavailable
from app.domain.changes import AttemptStatus
from app.domain.search.explanations import NO_PROPOSAL
from app.domain.search.problem import ProposerContext
from app.domain.search.state import SearchState

# A gain of this size in its last turn doubles a proposer's claim.
_TELLING_GAIN = 0.05


@dataclass(frozen=True)
class Proposer:
    """A method that writes candidates. Each builds on the best so far."""

    name: str
    # It yields after each turn, and returns when it expects no more gain.
    propose: Callable[[SearchState, ProposerContext], Generator[None]]
    can_run: Callable[[SearchState, ProposerContext], object]
    # Its claim on calls before it has gained or failed to, by goal.
    weights: Mapping[str, float]


@dataclass(eq=False)
class _Claim:
    proposer: Proposer
    turns: Generator[None]
    weight: float
    has_begun: bool = False
    last_gain: float = 0
    # The calls that it has spent since its last gain, in full races.
    fruitless: float = 0

    @property
    def strength(self) -> float:
        return self.weight * (1 + self.last_gain / _TELLING_GAIN) / (1 + self.fruitless)


class Turns:
    """Gives each proposer a first turn in order, and each later turn to the strongest claim."""

    def __init__(
        self, state: SearchState, context: ProposerContext, proposers: Sequence[Proposer]
    ) -> None:
        goal = state.objective.goal.name
        self._state = state
        self._claims = [
            _Claim(it, it.propose(state, context), it.weights[goal]) for it in proposers
        ]

    @property
    def left_out(self) -> list[Proposer]:
        """The proposers that have had no turn."""
        return [claim.proposer for claim in self._claims if not claim.has_begun]

    def run(self, until_calls: int) -> None:
        """Give turns until no proposer expects a gain, or the search has made so many calls."""
        state = self._state
        with ExitStack() as stack:
            for claim in self._claims:
                stack.enter_context(closing(claim.turns))
            while self._claims and not state.is_solved and state.calls < until_calls:
                waiting = (claim for claim in self._claims if not claim.has_begun)
                claim = next(waiting, None) or max(self._claims, key=lambda it: it.strength)
                share = claim.strength / (sum(it.strength for it in self._claims) or 1)
                state.until_calls = state.calls + ceil((until_calls - state.calls) * (share or 1))
                self._take_turn(claim)

    def _take_turn(self, claim: _Claim) -> None:
        state, name = self._state, claim.proposer.name
        calls, effect, claim.has_begun = state.calls, state.effect(state.leader), True
        try:
            next(claim.turns)
        except StopIteration:
            self._claims.remove(claim)
        except Unavailable as error:
            self._claims.remove(claim)
            state.record(name, NO_PROPOSAL, AttemptStatus.FAILED, str(error))
            state.notes.append(f"{name.capitalize()} stopped early. {error}")
        claim.last_gain = state.effect(state.leader) - effect
        race = len(state.cases.validation) * state.evaluation.calls_per_case
        claim.fruitless = 0 if claim.last_gain else claim.fruitless + (state.calls - calls) / race
