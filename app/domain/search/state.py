"""The state of one search: its candidates, their race on validation, and their attempts.

A resumed search runs again from its start on recorded calls. So nothing here may depend on the
clock or on the task's total spend, and every write must be repeatable.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from uuid import UUID

from app.domain.changes import (
    AttemptLog,
    AttemptStatus,
    AttemptStore,
    CandidateRefused,
    CodeEdit,
    Files,
    Gates,
    Prompts,
    Swap,
    Undecided,
    ValidationMeans,
    means,
)
from app.domain.execution import Rollout
from app.domain.search.prior_attempts import replay_of, rollouts_in
from app.domain.search.problem import CandidateRunner, RevisionStore, SearchProblem
from app.domain.search.racing import Candidate, is_level_or_ahead, next_look, why_lost, why_stop
from app.domain.search.slots import search_slots
from app.domain.search.summaries import describe_change
from app.domain.search.training import Job, Training


class BaselineUnscored(Exception):
    """Most of the baseline's validation cases have no value. It holds one of them."""

    def __init__(self, example: Rollout) -> None:
        self.example = example


class SearchState:
    """Admits proposers' candidates, races them on validation, and records each attempt."""

    def __init__(
        self,
        problem: SearchProblem,
        source: RevisionStore,
        evaluation: CandidateRunner,
        store: AttemptStore,
    ) -> None:
        self.source, self.evaluation = source, evaluation
        self._log = AttemptLog(problem.base_revision, store)
        self.cases = problem.cases
        self.slots = search_slots(problem.slots, problem.roles, self.cases.train)
        self.objective, self.earlier = problem.objective, problem.earlier
        self.gates = Gates(
            problem.slots,
            self.cases.train,
            self.cases.validation,
            problem.customer_words,
            [address for address, role in problem.roles.items() if role.is_description],
        )
        self.baseline = Candidate(problem.base_revision, {}, self.gates.prompts_in({}))
        self.training = Training(
            self.cases.train, self.objective, self._train, self.earlier.searches
        )
        self.attempts = self._log.attempts
        self.notes: list[str] = []
        # Those that beat the baseline on validation, best first.
        self.ranking: list[Candidate] = []
        self.revisions = {self.baseline.revision}
        # No race is begun once the search has made so many calls. Each turn sets it anew.
        self.until_calls = 0
        self._asked: set[tuple[str, UUID]] = set()

    @property
    def calls(self) -> int:
        """How many runs of the agent the search has asked for."""
        return len(self._asked) * self.evaluation.calls_per_case

    @property
    def runs_left(self) -> int:
        """How many more cases this turn may run, apart from one last race."""
        return (self.until_calls - self.calls) // self.evaluation.calls_per_case

    @property
    def races_left(self) -> int:
        """How many more candidates this turn may race to the end."""
        return max(0, ceil(self.runs_left / max(len(self.cases.validation), 1)))

    @property
    def leader(self) -> Candidate:
        """The best candidate so far, or else the baseline."""
        return next(iter(self.ranking), self.baseline)

    @property
    def is_solved(self) -> bool:
        """Whether the leader has the best possible value."""
        best = 0 if self.objective.goal.is_amount else 1
        return self.objective.typical(self.leader.validation) == best

    def measure_baseline(self) -> None:
        """Run the baseline on validation. Raises BaselineUnscored."""
        cases, unscored = self.cases.validation, []
        jobs = [(self.baseline.revision, case) for case in cases]
        for case, result in zip(cases, self._run(jobs, "Measuring the baseline"), strict=True):
            self.baseline.validation.append(rollout := self.objective.read(case, result))
            if self.objective.value(rollout) is None:
                unscored.append(result)
        if len(unscored) > len(cases) / 2:
            raise BaselineUnscored(unscored[0])

    def admit(self, proposer: str, prompts: Prompts, parent: Candidate) -> Candidate | None:
        """Return the parent with these prompts. None if that is refused, or lost before."""
        prompts = {**parent.prompts, **prompts}
        try:
            files = self.gates.files_for(prompts, parent.files)
            return self._enter(proposer, Candidate("", files, prompts, parent.changes), parent)
        except CandidateRefused as refusal:
            summary = describe_change(self.slots, prompts, parent.files, parent.changes)
            self.record(proposer, summary, AttemptStatus.REFUSED, str(refusal))
            return None

    def admit_files(
        self, proposer: str, changes: Sequence[Swap | CodeEdit], files: Files, parent: Candidate
    ) -> Candidate | None:
        """Like `admit`, for whole files. The proposer checks which paths may change."""
        files, changes = {**parent.files, **files}, [*parent.changes, *changes]
        try:
            self.gates.require_sound(files, self.source.read)
            prompts = self.gates.prompts_in(files)
            return self._enter(proposer, Candidate("", files, prompts, changes), parent)
        except CandidateRefused as refusal:
            summary = describe_change(self.slots, parent.prompts, files, changes)
            self.record(proposer, summary, AttemptStatus.REFUSED, str(refusal))
            return None

    def record(self, proposer: str, summary: str, status: AttemptStatus, reason: str) -> None:
        """Record an attempt that never became a candidate."""
        self._log.settle(self._log.add(proposer, summary), status, reason)

    def revision_of(self, prompts: Prompts, parent: Candidate) -> str | None:
        """Return the parent's revision with these prompts, to try it without making an attempt."""
        try:
            return self._commit(self.gates.files_for(prompts, parent.files))[0]
        except CandidateRefused:
            return None

    def evidence(self, candidate: Candidate, count: int = 6) -> str:
        """Describe the candidate's runs on some training cases, mostly its failures."""
        trials = self.training.failures(candidate.revision, count, self.runs_left)
        self.training.mark_shown(trials)
        trials += self.training.successes(candidate.revision)[:1]
        records = [self.training.describe(*trial) for trial in trials]
        return "\n\n".join(
            "\n".join(f"{name}: {text}" for name, text in record.items()) for record in records
        )

    def race(self, *candidates: Candidate) -> None:
        """Run candidates on validation until each finishes or clearly loses, and settle them."""
        is_local = self.evaluation.has_only_a_local_model
        for heat in [[each] for each in candidates] if is_local else [list(candidates)]:
            for candidate in self.race_until(heat, self.leader, len(self.cases.validation)):
                self._finish(candidate)

    def race_until(
        self, candidates: Sequence[Candidate], rival: Candidate, until: int
    ) -> list[Candidate]:
        """Run the first so many validation cases. Return those that do not clearly lose."""
        cases, racing = self.cases.validation, list(candidates)
        until = min(until, len(cases))
        while racing and (cases_run := min(len(it.validation) for it in racing)) < until:
            look = min(next_look(cases_run, self._skips_a_look(racing, rival)), until)
            due = [(it, case) for it in racing for case in cases[len(it.validation) : look]]
            results = self._run([(it.revision, case) for it, case in due], _stage(racing))
            for (candidate, case), result in zip(due, results, strict=True):
                candidate.validation.append(self.objective.read(case, result))
            best = max(racing, key=self.effect)
            for candidate in [it for it in racing if len(it.validation) < len(cases)]:
                if reason := why_stop(self.objective, candidate, [rival, best], self.baseline):
                    self.settle(candidate, AttemptStatus.LOST, reason)
                    racing.remove(candidate)
        return racing

    def effect(self, candidate: Candidate) -> float:
        """Return the candidate's gain over the baseline on validation."""
        return self.objective.effect(self.baseline.validation, candidate.validation)

    def settle(self, candidate: Candidate, status: AttemptStatus, reason: str) -> None:
        """Store the candidate's status and its results on validation."""
        attempt, measured = candidate.attempt, means(candidate.validation)
        assert attempt
        attempt.validation_score = measured.score
        attempt.validation_cases = len(candidate.validation)
        both = ValidationMeans(**vars(measured), baseline=means(self.baseline.validation))
        attempt.validation = both if candidate.validation else None
        attempt.replay = None
        if candidate in self.ranking:
            attempt.replay = replay_of(candidate.files, candidate.changes, candidate.validation)
        self._log.settle(attempt, status, reason)

    def _skips_a_look(self, racing: Sequence[Candidate], rival: Candidate) -> bool:
        """Return whether to spare the wait for a look, which is as long as that for a case.

        Several candidates fill a batch anyway, and a local model takes one case at a time.
        """
        return (
            len(racing) == 1
            and not self.evaluation.has_only_a_local_model
            and is_level_or_ahead(self.objective, racing[0], rival, self.baseline)
        )

    def _finish(self, candidate: Candidate) -> None:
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
            reason = "It beat the baseline, but was not the best attempt."
            self.settle(candidate, AttemptStatus.CONTENDER, reason)

    def _train(self, jobs: Sequence[Job]) -> list[Rollout]:
        return list(self._run(jobs, "Trying training cases"))

    def _run(self, jobs: Sequence[Job], stage: str) -> Iterator[Rollout]:
        results = self.evaluation.run_all(jobs, stage)
        for result, (revision, case) in zip(results, jobs, strict=True):
            self._asked.add((revision, case.id))
            yield result

    def _commit(self, files: Files) -> tuple[str, Files]:
        changed = {path: new for path, new in files.items() if new != self.source.read(path)}
        return self.source.commit(changed) if changed else self.baseline.revision, changed

    def _enter(self, proposer: str, draft: Candidate, parent: Candidate) -> Candidate | None:
        revision, changed = self._commit(draft.files)
        if revision in self.revisions:
            raise CandidateRefused("It is the same as the baseline or an earlier candidate.")
        self.revisions.add(revision)
        summary = describe_change(self.slots, draft.prompts, changed, draft.changes)
        attempt, before = self._log.add(proposer, summary), self.earlier.of(revision)
        attempt.revision, attempt.patch = revision, self.source.patch(revision)
        attempt.earlier_attempt_id = before.id if before else None
        if before and before.status is AttemptStatus.LOST:
            reason = f"It already lost in an earlier search, and was not run. {before.reason}"
            self._log.settle(attempt, AttemptStatus.SKIPPED, reason)
            return None
        candidate = replace(draft, revision=revision, files=changed, attempt=attempt, parent=parent)
        if before and before.replay and not self.objective.goal.drifts:
            candidate.validation = rollouts_in(before.replay)[: len(self.cases.validation)]
        self._log.settle(attempt, AttemptStatus.UNFINISHED, Undecided.UNMEASURED)
        return candidate


def _stage(racing: Sequence[Candidate]) -> str:
    attempts = [it.attempt for it in racing if it.attempt]
    if len(attempts) == 1:
        return f"Attempt {attempts[0].number}: {attempts[0].summary}"
    return f"Attempts {', '.join(str(attempt.number) for attempt in attempts)}"
