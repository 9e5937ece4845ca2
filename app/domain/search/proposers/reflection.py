"""Proposes texts that the brain writes after reading failures.

In each round it writes a few rewrites, each for other failures. What helps of them on training
cases is merged, and becomes the next round's parent if it is no worse on the first validation
cases. The full race, which takes most calls, comes every few steps.
"""

from collections.abc import Generator, Sequence

from app.core.errors import Unavailable
from app.domain.changes import (
    AttemptStatus,
    NamedText,
    Prompts,
    RewriteRequest,
    Undecided,
    UnusableReply,
    rewrite_prompt,
)
from app.domain.search.problem import ProposerContext
from app.domain.search.racing import Candidate
from app.domain.search.state import SearchState
from app.domain.search.suspects import Suspects, Suspicion
from app.domain.search.training import Trial
from app.domain.search.trimming import TriedRewrite, Trimmer
from app.stats import lead

NAME = "reflection"
# How many rewrites each round has. The first rounds often change the whole text, and those cannot
# be merged. The last number holds for all later rounds.
_WIDTHS = (1, 1, 2, 3)
# A round's failures are shared among its rewrites.
_FAILURES_A_REWRITE, _FEWEST_FAILURES = 3, 6
# About what one failure takes: to find it, to try a rewrite on it, and to trim that.
_RUNS_A_FAILURE = 4
_SCREEN_CASES = 24
# By how many standard errors a step may trail on those, if each of its edits has proved needed.
_TRIMMED_ALLOWANCE = 1.0
_STEPS_TO_A_RACE = 4
_RACES_WITHOUT_GAIN = 2
# How many rewrites in a row may give no step. A tiny model is slow at them, and seldom helps.
_PATIENCE, _TINY_PATIENCE = 16, 2
# Proposals in a row that gave no candidate at all.
_MOST_UNUSABLE = 4


def propose(state: SearchState, context: ProposerContext) -> Generator[None]:
    """Propose texts for the leader, so that they add to the swaps and examples that won."""
    reflection = _Reflection(state, context)
    reflection.take_turn()
    while not reflection.is_exhausted:
        yield
        reflection.take_turn()


