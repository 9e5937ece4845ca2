"""Proposes texts that the brain writes after reading failures.

A rewrite that helps on training cases need only be no worse on the first validation cases, and
the full race comes every few steps.
"""

from app.core.errors import Unavailable
from app.domain.changes import (
    AttemptStatus,
    NamedText,
    RewriteRequest,
    UnusableReply,
    rewrite_prompt,
)
from app.domain.search.state import Candidate, ProposerContext, SearchState
from app.domain.search.suspects import Suspects, Suspicion
from app.domain.search.training import Trial

NAME = "reflection"
_FAILURES_SHOWN = 4
_SCREEN_CASES = 24
_STEPS_TO_A_RACE = 3
# Rounds in a row that gave no candidate at all.
_MOST_UNUSABLE = 4


def propose(state: SearchState, context: ProposerContext) -> None:
    """Propose texts for the leader, so that they add to the swaps and examples that won."""
    loop = _Reflection(state, context)
    try:
        while loop.may_go_on():
            loop.step()
    except Unavailable:
        loop.race_latest()
        raise
    loop.race_latest()


class _Reflection:
    def __init__(self, state: SearchState, context: ProposerContext) -> None:
        self._state, self._context = state, context
        self._start = self._latest = state.leader
        self._suspects = Suspects(state.slots)
        self._steps = self._misses = self._unusable = 0

    def may_go_on(self) -> bool:
        state = self._state
        # The steps so far are lost if another round leaves too few calls for their race.
        runs = state.training.most_runs(_FAILURES_SHOWN) + _FAILURES_SHOWN + 1
        reserve = runs * state.evaluation.calls_per_case if self._steps else 0
        return (
            not state.is_solved
            and state.calls + reserve < self._context.until_calls
            and self._unusable < _MOST_UNUSABLE + len(state.slots) - 1
            and self._misses < self._context.patience
        )

    def step(self) -> None:
        state, latest = self._state, self._latest
        self._misses += 1
        self._unusable += 1
        trials = state.training.failures(latest.revision, _FAILURES_SHOWN)
        good = [it for it in trials if state.objective.is_best(it[1])]
        if not (failures := [it for it in trials if it not in good]):
            return
        suspicion = self._suspects.rank(latest, failures)
        address, candidate = self._rewrite(suspicion, good)
        if candidate:
            self._unusable = 0
        if (
            candidate
            and self._helps(candidate, suspicion.trials + good)
            and self._step_to(candidate)
        ):
            self._suspects.helped(address)
        else:
            self._suspects.missed(address, suspicion.trials)

    def race_latest(self) -> None:
        if self._steps:
            self._state.race(self._latest)
            if self._state.leader is self._latest:
                self._misses = 0
            self._latest, self._steps = self._state.leader, 0

    def _rewrite(self, suspicion: Suspicion, good: list[Trial]) -> tuple[str, Candidate | None]:
        state, context, latest = self._state, self._context, self._latest
        assert context.brain
        slots = {state.slots[address].label: address for address in suspicion.addresses}
        first, *others = (
            NamedText(label, state.slots[address].text_in(latest.prompts[address]))
            for label, address in slots.items()
        )
        slot = state.slots[suspicion.addresses[0]]
        runs = [
            state.training.describe(*trial, self._suspects.blame_of(latest, trial))
            for trial in suspicion.trials
        ] + [state.training.describe(*trial) for trial in good]
        request = RewriteRequest(
            first.text,
            slot.template,
            runs,
            context.advice,
            kind=slot.role.kind,
            label=slot.label,
            others=others,
        )
        try:
            rewrite = rewrite_prompt(context.brain, request, context.read_remarks)
        except UnusableReply as fault:
            state.record(NAME, f"new {slot.label}", AttemptStatus.FAILED, str(fault))
            return suspicion.addresses[0], None
        address = slots[rewrite.label]
        prompt = state.slots[address].with_text(latest.prompts[address], rewrite.text)
        if candidate := state.admit(NAME, {address: prompt}, latest):
            candidate.parent = self._start
        return address, candidate

    def _helps(self, candidate: Candidate, trials: list[Trial]) -> bool:
        state = self._state
        rollouts = state.train(candidate.revision, [case for case, _ in trials])
        if sum(state.objective.gains([rollout for _, rollout in trials], rollouts)) > 0:
            return True
        if all(map(state.objective.is_scored, rollouts)):
            state.settle(candidate, AttemptStatus.LOST, "It did no better on training cases.")
        else:
            reason = "It could not be measured on its training cases."
            state.settle(candidate, AttemptStatus.UNFINISHED, reason)
        return False

    def _step_to(self, candidate: Candidate) -> bool:
        state, latest = self._state, self._latest
        state.settle(candidate, AttemptStatus.UNFINISHED, "The search ended before its race did.")
        if not state.race_until(candidate, latest, _SCREEN_CASES):
            return False
        # Its training cases were picked because its parent failed them, so luck alone often gets a
        # harmful rewrite this far, and every later step would inherit the harm.
        screened = candidate.validation[:_SCREEN_CASES]
        if sum(state.objective.gains(latest.validation, screened)) < 0:
            reason = "On the first validation cases it did worse than what it builds on."
            state.settle(candidate, AttemptStatus.LOST, reason)
            return False
        if self._steps:
            assert candidate.attempt
            reason = f"Attempt {candidate.attempt.number} builds on it."
            state.settle(latest, AttemptStatus.UNFINISHED, reason)
        self._latest, self._steps = candidate, self._steps + 1
        if self._steps >= _STEPS_TO_A_RACE or state.objective.typical(candidate.validation) == 1:
            self.race_latest()
        return True
