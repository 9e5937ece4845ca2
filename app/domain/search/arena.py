"""Where proposers bring candidates: gates, the race on validation, and the record of attempts.

A resumed search runs again from its start on recorded calls. So nothing here may depend on the
clock or on the task's total spend, and every write must be repeatable.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from app.core.text import shorten, storable
from app.domain.datasets import Case
from app.domain.execution import Rollout
from app.domain.search.candidates import Candidate
from app.domain.search.gates import CandidateRefused, Gates, Prompts
from app.domain.search.means import means
from app.domain.search.models import Attempt, AttemptStatus
from app.domain.search.objective import Objective
from app.domain.search.protocols import AttemptStore, CandidateRunner, Files, RevisionStore
from app.domain.search.racing import why_lost, why_stop
from app.domain.search.recollection import PriorAttempts, replay_of, rollouts_in
from app.domain.search.training import Training
from app.slots import Slot

_LONGEST_SUMMARY = 300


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
        attempt.replay = replay_of(candidate) if candidate in self.ranking else None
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
