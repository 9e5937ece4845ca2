"""The state of one search: its candidates, their race on validation, and their attempts.

A resumed search runs again from its start on recorded calls. So nothing here may depend on the
clock or on the task's total spend, and every write must be repeatable.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from statistics import fmean
from typing import Protocol
from uuid import UUID

from app.core.text import shorten, storable
from app.domain.changes import (
    Adviser,
    Attempt,
    AttemptStatus,
    AttemptStore,
    CandidateRefused,
    Files,
    Gates,
    Prompts,
    means,
)
from app.domain.datasets import Case
from app.domain.execution import Environment, Rollout
from app.domain.search.objective import Objective
from app.domain.search.prior_attempts import PriorAttempts, replay_of, rollouts_in
from app.domain.search.training import Training
from app.domain.tasks import BudgetSpent, MeteredBrain, TaskRun
from app.slots import Slot, Value
from app.stats import clearly_behind
from schemas.verdicts import QualityBasis

_LONGEST_SUMMARY = 300
_RACE_FROM = 12
_LOOK_EVERY = 4


class RevisionStore(Protocol):
    def read(self, path: str) -> bytes | None: ...

    def commit(self, files: Files) -> str: ...

    def patch(self, revision: str) -> bytes: ...


class CandidateRunner(Protocol):
    @property
    def calls_per_case(self) -> int: ...

    def results(self, revision: str, cases: Sequence[Case], stage: str) -> Iterator[Rollout]: ...

    def failed_check(self, revision: str) -> str | None: ...


class SearchBudget(Protocol):
    def holding_back(self, calls: int) -> AbstractContextManager[None]: ...

    def shortfall(self, calls: int) -> BudgetSpent | None: ...


@dataclass(eq=False)
class Candidate:
    revision: str
    files: Files
    # Its prompts before examples are added, and what adds those. So a new instruction keeps them.
    prompts: Prompts
    add_examples: Callable[[Prompts], Prompts] = dict
    attempt: Attempt | None = None
    validation: list[Rollout] = field(default_factory=list)
    # The candidate whose change this one adds to.
    parent: "Candidate | None" = None

    @property
    def summary(self) -> str:
        return self.attempt.summary if self.attempt else ""

    def followed_by(self, change: str) -> str:
        """The summary of a candidate that adds this change."""
        return ", ".join(dict.fromkeys(filter(None, [*self.summary.split(", "), change])))


@dataclass(frozen=True)
class Workspace:
    """What editing code takes."""

    task: TaskRun
    environment: Environment
    owned_paths: list[str]
    brain: MeteredBrain
    mask: Callable[[str], str]


@dataclass(frozen=True)
class ProposerContext:
    brain: Adviser | None = None
    workspace: Workspace | None = None
    # For the brain: the goal, the owner's details and the recalled lessons.
    advice: str = ""
    # Records which lessons a reply used and rejected, and gives the rest of it.
    heard: Callable[[str], str] = str
    # How many rewrites in a row may give no new leader.
    patience: int = 16
    swaps: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    # Whether each case's expected answer is one that the agent could give.
    has_examples: bool = False
    # Whether the scorer compares an output with its label, so that its form can make it fail.
    compares_text: bool = False
    # Asks a person whether to search despite a doubt about the baseline.
    confirm: Callable[[str], bool] = lambda _: True
    # No candidate is begun once the search has made so many calls.
    until_calls: int = 0


class BaselineUnscored(Exception):
    def __init__(self, example: Rollout) -> None:
        self.example = example


@dataclass(frozen=True)
class SearchCases:
    train: Sequence[Case]
    validation: Sequence[Case]
    # How many the dataset has, where `validation` is a sample of them.
    validation_total: int = 0


@dataclass(frozen=True)
class SearchProblem:
    base_revision: str
    slots: Mapping[str, Slot]
    cases: SearchCases
    objective: Objective
    earlier: PriorAttempts = field(default_factory=PriorAttempts)


class SearchState:
    def __init__(
        self,
        contest: SearchProblem,
        source: RevisionStore,
        evaluation: CandidateRunner,
        store: AttemptStore,
    ) -> None:
        self.source, self.evaluation, self._store = source, evaluation, store
        self.cases, self.slots = contest.cases, contest.slots
        self.objective, self.earlier = contest.objective, contest.earlier
        self._gates = Gates(self.slots, self.cases.train, self.cases.validation)
        self.templates = {address: slot.template for address, slot in self.slots.items()}
        self.baseline = Candidate(contest.base_revision, {}, self._gates.prompts_in({}))
        self.training = Training(
            self.cases.train, self.objective, self.train, self.earlier.searches
        )
        self.attempts: list[Attempt] = []
        self.notes: list[str] = []
        # Those that beat the baseline on validation, best first.
        self.ranking: list[Candidate] = []
        self.revisions = {self.baseline.revision}
        self._asked: set[tuple[str, UUID]] = set()

    @property
    def calls(self) -> int:
        return len(self._asked) * self.evaluation.calls_per_case

    @property
    def leader(self) -> Candidate:
        return next(iter(self.ranking), self.baseline)

    @property
    def is_solved(self) -> bool:
        best = 0 if self.objective.goal.is_amount else 1
        return self.objective.typical(self.leader.validation) == best

    def measure_baseline(self) -> None:
        cases, unscored = self.cases.validation, []
        for case, result in self._run(self.baseline.revision, cases, "Measuring the baseline"):
            self.baseline.validation.append(rollout := self.objective.read(case, result))
            if self.objective.value(rollout) is None:
                unscored.append(result)
        if len(unscored) > len(cases) / 2:
            raise BaselineUnscored(unscored[0])

    def admit(
        self, proposer: str, summary: str, prompts: Prompts, parent: Candidate | None = None
    ) -> Candidate | None:
        """Writes the prompts into the parent's files. None when it is refused, or lost before."""
        try:
            files = self._gates.files_for(prompts, parent.files if parent else {})
            return self._enter(proposer, summary, files, prompts, parent)
        except CandidateRefused as refusal:
            self.record(proposer, summary, AttemptStatus.REFUSED, str(refusal))
            return None

    def admit_files(
        self, proposer: str, summary: str, files: Files, parent: Candidate | None = None
    ) -> Candidate | None:
        """The same for whole files. Which paths may change is for the proposer to check."""
        files = {**(parent.files if parent else {}), **files}
        try:
            self.require_sound(files)
            return self._enter(proposer, summary, files, self._gates.prompts_in(files), parent)
        except CandidateRefused as refusal:
            self.record(proposer, summary, AttemptStatus.REFUSED, str(refusal))
            return None

    def require_sound(self, files: Files) -> None:
        """Raise Refused for files that break a prompt or quote a case."""
        self._gates.require_sound(files, self.source.read)

    def record(self, proposer: str, summary: str, status: AttemptStatus, reason: str) -> None:
        """For a proposal that never became a candidate."""
        self._save(self._new_attempt(proposer, summary), status, reason)

    def train(self, revision: str, cases: Sequence[Case]) -> list[Rollout]:
        return [result for _, result in self._run(revision, cases, "Trying training cases")]

    def evidence(self, candidate: Candidate, count: int = 6) -> str:
        """How it does on some training cases, mostly those with room for a gain."""
        trials = self.training.troubles(candidate.revision, count)
        records = [self.training.describe(*trial) for trial in trials]
        return "\n\n".join(
            "\n".join(f"{name}: {text}" for name, text in record.items()) for record in records
        )

    def race(self, candidate: Candidate) -> None:
        """Runs it on validation until it finishes or has clearly lost, and settles its attempt."""
        if not self.keeps_up(candidate, self.leader, len(self.cases.validation)):
            return
        if sum(map(self.objective.is_scored, candidate.validation)) < len(candidate.validation) / 2:
            unknown = f"Its {self.objective.goal.name} is unknown for most validation cases."
            self.settle(candidate, AttemptStatus.UNFINISHED, unknown)
        elif reason := why_lost(self.objective, candidate, self.baseline):
            self.settle(candidate, AttemptStatus.LOST, reason)
        # Now, since others would be measured against it and built on it.
        elif failure := self.evaluation.failed_check(candidate.revision):
            self.settle(candidate, AttemptStatus.REFUSED, f"The project's check {failure}")
        else:
            self.ranking.append(candidate)
            self.ranking.sort(key=self.effect, reverse=True)
            reason = "It beat the baseline, but not the leader."
            self.settle(candidate, AttemptStatus.CONTENDER, reason)

    def keeps_up(self, candidate: Candidate, rival: Candidate, until: int) -> bool:
        """Runs the first so many validation cases, unless it clearly loses before."""
        assert candidate.attempt
        stage = f"Attempt {candidate.attempt.number}: {candidate.attempt.summary}"
        cases = self.cases.validation[len(candidate.validation) : until]
        for case, result in self._run(candidate.revision, cases, stage) if cases else ():
            candidate.validation.append(self.objective.read(case, result))
            if len(candidate.validation) < len(self.cases.validation) and (
                reason := why_stop(self.objective, candidate, rival, self.baseline)
            ):
                self.settle(candidate, AttemptStatus.LOST, reason)
                return False
        return True

    def effect(self, candidate: Candidate) -> float:
        return self.objective.effect(self.baseline.validation, candidate.validation)

    def settle(self, candidate: Candidate, status: AttemptStatus, reason: str) -> None:
        attempt, measured = candidate.attempt, means(candidate.validation)
        assert attempt
        attempt.validation_score = measured.score
        attempt.validation_cases = len(candidate.validation)
        both = {**vars(measured), "baseline": vars(means(self.baseline.validation))}
        attempt.validation = both if candidate.validation else None
        attempt.replay = (
            replay_of(candidate.files, candidate.validation) if candidate in self.ranking else None
        )
        self._save(attempt, status, reason)

    def _run(
        self, revision: str, cases: Sequence[Case], stage: str
    ) -> Iterator[tuple[Case, Rollout]]:
        for result, case in zip(
            self.evaluation.results(revision, cases, stage), cases, strict=True
        ):
            self._asked.add((revision, case.id))
            yield case, result

    def _enter(
        self, proposer: str, summary: str, files: Files, prompts: Prompts, parent: Candidate | None
    ) -> Candidate | None:
        changed = {path: new for path, new in files.items() if new != self.source.read(path)}
        revision = self.source.commit(changed) if changed else self.baseline.revision
        if revision in self.revisions:
            raise CandidateRefused("It is the same as the baseline or an earlier candidate.")
        self.revisions.add(revision)
        attempt, before = self._new_attempt(proposer, summary), self.earlier.of(revision)
        attempt.revision, attempt.patch = revision, self.source.patch(revision)
        attempt.earlier_attempt_id = before.id if before else None
        if before and before.status is AttemptStatus.LOST:
            reason = f"It already lost in an earlier search, and was not run. {before.reason}"
            self._save(attempt, AttemptStatus.SKIPPED, reason)
            return None
        candidate = Candidate(revision, changed, prompts, attempt=attempt, parent=parent)
        if before and before.replay and not self.objective.goal.drifts:
            candidate.validation = rollouts_in(before.replay)[: len(self.cases.validation)]
        self._save(attempt, AttemptStatus.UNFINISHED, "The search ended before it was measured.")
        return candidate

    def _new_attempt(self, proposer: str, summary: str) -> Attempt:
        attempt = Attempt(
            number=len(self.attempts) + 1,
            proposer=proposer,
            summary=storable(shorten(summary, _LONGEST_SUMMARY)),
            base_revision=self.baseline.revision,
            validation_cases=0,
        )
        self.attempts.append(attempt)
        return attempt

    def _save(self, attempt: Attempt, status: AttemptStatus, reason: str) -> None:
        attempt.status, attempt.reason = status, storable(reason)
        self._store.save(attempt)