class _Reflection:
    def __init__(self, state: SearchState, context: ProposerContext) -> None:
        assert context.brain
        self._state, self._context, self._brain = state, context, context.brain
        # The last leader that another proposer made, the leader last seen, and the next parent.
        self._start = self._leader = self._latest = state.leader
        self._suspects, self._can_merge = Suspects(state.slots), True
        self._rounds = self._steps = self._misses = self._unusable = self._lost_races = 0
        # Rewrites of which only some edits were kept. The others may help on later failures.
        self._trimmed: list[Candidate] = []

    @property
    def is_exhausted(self) -> bool:
        return (
            self._unusable >= _MOST_UNUSABLE + len(self._state.slots) - 1
            or self._misses >= (_TINY_PATIENCE if self._brain.profile.is_tiny else _PATIENCE)
            or self._lost_races >= _RACES_WITHOUT_GAIN
        )

    def take_turn(self) -> None:
        """Make rounds until a race is due or the turn's calls are spent, and race the result."""
        if self._state.leader is not self._leader:
            self._start = self._latest = self._state.leader
        try:
            self._round()
            while not (self.is_exhausted or self._is_race_due()) and self._affordable_rewrites():
                self._round()
        except Unavailable:
            self._race()
            raise
        self._race()

    def _affordable_rewrites(self) -> int:
        """Return how many the turn can still pay for. Steps are lost without calls for a race."""
        return max(0, self._state.runs_left // (_RUNS_A_FAILURE * _FAILURES_A_REWRITE))

    def _is_race_due(self) -> bool:
        is_perfect = all(map(self._state.objective.is_best, self._latest.validation))
        return self._steps >= _STEPS_TO_A_RACE or (self._steps > 0 and is_perfect)

    def _round(self) -> None:
        state, parent, is_tiny = self._state, self._latest, self._brain.profile.is_tiny
        affordable = max(self._affordable_rewrites(), 1)
        width = 1 if is_tiny else min(_WIDTHS[min(self._rounds, len(_WIDTHS) - 1)], affordable)
        count = max(width * _FAILURES_A_REWRITE, 0 if is_tiny else _FEWEST_FAILURES)
        count = min(count, affordable * _FAILURES_A_REWRITE)
        # Of rewrites that cannot be merged only one is kept, so that one should see every failure.
        width = width if self._can_merge else 1
        self._rounds += 1
        left = state.training.failures(parent.revision, count, state.runs_left - count)
        self._unusable += not left
        rewrites: list[TriedRewrite] = []
        for _ in range(width):
            if left and not self.is_exhausted:
                suspicion = self._suspects.rank(parent, left, count // width)
                left = [trial for trial in left if trial not in suspicion.trials]
                rewrites += filter(None, [self._rewrite(suspicion)])
        trimmer = Trimmer(state, parent, rewrites)
        # An amount has no cured cases, and each new prompt costs a local model its cache.
        is_dear = is_tiny or state.evaluation.has_only_a_local_model
        kept = trimmer.useful(may_trim=not (is_dear or state.objective.goal.is_amount))
        self._can_merge = trimmer.has_small_edits()
        merged = self._merge(trimmer, kept) if kept else None
        if merged and self._step_to(merged, all(rewrite.is_trimmed for rewrite in kept)):
            self._misses = 0
            for rewrite in kept:
                self._suspects.helped(rewrite.address)

    def _rewrite(self, suspicion: Suspicion) -> TriedRewrite | None:
        self._misses += 1
        self._unusable += 1
        if not suspicion.addresses:
            return None
        state, latest, address = self._state, self._latest, suspicion.addresses[0]
        state.training.mark_shown(suspicion.trials)
        good = state.training.successes(latest.revision)[:1]
        try:
            request = self._request(suspicion, good)
            rewrite = rewrite_prompt(self._brain, request, self._context.read_remarks)
        except UnusableReply as fault:
            summary = f"new {state.slots[address].label}"
            state.record(NAME, summary, AttemptStatus.FAILED, str(fault))
            self._suspects.tried(address, suspicion.trials)
            return None
        address = next(at for at, slot in state.slots.items() if slot.label == rewrite.label)
        self._suspects.tried(address, suspicion.trials)
        prompt = state.slots[address].with_text(latest.prompts[address], rewrite.text)
        if not (candidate := self._admit({**latest.prompts, address: prompt})):
            return None
        self._unusable = 0
        return TriedRewrite(candidate, address, suspicion.trials)

    def _admit(self, prompts: Prompts) -> Candidate | None:
        """Return a new candidate, or the trimmed rewrite that the brain has now written again."""
        for candidate in self._trimmed:
            if candidate.prompts == prompts and candidate.parent is not self._latest:
                self._trimmed.remove(candidate)
                return candidate
        return self._state.admit(NAME, prompts, self._latest)

    def _request(self, suspicion: Suspicion, good: Sequence[Trial]) -> RewriteRequest:
        state, latest = self._state, self._latest
        first, *others = (
            NamedText(state.slots[at].label, state.slots[at].text_in(latest.prompts[at]))
            for at in suspicion.addresses
        )
        runs = [
            state.training.describe(*trial, self._suspects.blame_of(latest, trial))
            for trial in suspicion.trials
        ]
        runs += [state.training.describe(*trial) for trial in good]
        slot = state.slots[suspicion.addresses[0]]
        return RewriteRequest(
            first.text,
            slot.template,
            runs,
            self._context.advice,
            kind=slot.role.kind,
            label=slot.label,
            others=others,
        )

    def _merge(self, trimmer: Trimmer, kept: Sequence[TriedRewrite]) -> Candidate | None:
        prompts = trimmer.joined(kept)
        merged = next((it.candidate for it in kept if it.candidate.prompts == prompts), None)
        merged = merged or self._state.admit(NAME, prompts, self._latest)
        for candidate in (it.candidate for it in kept if it.candidate is not merged):
            if merged and merged.attempt:
                reason = f"Attempt {merged.attempt.number} keeps what helped of it."
                self._state.settle(candidate, AttemptStatus.UNFINISHED, reason)
                self._trimmed.append(candidate)
            else:
                reason = "What helped of it was refused, or had been tried."
                self._state.settle(candidate, AttemptStatus.LOST, reason)
        return merged

    def _step_to(self, candidate: Candidate, is_trimmed: bool) -> bool:
        state, latest = self._state, self._latest
        candidate.parent = self._start
        state.settle(candidate, AttemptStatus.UNFINISHED, Undecided.RACING)
        if not state.race_until([candidate], latest, _SCREEN_CASES):
            return False
        # Its training cases were picked because its parent failed them, so luck alone often gets a
        # harmful rewrite this far, and every later step would inherit the harm.
        gains = state.objective.gains(latest.validation, candidate.validation[:_SCREEN_CASES])
        if lead(gains) < -_TRIMMED_ALLOWANCE * is_trimmed:
            reason = "On the first validation cases it did worse than what it builds on."
            state.settle(candidate, AttemptStatus.LOST, reason)
            return False
        if self._steps:
            assert candidate.attempt
            reason = f"Attempt {candidate.attempt.number} builds on it."
            state.settle(latest, AttemptStatus.UNFINISHED, reason)
        self._latest, self._steps = candidate, self._steps + 1
        return True

    def _is_narrowly_ahead(self) -> bool:
        state, latest = self._state, self._latest
        assert latest.attempt
        return (
            latest.attempt.status is AttemptStatus.LOST
            and not state.objective.guards_quality
            and len(latest.validation) == len(state.cases.validation)
            and state.effect(latest) > state.effect(state.leader)
        )

    def _race(self) -> None:
        state = self._state
        if self._steps:
            state.race(self._latest)
            self._lost_races = 0 if state.leader is self._latest else self._lost_races + 1
            self._steps = 0
            # One that is ahead, but not clearly, may get there by another step.
            if not self._is_narrowly_ahead():
                self._latest = state.leader
        self._leader = state.leader
