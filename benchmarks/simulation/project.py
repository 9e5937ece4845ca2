"""Presses Go on a simulated agent, with the product's own search and verification."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from hashlib import sha1
from uuid import UUID, uuid4

from app.domain.changes.code import Files
from app.domain.changes.models import Attempt
from app.domain.datasets.models import Case, Split
from app.domain.evaluation.scorers.grade import Grade
from app.domain.execution.rollouts import Rollout
from app.domain.improvements.holdout import next_use
from app.domain.improvements.models import HoldoutUse, Improvement
from app.domain.improvements.verification import has_had_its_chance, verify
from app.domain.search.objective import Objective
from app.domain.search.plan import Plan
from app.domain.search.prior_attempts import PriorAttempts
from app.domain.search.problem import ProposerContext, SearchCases, SearchProblem
from app.domain.search.search import SearchResult, run_search
from app.domain.search.state import SearchState
from app.domain.tasks.budget import BudgetSpent
from app.integrations.brains.profile import ModelProfile
from app.integrations.brains.reply import BrainReply
from app.integrations.case_files.rows import ExpectedCall
from app.slots.role import SlotRole
from app.slots.slot import Slot

PROMPT = "Route the ticket."
# Joins the texts of an agent that has several, so that a prompt is one string for every agent.
SEPARATOR = "\n\0\n"
_BASE = "base"

# From a prompt and a case's number. It gives an output to be scored, or just a score.
Agent = Callable[[str, int], Rollout]


def exact(case: Case, rollout: Rollout) -> float:
    return float(rollout.output == case.expected)


def _queue(number: int) -> str:
    return f"queue {number % 7}"


@dataclass(frozen=True)
class Measurement:
    """The cases' labels and units, by their numbers, and what scores an output."""

    label_of: Callable[[int], str] = _queue
    unit_size: int = 1
    scorer: Callable[[Case, Rollout], float] = exact
    is_judge: bool = False
    tool_of: Callable[[int], ExpectedCall] | None = None


@dataclass(frozen=True)
class Texts:
    """The agent's slots, each a file of its own."""

    by_path: Mapping[str, str] = field(default_factory=lambda: {"prompt.txt": PROMPT})
    roles: Mapping[str, SlotRole] = field(default_factory=dict)


