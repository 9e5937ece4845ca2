"""Proposes instructions that the brain writes after reading failures, in gepa's loop.

Left to itself gepa spends most calls on validating every step. Here a step that helps on training
cases need only be no worse on the first validation cases, and the full race comes every few steps.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.state import GEPAState

from app.domain.changes import AttemptStatus, RewriteRequest, UnusableReply, rewrite_prompt
from app.domain.datasets import Case, Split
from app.domain.execution import Rollout
from app.domain.search.state import Candidate, ProposerContext, SearchState
from app.domain.search.training import Trial
from app.slots import instruction, with_instruction

log = logging.getLogger(__name__)

NAME = "reflection"
_FAILURES_SHOWN = 4
_SCREEN_CASES = 24
_STEPS_TO_A_RACE = 3
# Rounds in a row that gave no candidate at all.
_MOST_UNUSABLE = 4
_MOST_ROUNDS = 100

Texts = dict[str, str]
Feedback = Mapping[str, Sequence[Mapping[str, Any]]]


def propose(state: SearchState, context: ProposerContext) -> None:
    """Propose instructions for the leader, so that they add to the swaps and examples that won."""
    adapter = _GepaAdapter(state, context)
    optimize(
        seed_candidate=_texts(state.leader),
        trainset=list(state.cases.train),
        valset=list(state.cases.validation[:_SCREEN_CASES]),
        adapter=adapter,  # type: ignore[arg-type]  # It wants propose_new_texts as an attribute.
        candidate_selection_strategy=adapter,
        batch_sampler=adapter,
        stop_callbacks=adapter.should_stop,
        logger=adapter,
    )
    adapter.finish()


class _GepaAdapter:
    """gepa's adapter, and its choice of what to build on and which cases to show."""

    def __init__(self, state: SearchState, context: ProposerContext) -> None:
        self._state, self._context = state, context
        self._start = self._latest = state.leader
        self._summary = self._start.followed_by("new instruction")
        self._candidates = {_key(_texts(self._start)): self._start}
        self._places = {case.id: place for place, case in enumerate(state.cases.train)}
        self._rounds = self._steps = self._misses = self._unusable = 0
        self._error: Exception | None = None

    def should_stop(self, gepa_state: object) -> bool:
        self._rounds += 1
        # The steps so far are lost if another round leaves too few calls for their race.
        runs = self._state.training.most_runs(_FAILURES_SHOWN) + _FAILURES_SHOWN + 1
        reserve = runs * self._state.evaluation.calls_per_case if self._steps else 0
        return (
            self._error is not None
            or self._state.is_solved
            or self._state.calls + reserve >= self._context.until_calls
            or self._unusable >= _MOST_UNUSABLE
            or self._misses >= self._context.patience
            or self._rounds > _MOST_ROUNDS
        )

    def finish(self) -> None:
        self._race_latest()
        if self._error:
            raise self._error

    def select_candidate_idx(self, state: GEPAState[None, int]) -> int:
        return state.program_candidates.index(_texts(self._latest))

    def next_minibatch_ids(self, loader: object, state: object) -> list[int]:
        trials = self._state.training.failures(self._latest.revision, _FAILURES_SHOWN)
        self._unusable += not trials
        return [self._places[case.id] for case, _ in trials]

    def evaluate(
        self, batch: list[Case], candidate: Texts, capture_traces: bool = False
    ) -> EvaluationBatch[Trial, None]:
        known, trials = self._candidates[_key(candidate)], []
        if batch and batch[0].split is Split.VALIDATION:
            if known is not self._latest:
                self._step_to(known)
            rollouts = known.validation[: len(batch)]
        else:
            trials = list(zip(batch, self._state.train(known.revision, batch), strict=True))
            rollouts = [self._state.objective.read(*trial) for trial in trials]
            if known is not self._latest:
                self._mark_lost(known, rollouts)
        scores = [*map(self._gepa_score, rollouts), *[0.0] * (len(batch) - len(rollouts))]
        return EvaluationBatch([None] * len(batch), scores, trials)

    def make_reflective_dataset(
        self,
        candidate: Texts,
        eval_batch: EvaluationBatch[Trial, None],
        components_to_update: list[str],
    ) -> Feedback:
        trials = eval_batch.trajectories or []
        records = [self._state.training.describe(*trial) for trial in trials]
        return dict.fromkeys(components_to_update, records)

    def propose_new_texts(
        self, candidate: Texts, reflective_dataset: Feedback, components_to_update: list[str]
    ) -> Texts:
        self._misses += 1
        self._unusable += 1
        path, context = components_to_update[0], self._context
        assert context.brain
        template = self._state.templates[path]
        request = RewriteRequest(
            candidate[path], template, reflective_dataset[path], context.advice
        )
        try:
            text = rewrite_prompt(context.brain, request, context.read_remarks)
            return {path: text} if self._admit(path, text) else {}
        except UnusableReply as fault:
            self._state.record(NAME, self._summary, AttemptStatus.FAILED, str(fault))
        # gepa would swallow it and ask again, also for a spent budget or a lost lease.
        except Exception as error:
            self._error = error
        return {}

    def log(self, message: str) -> None:
        log.debug(message)

    def _admit(self, path: str, text: str) -> bool:
        start = self._start
        prompts = {**self._latest.prompts, path: with_instruction(self._latest.prompts[path], text)}
        admitted = self._state.admit(NAME, self._summary, start.add_examples(prompts), start)
        if admitted:
            self._unusable = 0
            admitted.prompts, admitted.add_examples = prompts, start.add_examples
            self._candidates[_key(_texts(admitted))] = admitted
        return admitted is not None

    def _mark_lost(self, candidate: Candidate, rollouts: list[Rollout]) -> None:
        """Mark the candidate as lost. gepa reopens it if it asks for validation."""
        if all(map(self._state.objective.is_scored, rollouts)):
            self._state.settle(candidate, AttemptStatus.LOST, "It did no better on training cases.")
        else:
            reason = "It could not be measured on its training cases."
            self._state.settle(candidate, AttemptStatus.UNFINISHED, reason)

    def _step_to(self, candidate: Candidate) -> None:
        state, latest = self._state, self._latest
        state.settle(candidate, AttemptStatus.UNFINISHED, "The search ended before its race did.")
        if not state.race_until(candidate, latest, _SCREEN_CASES):
            return
        # Its training cases were picked because its parent failed them, so luck alone often gets a
        # harmful rewrite this far, and every later step would inherit the harm.
        screened = candidate.validation[:_SCREEN_CASES]
        if sum(state.objective.gains(latest.validation, screened)) < 0:
            reason = "On the first validation cases it did worse than what it builds on."
            state.settle(candidate, AttemptStatus.LOST, reason)
            return
        if self._steps:
            assert candidate.attempt
            reason = f"Attempt {candidate.attempt.number} builds on it."
            state.settle(latest, AttemptStatus.UNFINISHED, reason)
        self._latest, self._steps = candidate, self._steps + 1
        if self._steps >= _STEPS_TO_A_RACE or state.objective.typical(candidate.validation) == 1:
            self._race_latest()

    def _race_latest(self) -> None:
        if self._steps:
            self._state.race(self._latest)
            if self._state.leader is self._latest:
                self._misses = 0
            self._latest, self._steps = self._state.leader, 0

    def _gepa_score(self, rollout: Rollout) -> float:
        """Return the score from 0 to 1 that gepa needs. An unknown value is 0."""
        objective = self._state.objective
        value = objective.value(rollout)
        if value is None or not objective.goal.is_amount:
            return value or 0.0
        typical = objective.typical(self._state.baseline.validation) or 1.0
        return typical / (typical + value)


def _texts(candidate: Candidate) -> Texts:
    return {path: instruction(prompt) for path, prompt in candidate.prompts.items()}


def _key(texts: Texts) -> tuple[tuple[str, str], ...]:
    return tuple(sorted(texts.items()))
