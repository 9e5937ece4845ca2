"""Tries runners on training cases until one passes the checks, and asks when none does."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from itertools import count

from app.config import AUTOMATIC_SETUP, CONFIG_FILE, DRAFTED_RUN, AgentConfig
from app.core.errors import InvalidInput, RatchetError
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName
from app.core.next_steps import NextStep
from app.core.text import shorten
from app.domain.datasets import Case
from app.domain.drafting.draft import EvaluatorDraft, Part, Unmeasurable
from app.domain.drafting.expected_tools import require_expected_tools
from app.domain.drafting.grants import Grants, lacks_access
from app.domain.drafting.prompts import with_prompt_values
from app.domain.drafting.replaying import NO_RECORDINGS, REPLAY, with_replay
from app.domain.drafting.run_plan import PlannedTool, RunPlan
from app.domain.drafting.runners import RunnerChoice, answered_runner, known_runners
from app.domain.drafting.scoring import with_other_scorer
from app.domain.drafting.start_folder import started_in
from app.domain.drafting.written_runners import write_runner
from app.domain.evaluation import (
    Evaluation,
    Evaluator,
    explain_failure,
    forgetting_note,
    noise_note,
    open_evaluation,
    require_sound_scorer,
    require_working_agent,
    why_changes_do_not_run,
    why_input_does_not_arrive,
)
from app.domain.execution import SIMULATOR_FAILED, Ending, InstallationFailed, Rollout
from app.domain.tasks import NeedsInput

TRIAL_CASES = 3
_LACKS_MODULE = re.compile(
    r"No module named|ImportError|Cannot find (module|package)|tsx: not found"
)
_ERROR_LINE = re.compile(r"(?m)^[\w.]*(Error|Exception)\b.*$")

_WRITTEN_RUNNERS = 2
_COULD_RUN = f'With run = "{DRAFTED_RUN}" in {CONFIG_FILE}, Go runs the application itself.'
_NO_ENTRY_POINT = "Ratchet found no function or script that gives it an input."
_MODEL_WRITES = " Ratchet's model would write a runner for it."
_UNKNOWN_RUNNER = RunnerChoice("", run=DRAFTED_RUN)
_HOW_TO_RUN = (
    'Answer with a command that reads lines of {"id", "input"} and prints lines of {"id", '
    '"output"}, with a Python function as `module:function`, with `retry` once you have mended its '
    f"environment, or with a model such as {DEFAULT_LOCAL_MODEL} to measure its prompt alone."
)
_OR_REPLAY = (
    f" Or answer `{REPLAY}` to send the requests of its traces again with changed prompts, where "
    "the recording answers tool calls and none of its code runs."
)


class TrialOutcome(StrEnum):
    """How the trial of a runner ended."""

    PASSED = "passed"
    LACKS_ACCESS = "lacks access"
    LACKS_MODULE = "lacks module"
    SETUP_FAILED = "setup failed"
    FAILED = "failed"
    UNSOUND_SCORER = "unsound scorer"
    IGNORES_CHANGES = "ignores changes"


_UNINSTALLED = (TrialOutcome.LACKS_MODULE, TrialOutcome.SETUP_FAILED)
_NOT_THE_RUNNERS_FAULT = (
    TrialOutcome.LACKS_ACCESS,
    TrialOutcome.UNSOUND_SCORER,
    TrialOutcome.SETUP_FAILED,
)


@dataclass(frozen=True)
class RunnerTrialResult:
    """The outcome of one trial, with what a person or the brain needs to mend it."""

    outcome: TrialOutcome
    # The reason for a failure, or a note on a pass.
    text: str | None = None
    log: str = ""


@dataclass(frozen=True)
class WorkingEvaluator:
    """An unsaved evaluator that passed its trial, with its open evaluation."""

    evaluator: Evaluator
    evaluation: Evaluation
    notes: list[str]


@dataclass(frozen=True)
class FirstPlan:
    """How the first trial would run an agent."""

    config: AgentConfig
    rows: dict[str, str]
    tools: list[PlannedTool]
    # The variables that it should get and that have no value, and those that it only reads.
    lacking: list[str]
    withheld: list[str]


@dataclass(frozen=True)
class _Installation:
    now: bool
    later: bool


class RunnerTrials:
    """The search for a runner with which an evaluator passes its checks.

    `build` makes an unsaved evaluator. The evaluation that passes stays open on `stack`.
    """

    def __init__(
        self,
        draft: EvaluatorDraft,
        train: Sequence[Case],
        build: Callable[[AgentConfig, RunnerChoice], Evaluator],
        stack: ExitStack,
    ) -> None:
        self._draft, self._train = draft, train
        self._build, self._stack = build, stack
        self._numbers = count(1)
        self._failures: list[tuple[RunnerChoice, RunnerTrialResult]] = []
        # Why the brain's last reply in this round was no runner.
        self._unusable: str | None = None
        self._answered: RunnerChoice | None = None
        self._plan = RunPlan(draft)
        self._last_config: AgentConfig | None = None
        self._installs = self._may_install = False

    def find(self, config: AgentConfig) -> WorkingEvaluator:
        """Return the first evaluator that works. After each failed round, a person is asked."""
        draft, grants = self._draft, Grants(self._draft, config, self._plan)
        for draft.round in count():
            granted, self._failures = grants.applied(config), []
            self._unusable = None
            self._installs, self._may_install = self._needs_installation(granted)
            # Results are recorded, so only other cases can show that something was mended.
            start = draft.round * TRIAL_CASES % len(self._train)
            train = [*self._train[start:], *self._train[:start]]
            passed = self._try_runners(granted, train, grants)
            tried = self._last_config or granted
            if passed:
                withheld = grants.withheld(tried) if config.run == DRAFTED_RUN else []
                could_run = config.is_prompt_only and known_runners(draft.agent, draft.source)
                notes = [*_withheld_note(withheld), *([_COULD_RUN] if could_run else [])]
                return replace(passed, notes=passed.notes + notes)
            last = (
                self._failures[-1][1] if self._failures else RunnerTrialResult(TrialOutcome.FAILED)
            )
            if last.outcome is TrialOutcome.LACKS_ACCESS:
                grants.ask(tried, last.text or "")
            elif last.outcome is TrialOutcome.UNSOUND_SCORER:
                config = with_other_scorer(draft, config, last.text or "", draft.round)
            else:
                self._ask_how_to_run()
        raise AssertionError

    def first_plan(self, config: AgentConfig) -> FirstPlan:
        """Return the plan of the first trial, and run nothing. It raises where `find` would ask."""
        draft, grants = self._draft, Grants(self._draft, config, self._plan)
        granted = grants.applied(config)
        self._installs, self._may_install = self._needs_installation(granted)
        if runner := next(self._ready_runners(granted), None):
            granted, runner = self._planned(granted, runner)
        else:
            if not (draft.brain and draft.agent.language):
                # The preview has noted the question, and the rest of the plan still holds.
                with suppress(NeedsInput):
                    self._ask_how_to_run()
            granted = self._plan.agree(granted, _UNKNOWN_RUNNER)
        rows = self._plan.rows(granted, runner or _UNKNOWN_RUNNER)
        if runner is None:
            is_written = draft.brain and draft.agent.language
            rows["Start"] = _NO_ENTRY_POINT + (_MODEL_WRITES if is_written else "")
        return FirstPlan(
            granted,
            rows,
            self._plan.tools(granted, runner or _UNKNOWN_RUNNER),
            grants.lacking(granted),
            grants.withheld(granted) if config.run == DRAFTED_RUN else [],
        )

    def _try_runners(
        self, config: AgentConfig, train: Sequence[Case], grants: Grants
    ) -> WorkingEvaluator | None:
        for runner in self._runners(config):
            tried = self._try(config, runner, train)
            if isinstance(tried, RunnerTrialResult) and self._changes_installation(
                config, runner, tried
            ):
                tried = self._try(config, runner, train)
            if isinstance(tried, WorkingEvaluator):
                return tried
            if tried.outcome is TrialOutcome.FAILED and grants.names_a_lacking_variable(
                self._last_config or config, tried.text or ""
            ):
                tried = replace(tried, outcome=TrialOutcome.LACKS_ACCESS)
            self._failures.append((runner, tried))
            if tried.outcome in _NOT_THE_RUNNERS_FAULT:
                break
            if tried.outcome is TrialOutcome.IGNORES_CHANGES and not runner.is_worth_keeping:
                # The agent answers, but not from the files that a candidate would change.
                raise Unmeasurable(tried.text or "")
        return None

    def _runners(self, config: AgentConfig) -> Iterator[RunnerChoice]:
        """Yield the runners to try. Each is made only after those before it have failed."""
        yield from self._ready_runners(config)
        if config.run == DRAFTED_RUN and not self._answered:
            yield from self._written(config)

    def _ready_runners(self, config: AgentConfig) -> Iterator[RunnerChoice]:
        """Yield the runners that the brain need not write, the likeliest first."""
        draft = self._draft
        if self._answered:
            yield self._answered
            return
        if config.run != DRAFTED_RUN:
            yield RunnerChoice("", config.run, config.callable, replay=config.replay)
            return
        record, kept = draft.remembered, None
        if record.runner:
            kept = RunnerChoice(**vars(record.runner), files=record.files, is_worth_keeping=True)
        known = known_runners(draft.agent, draft.source)
        # The prompt alone, or a replay, is kept only for as long as the application does not run.
        is_last = kept and (kept.model or kept.replay)
        if kept and kept.replay and not self._can_replay:
            kept = None
        yield from filter(None, [*known, kept] if is_last else [kept, *known])

    def _written(self, config: AgentConfig) -> Iterator[RunnerChoice]:
        draft, language = self._draft, self._draft.agent.language
        if not draft.brain or not language:
            return
        for _ in range(_WRITTEN_RUNNERS):
            # No runner makes up for a dependency of the agent's own.
            if any(
                trial.outcome in _UNINSTALLED and not runner.is_worth_keeping
                for runner, trial in self._failures
            ):
                return
            failures = [
                (runner, f"{trial.text}\n{trial.log[-1500:]}") for runner, trial in self._failures
            ]
            variables = draft.given_names(self._last_config or config)
            try:
                written = write_runner(
                    draft, draft.brain, language, self._train, failures, variables, self._unusable
                )
            except InvalidInput as error:
                self._unusable = str(error)
            else:
                self._unusable = None
                yield written

    def _planned(
        self, config: AgentConfig, runner: RunnerChoice
    ) -> tuple[AgentConfig, RunnerChoice]:
        """Return the config for a runner's trial, once its plan is shown or accepted."""
        draft = self._draft
        runner = started_in(runner, draft.layout.start_folder)
        config = replace(config, run=runner.run, callable=runner.callable, replay=runner.replay)
        draft.parts.pop(Part.SETUP, None)
        # Only a preview may come here without cases.
        if config.replay:
            config = with_replay(draft, config) if self._train else config
        elif config.is_prompt_only:
            own = [each for each in config.prompts if each not in draft.agent.member_prompts]
            config = replace(config, prompts=own or config.prompts)
            config = replace(config, model=runner.model or config.model or self._prompt_model())
            if self._train:
                config = with_prompt_values(draft, config, self._train[0].input)
        elif self._installs:
            config = replace(config, setup=AUTOMATIC_SETUP)
            draft.parts[Part.SETUP] = f"Dependencies: {draft.dependencies(config).description}."
        return self._plan.agree(config, runner), runner

    def _try(
        self, config: AgentConfig, runner: RunnerChoice, train: Sequence[Case]
    ) -> WorkingEvaluator | RunnerTrialResult:
        draft = self._draft
        config, runner = self._planned(config, runner)
        self._last_config = config
        if runner.origin:
            draft.parts[Part.RUNNER] = runner.origin
        evaluator = self._build(config, runner)
        with ExitStack() as opened:
            evaluation = opened.enter_context(
                open_evaluation(draft.task, draft.source, evaluator, draft.models)
            )
            name = f"trial {next(self._numbers)}"
            confirm = partial(self._plan.confirm_holding, evaluation, runner, train, f"dry {name}")
            trial = draft.task.step(
                name,
                lambda _: _run_trial(draft, evaluation, train, confirm, bool(runner.origin)),
                RunnerTrialResult,
            )
            if trial.outcome is not TrialOutcome.PASSED:
                return trial
            # A resumed task has skipped this with the trial, and must keep the consent too.
            confirm()
            evaluator = self._build(config, runner)
            self._stack.enter_context(opened.pop_all())
        return WorkingEvaluator(evaluator, evaluation, [trial.text] if trial.text else [])

    def _needs_installation(self, config: AgentConfig) -> tuple[bool, bool]:
        """Return whether to install before the first run, and whether a later one may."""
        draft = self._draft
        if config.setup or config.run != DRAFTED_RUN:
            return False, False

        def decide(_: object) -> _Installation:
            found = draft.dependencies(config)
            was_needed = bool(draft.remembered.parts.get(Part.SETUP))
            is_needed = found.is_incomplete or found.conflicts or was_needed
            return _Installation(now=found.can_install and bool(is_needed), later=found.can_install)

        decided = draft.task.step(f"installation {draft.round}", decide, _Installation)
        return decided.now, decided.later and not decided.now

    def _changes_installation(
        self, config: AgentConfig, runner: RunnerChoice, trial: RunnerTrialResult
    ) -> bool:
        """Install for a missing module. After a failed installation, try the libraries at hand."""
        if trial.outcome is TrialOutcome.LACKS_MODULE and self._may_install:
            self._installs, self._may_install = True, False
            return True
        has_failed = trial.outcome is TrialOutcome.SETUP_FAILED and self._installs
        if has_failed and not self._draft.dependencies(config).conflicts:
            self._failures.append((runner, trial))
            self._installs = False
            return True
        return False

    def _prompt_model(self) -> str:
        draft = self._draft
        model = draft.brain_name or draft.reuse(Part.MODEL)
        question = (
            f"{draft.agent.name} has no `run` or `callable`, so Ratchet measures its prompt "
            f"alone. On which model? Name one, such as {DEFAULT_LOCAL_MODEL}."
        )
        model = model or str(draft.ask_until("prompt model", question, ModelName.parse))
        draft.parts[Part.MODEL] = f"The prompt ran on {model}."
        return str(model)

    def _ask_how_to_run(self) -> None:
        # The first runners are the likeliest, and the last may be a person's own answer.
        reasons = list(dict.fromkeys(self._reasons())) or [_NO_ENTRY_POINT]
        shown = [*reasons[:2], *reasons[2:][-1:], *filter(None, [self._unusable])]
        tried = "".join(f"\n  {reason.removeprefix('reported an error: ')}" for reason in shown)
        problem = f"Ratchet cannot run {self._draft.agent.name}.{tried}"
        question = f"{problem}\nHow is it run? {_HOW_TO_RUN}{_OR_REPLAY * self._can_replay}"

        def accept(answer: str) -> RunnerChoice | None:
            if answer == REPLAY and not self._can_replay:
                raise InvalidInput(NO_RECORDINGS)
            return None if answer == "retry" else answered_runner(answer)

        self._answered = self._draft.ask_until(f"runner {self._draft.round}", question, accept)

    @property
    def _can_replay(self) -> bool:
        return any(case.recorded_requests for case in self._train)

    def _reasons(self) -> list[str]:
        return [trial.text or "" for _, trial in self._failures]