def why_stop(
    objective: Objective, candidate: Candidate, leader: Candidate, baseline: Candidate
) -> str | None:
    if len(candidate.validation) < _RACE_FROM or len(candidate.validation) % _LOOK_EVERY:
        return None
    if clearly_behind(objective.gains(leader.validation, candidate.validation)):
        return "It fell clearly behind, and was stopped early."
    changes = _quality_changes(objective, candidate, baseline)
    if clearly_behind([change + objective.margin / 2 for change in changes]):
        return _harm(objective, changes)
    return None


def why_lost(objective: Objective, candidate: Candidate, baseline: Candidate) -> str | None:
    effect = objective.effect(baseline.validation, candidate.validation)
    # An amount never ties, so half of the candidates that change nothing would pass a bar of 0.
    if effect <= (objective.min_effect / 2 if objective.goal.is_amount else 0):
        return "It did not beat the baseline."
    changes = _quality_changes(objective, candidate, baseline)
    # The holdout's bound lies well below the mean, so half the margin is all that can pass there.
    if changes and fmean(changes) < -objective.margin / 2:
        return _harm(objective, changes)
    parent = candidate.parent
    # Otherwise a worthless edit could win by one lucky case, and ride on its parent's gain.
    if parent and parent.attempt:
        losses = [-gain for gain in objective.gains(parent.validation, candidate.validation)]
        if not clearly_behind(losses):
            return f"It added nothing clear to attempt {parent.attempt.number}."
    return None


def _quality_changes(
    objective: Objective, candidate: Candidate, baseline: Candidate
) -> list[float]:
    if not objective.guards_quality or objective.margin >= 1:
        return []
    return objective.quality_changes(baseline.validation, candidate.validation)


def _harm(objective: Objective, changes: list[float]) -> str:
    if objective.basis is QualityBasis.SAME_ANSWERS:
        return f"It changed {-fmean(changes):.0%} of the answers, and nothing can score those."
    return f"It lost {-100 * fmean(changes):.0f} points of quality."
