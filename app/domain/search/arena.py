"""Where proposers bring candidates: gates, the race on validation, and the record of attempts.

A resumed search runs again from its start on recorded calls. So nothing here may depend on the
clock or on the task's total spend, and every write must be repeatable.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID, uuid5

from app.core.text import storable
from app.domain.evaluation.bench import Bench
from app.domain.evaluation.models import Case
from app.domain.evaluation.preflight import explain_failure
from app.domain.evaluation.results import Result, mean_score
from app.domain.search.gates import Gates, Prompts, Refused
from app.domain.search.models import Attempt, AttemptStatus
from app.domain.tasks.run import TaskRun
from app.scanner.slots.slot import Slot
from app.stats.paired import clearly_behind

_RACE_FROM = 12


@dataclass(eq=False)
class Candidate:
    prompts: Prompts
    revision: str
    attempt: Attempt | None = None
    validation: list[Result] = field(default_factory=list)
    # Makes the same change to other prompts, so that a later proposer can build on it.
    reapply: Callable[[Prompts], Prompts] = dict
    # The candidate whose change this one adds to.
    parent: "Candidate | None" = None

    def differences(self, other: "Candidate") -> list[float]:
        return [
            mine.score - theirs.score
            for mine, theirs in zip(self.validation, other.validation, strict=False)
            if mine.score is not None and theirs.score is not None
        ]


@dataclass(frozen=True)
class SearchCases:
    train: Sequence[Case]
    validation: Sequence[Case]


class Arena:
    def __init__(
        self,
        run: TaskRun,
        bench: Bench,
        evaluator_id: UUID,
        slots: Mapping[str, Slot],
        cases: SearchCases,
    ) -> None:
        self.run, self.bench, self.cases = run, bench, cases
        self._evaluator_id = evaluator_id
        self._gates = Gates(slots, cases.train, cases.validation)
        self.templates = {address: slot.template for address, slot in slots.items()}
        prompts = {address: slot.plain for address, slot in slots.items()}
        self.baseline = Candidate(prompts, bench.source.base.revision)
        self.attempts: list[Attempt] = []
        self.notes: list[str] = []
        self._contenders: list[Candidate] = []
        self._revisions = {self.baseline.revision}
        self._asked: set[tuple[str, UUID]] = set()

    @property
    def calls(self) -> int:
        return len(self._asked)

    @property
    def ranking(self) -> list[Candidate]:
        """Those that beat the baseline on validation, best first."""
        return sorted(self._contenders, key=lambda rival: -sum(rival.differences(self.baseline)))

    @property
    def leader(self) -> Candidate:
        return next(iter(self.ranking), self.baseline)

    @property
    def is_solved(self) -> bool:
        return mean_score(self.leader.validation) == 1

    def measure_baseline(self) -> None:
        results = self.score(self.baseline, self.cases.validation, "Measuring the baseline")
        unscored = [result for result in results if result.score is None]
        if len(unscored) > len(results) / 2:
            raise explain_failure(self.bench, unscored[0])
        self.baseline.validation = results

    def admit(self, proposer: str, summary: str, prompts: Prompts) -> Candidate | None:
        """None when a gate refuses it."""
        try:
            files = self._gates.files_for(prompts)
            revision = self.bench.source.commit(files) if files else self.baseline.revision
            if revision in self._revisions:
                raise Refused("It is the same as the baseline or an earlier candidate.")
        except Refused as refusal:
            self.record(proposer, summary, AttemptStatus.REFUSED, str(refusal))
            return None
        self._revisions.add(revision)
        attempt = self._new_attempt(proposer, summary)
        attempt.revision, attempt.patch = revision, self.bench.source.patch(revision)
        self._save(attempt, AttemptStatus.UNFINISHED, "The search ended before it was measured.")
        return Candidate(prompts, revision, attempt)

    def record(self, proposer: str, summary: str, status: AttemptStatus, reason: str) -> None:
        """For a proposal that never became a candidate."""
        self._save(self._new_attempt(proposer, summary), status, reason)

    def score(self, candidate: Candidate, cases: Sequence[Case], stage: str) -> list[Result]:
        self._asked.update((candidate.revision, case.id) for case in cases)
        return list(self.bench.results(candidate.revision, cases, stage))

    def race(self, candidate: Candidate) -> None:
        """Runs it on validation until it finishes, or is clearly behind the leader."""
        assert candidate.attempt
        leader, cases = self.leader, self.cases.validation
        stage = f"Attempt {candidate.attempt.number}: {candidate.attempt.summary}"
        for result, case in zip(
            self.bench.results(candidate.revision, cases, stage), cases, strict=True
        ):
            self._asked.add((candidate.revision, case.id))
            candidate.validation.append(result)
            done = len(candidate.validation)
            if _RACE_FROM <= done < len(cases) and clearly_behind(candidate.differences(leader)):
                reason = "It fell clearly behind, and was stopped early."
                self.settle(candidate, AttemptStatus.LOST, reason)
                return
        parent = candidate.parent
        if sum(candidate.differences(self.baseline)) <= 0:
            self.settle(candidate, AttemptStatus.LOST, "It did not beat the baseline.")
        # Otherwise a worthless edit could win by one lucky case, and ride on its parent's gain.
        elif parent and parent.attempt and not clearly_behind(parent.differences(candidate)):
            reason = f"It added nothing clear to attempt {parent.attempt.number}."
            self.settle(candidate, AttemptStatus.LOST, reason)
        else:
            self._contenders.append(candidate)
            self.settle(
                candidate, AttemptStatus.CONTENDER, "It beat the baseline, but not the leader."
            )

    def settle(self, candidate: Candidate, status: AttemptStatus, reason: str) -> None:
        assert candidate.attempt
        candidate.attempt.validation_score = mean_score(candidate.validation)
        candidate.attempt.validation_cases = len(candidate.validation)
        self._save(candidate.attempt, status, reason)

    def _new_attempt(self, proposer: str, summary: str) -> Attempt:
        number = len(self.attempts) + 1
        attempt = Attempt(
            id=uuid5(self.run.id, str(number)),
            task_id=self.run.id,
            evaluator_id=self._evaluator_id,
            number=number,
            proposer=proposer,
            summary=summary,
            base_revision=self.baseline.revision,
        )
        self.attempts.append(attempt)
        return attempt

    def _save(self, attempt: Attempt, status: AttemptStatus, reason: str) -> None:
        attempt.status, attempt.reason = status, storable(reason)
        with self.run.fenced() as session:
            session.merge(attempt)