def _withheld_note(names: list[str]) -> list[str]:
    grant = NextStep.GRANT_SECRET.link("Grant what it needs")
    note = f"The agent's code reads {', '.join(names)}, which it was not granted. {grant}."
    return [note] if names else []


def _prepare_environment(draft: EvaluatorDraft, evaluation: Evaluation) -> None:
    if evaluation.environment.dependencies.setup:
        draft.task.report("Installing the agent's dependencies, which can take minutes at first")
    evaluation.environment.prepare()


def _run_trial(
    draft: EvaluatorDraft,
    evaluation: Evaluation,
    train: Sequence[Case],
    confirm_holding: Callable[[], None],
    may_fail: bool,
) -> RunnerTrialResult:
    """Check the agent, its input, the scorer, and that a change to its files takes effect.

    Without `may_fail`, an agent that does not start raises an error, for a person to mend.
    """
    try:
        _prepare_environment(draft, evaluation)
    except InstallationFailed as error:
        draft.task.budget.require_time()
        if not may_fail or draft.agent.declared.setup:
            raise
        return RunnerTrialResult(TrialOutcome.SETUP_FAILED, str(error))
    except RatchetError:
        draft.task.budget.require_time()
        raise
    confirm_holding()
    require_expected_tools(draft, evaluation, train[0])
    if may_fail and (failure := _failure_to_start(draft, evaluation, train)):
        return failure
    require_working_agent(evaluation, train)
    if reason := why_input_does_not_arrive(evaluation, train):
        if may_fail:
            return RunnerTrialResult(TrialOutcome.FAILED, reason)
        raise InvalidInput(f"{reason}\nMake sure that its runner hands the input to the agent.")
    try:
        require_sound_scorer(evaluation, train)
    except InvalidInput as error:
        if Part.SCORER not in draft.parts:
            raise
        return RunnerTrialResult(TrialOutcome.UNSOUND_SCORER, str(error))
    if reason := why_changes_do_not_run(evaluation, train, draft.agent.owned_paths):
        return RunnerTrialResult(TrialOutcome.IGNORES_CHANGES, reason)
    notes = [forgetting_note(evaluation, train), noise_note(evaluation, train)]
    return RunnerTrialResult(TrialOutcome.PASSED, " ".join(filter(None, notes)) or None)