@cache
def cases(
    split: Split,
    start: int,
    count: int,
    label_of: Callable[[int], str] = _queue,
    unit_size: int = 1,
    tool_of: Callable[[int], ExpectedCall] | None = None,
) -> list[Case]:
    return [
        Case(
            id=UUID(int=number),
            input=f"ticket {number}",
            expected=label_of(number),
            expected_tools=[tool_of(number)] if tool_of else None,
            fingerprint=str(number),
            unit=str(number // unit_size),
            split=split,
        )
        for number in range(start, start + count)
    ]


@dataclass
class Brain:
    script: Callable[[str], str]
    calls: int = 0
    profile = ModelProfile()

    def ask(self, prompt: str, *, max_tokens: int | None = None) -> BrainReply:
        self.calls += 1
        return BrainReply(self.script(prompt))


class Task:
    """One Go's repository, evaluation, budget and attempt store. Like a real one, it pays once."""

    calls_per_case = 1
    has_only_a_local_model = False

    def __init__(
        self, agent: Agent, max_calls: int, measurement: Measurement, texts: Texts
    ) -> None:
        self._scorer, self.has_judge = measurement.scorer, measurement.is_judge
        self._id, self._agent, self._left = uuid4(), agent, max_calls
        self._files = {path: text.encode() for path, text in texts.by_path.items()}
        self.prompts = {_BASE: SEPARATOR.join(texts.by_path.values())}
        self.paid: dict[tuple[str, int, bool], Rollout] = {}

    def read(self, path: str) -> bytes:
        return self._files[path]

    def commit(self, files: Files) -> str:
        content = SEPARATOR.encode().join(each or b"" for each in {**self._files, **files}.values())
        self.prompts[revision := sha1(content).hexdigest()] = content.decode()
        return revision

    def patch(self, revision: str) -> bytes:
        return self.prompts[revision].encode()

    def result(self, revision: str, case: Case, second_try: bool = False) -> Rollout:
        key = (revision, case.id.int, second_try)
        if key not in self.paid:
            if limit := self.shortfall(1):
                raise limit
            self.paid[key] = self._scored(case, self._agent(self.prompts[revision], key[1]))
        return self.paid[key]

    def grade_rollout(self, case: Case, rollout: Rollout) -> Grade:
        return Grade(self._scorer(case, rollout), "")

    def rubric_asks_for(self, case: Case, text: str) -> bool:
        return False

    def results(self, revision: str, cases: Sequence[Case], stage: str) -> Iterator[Rollout]:
        return (self.result(revision, case) for case in cases)

    def run_all(
        self, jobs: Sequence[tuple[str, Case]], stage: str, second_try: bool = False
    ) -> Iterator[Rollout]:
        return (self.result(revision, case, second_try) for revision, case in jobs)

    def failed_check(self, revision: str) -> None:
        return None

    @contextmanager
    def holding_back(self, calls: int) -> Iterator[None]:
        self._left -= calls
        try:
            yield
        finally:
            self._left += calls

    def shortfall(self, calls: int) -> BudgetSpent | None:
        return BudgetSpent("the limit") if len(self.paid) + calls > self._left else None

    def save(self, attempt: Attempt) -> None:
        if attempt.id is None:
            attempt.id, attempt.task_id = uuid4(), self._id

    def _scored(self, case: Case, rollout: Rollout) -> Rollout:
        if rollout.text is None:
            return rollout
        if rollout.score is None:
            return replace(rollout, score=self._scorer(case, rollout))
        if rollout.output is None:
            return replace(rollout, output=_queue(case.id.int + (rollout.score < 1)))
        return rollout


@dataclass(frozen=True)
class Outcome:
    best_prompt: str
    search_calls: int
    reached_holdout: bool
    verified: bool
    findings: SearchResult
    verdicts: list[Improvement]


@dataclass
class Project:
    """Remembers attempts and uses of the holdout from one Go to the next."""

    agent: Agent
    train: int
    validation: int
    objective: Objective = field(default_factory=Objective)
    measurement: Measurement = field(default_factory=Measurement)
    texts: Texts = field(default_factory=Texts)
    attempts: list[Attempt] = field(default_factory=list)
    unproven: set[str] = field(default_factory=set)
    uses: list[HoldoutUse] = field(default_factory=list)

    def go(self, context: ProposerContext, plan: Plan) -> Outcome:
        """With no holdout cases in the plan, it only searches."""
        max_calls = plan.search_calls + plan.verification_calls(plan.finalists)
        task = Task(self.agent, max_calls, self.measurement, self.texts)
        searched = SearchCases(
            self._cases(Split.TRAIN, 0, self.train),
            self._cases(Split.VALIDATION, self.train, self.validation)[: plan.validation_cases],
            self.validation,
        )
        earlier = PriorAttempts(self.attempts, self.unproven)
        slots = {path: Slot(path, text.encode()) for path, text in self.texts.by_path.items()}
        problem = SearchProblem(_BASE, slots, searched, self.objective, earlier, self.texts.roles)
        state = SearchState(problem, task, task, task)
        found = run_search(state, context, plan, task)
        search_calls = len(task.paid)
        self.attempts += state.attempts
        by_id = {str(attempt.id): attempt for attempt in state.attempts}
        finalists = [by_id[each] for each in found.finalists]
        records = self._verify(task, finalists, plan) if finalists and plan.holdout_cases else []
        verified = any(record.verified for record in records)
        best = task.prompts[state.leader.revision]
        return Outcome(best, search_calls, bool(records), verified, found, records)

    def forget(self) -> None:
        self.attempts, self.unproven = [], set()

    def _cases(self, split: Split, start: int, count: int) -> list[Case]:
        how = self.measurement
        return cases(split, start, count, how.label_of, how.unit_size, how.tool_of)

    def _verify(self, task: Task, finalists: list[Attempt], plan: Plan) -> list[Improvement]:
        holdout = self._cases(Split.HOLDOUT, self.train + self.validation, plan.holdout_cases)
        self.uses.append(look := next_use(self.uses, holdout, {}))
        records = verify(task, self.objective, UUID(int=0), finalists, holdout, look.use)
        self.unproven |= {
            str(finalist.revision)
            for finalist, record in zip(finalists, records, strict=True)
            if has_had_its_chance(record, self.objective, plan.holdout_cases)
        }
        return records