def _failure_to_start(
    draft: EvaluatorDraft, evaluation: Evaluation, train: Sequence[Case]
) -> RunnerTrialResult | None:
    for done, case in enumerate(train[:TRIAL_CASES]):
        draft.task.report("Trying a runner", done, TRIAL_CASES)
        result = evaluation.sample(evaluation.source.base.revision, case)
        if result.has_replied:
            return None
        if SIMULATOR_FAILED in (result.error or ""):
            raise explain_failure(evaluation, result)
        failure = _diagnosed(result)
        # Only a plain error may be this one case's fault.
        if failure.outcome is not TrialOutcome.FAILED or result.ending is Ending.TIMED_OUT:
            break
    return failure


def _diagnosed(result: Rollout) -> RunnerTrialResult:
    """Classify a failed run by its error alone, since a traceback's code may hold any word."""
    printed = [found[0] for found in _ERROR_LINE.finditer(result.log)] or result.log.splitlines()
    has_said_why = result.ending in (Ending.ERROR, Ending.RETRYABLE) or not printed
    text = shorten((result.error or "") if has_said_why else printed[-1].strip(), 400)
    if _LACKS_MODULE.search(text):
        return RunnerTrialResult(TrialOutcome.LACKS_MODULE, text, result.log)
    if result.ending is Ending.RETRYABLE or lacks_access(text):
        return RunnerTrialResult(TrialOutcome.LACKS_ACCESS, text, result.log)
    return RunnerTrialResult(TrialOutcome.FAILED, text, result.log)
