"""Tries runners until an evaluator passes the checks, and asks a person when none does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from itertools import count

from app.config import CONFIG_FILE, AgentConfig
from app.core.database import Json
from app.core.errors import InvalidInput
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName
from app.domain.datasets import Case
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.drafting.grants import Grants
from app.domain.drafting.prompt_values import with_prompt_values
from app.domain.drafting.run_plan import RunPlan
from app.domain.drafting.runners import RunnerChoice, answered_runner, known_runners
from app.domain.drafting.scoring import with_other_scorer
from app.domain.drafting.start_folder import started_in
from app.domain.drafting.trials import SAMPLE, RunnerTrial, RunnerTrialResult, run_trial
from app.domain.drafting.written_runners import write_runner
from app.domain.evaluation import Evaluation, Evaluator, open_evaluation
from app.integrations.models import Models
from app.scanner import AUTOMATIC_SETUP, DRAFTED_RUN

_WRITTEN_RUNNERS = 2
_UNINSTALLED = (RunnerTrialResult.LACKS_MODULE, RunnerTrialResult.SETUP_FAILED)
_NOT_THE_RUNNERS_FAULT = (
    RunnerTrialResult.LACKS_ACCESS,
    RunnerTrialResult.UNSOUND_SCORER,
    RunnerTrialResult.SETUP_FAILED,
)
_COULD_RUN = f'With run = "{DRAFTED_RUN}" in {CONFIG_FILE}, Go runs the application itself.'
_HOW_TO_RUN = (
    'Answer with a command that reads lines of {"id", "input"} and prints lines of {"id", '
    '"output"}, with a Python function as `module:function`, with `retry` once you have mended its '
    f"environment, or with a model such as {DEFAULT_LOCAL_MODEL} to measure its prompt alone."
)


class NotWhatRuns(Exception):
    """The agent answers, but not from the files that a candidate would change."""


@dataclass(frozen=True)
class Passed:
    evaluator: Evaluator
    evaluation: Evaluation
    notes: list[str]


class Assembly:
    """`build` makes an unsaved evaluator. The evaluation that passes stays on `stack`."""

    def __init__(
        self,
        draft: EvaluatorDraft,
        models: Models,
        train: Sequence[Case],
        build: Callable[[AgentConfig, RunnerChoice], Evaluator],
        stack: ExitStack,
    ) -> None:
        self._draft, self._models, self._train = draft, models, train
        self._build, self._stack = build, stack
        self._numbers = count(1)
        self._failures: list[tuple[RunnerChoice, RunnerTrial]] = []
        # Why the brain's last reply in this round was no runner.
        self._unusable: str | None = None
        self._answered: RunnerChoice | None = None
        self._plan = RunPlan(draft)
        self._last_config: AgentConfig | None = None
        self._installs = self._may_install = False

    def find(self, config: AgentConfig) -> Passed:
        draft, grants = self._draft, Grants(self._draft, config, self._plan)
        for draft.round in count():
            granted, self._failures = grants.applied(config), []
            self._unusable = None
            self._installs, self._may_install = self._needs_installation(granted)
            # Results are recorded, so only other cases can show that something was mended.
            start = draft.round * SAMPLE % len(self._train)
            train = [*self._train[start:], *self._train[:start]]
            passed = self._try_runners(granted, train, grants)
            tried = self._last_config or granted
            if passed:
                withheld = grants.withheld(tried) if config.run == DRAFTED_RUN else []
                could_run = config.is_prompt_only and known_runners(draft.subject, draft.source)
                notes = [*_withheld_note(withheld), *([_COULD_RUN] if could_run else [])]
                return replace(passed, notes=passed.notes + notes)
            last = (
                self._failures[-1][1] if self._failures else RunnerTrial(RunnerTrialResult.FAILED)
            )
            if last.outcome is RunnerTrialResult.LACKS_ACCESS:
                grants.ask(tried, last.text or "")
            elif last.outcome is RunnerTrialResult.UNSOUND_SCORER:
                config = with_other_scorer(draft, config, last.text or "", draft.round)
            else:
                self._ask_how_to_run()
        raise AssertionError

    def _try_runners(
        self, config: AgentConfig, train: Sequence[Case], grants: Grants
    ) -> Passed | None:
        for runner in self._runners(config):
            tried = self._try(config, runner, train)
            if isinstance(tried, RunnerTrial) and self._changes_installation(config, runner, tried):
                tried = self._try(config, runner, train)
            if isinstance(tried, Passed):
                return tried
            if tried.outcome is RunnerTrialResult.FAILED and grants.names_a_lacking_variable(
                self._last_config or config, tried.text or ""
            ):
                tried = replace(tried, outcome=RunnerTrialResult.LACKS_ACCESS)
            self._failures.append((runner, tried))
            if tried.outcome in _NOT_THE_RUNNERS_FAULT:
                break
            if tried.outcome is RunnerTrialResult.IGNORES_CHANGES and not runner.is_worth_keeping:
                raise NotWhatRuns(tried.text)
        return None

    def _runners(self, config: AgentConfig) -> Iterator[RunnerChoice]:
        """Each is made only after those before it have failed."""
        draft = self._draft
        if self._answered:
            yield self._answered
            return
        if config.run != DRAFTED_RUN:
            yield RunnerChoice("", config.run, config.callable)
            return
        record, kept = draft.remembered, None
        if record.runner:
            kept = RunnerChoice(**vars(record.runner), files=record.files, is_worth_keeping=True)
        known = known_runners(draft.subject, draft.source)
        # The prompt alone is kept only for as long as the application does not run.
        yield from filter(None, [*known, kept] if kept and kept.model else [kept, *known])
        yield from self._written(config)

    def _written(self, config: AgentConfig) -> Iterator[RunnerChoice]:
        draft, language = self._draft, self._draft.subject.language
        if not draft.brain or not language:
            return
        for _ in range(_WRITTEN_RUNNERS):
            # No runner makes up for a dependency of the agent's own.
            if any(
                trial.outcome in _UNINSTALLED and not runner.is_worth_keeping
                for runner, trial in self._failures
            ):
                return
            told = [
                (runner, f"{trial.text}\n{trial.log[-1500:]}") for runner, trial in self._failures
            ]
            variables = draft.given_names(self._last_config or config)
            try:
                written = write_runner(
                    draft, draft.brain, language, self._train, told, variables, self._unusable
                )
            except InvalidInput as error:
                self._unusable = str(error)
            else:
                self._unusable = None
                yield written

    def _try(
        self, config: AgentConfig, runner: RunnerChoice, train: Sequence[Case]
    ) -> Passed | RunnerTrial:
        draft = self._draft
        runner = started_in(runner, draft.layout.start_folder)
        config = replace(config, run=runner.run, callable=runner.callable)
        draft.parts.pop(Part.SETUP, None)
        if config.is_prompt_only:
            config = replace(config, model=runner.model or config.model or self._prompt_model())
            config = with_prompt_values(draft, config, self._train[0].input)
        elif self._installs:
            config = replace(config, setup=AUTOMATIC_SETUP)
            draft.parts[Part.SETUP] = f"Dependencies: {draft.dependencies(config).description}."
        config = self._last_config = self._plan.agree(config, runner)
        if runner.origin:
            draft.parts[Part.RUNNER] = runner.origin
        evaluator = self._build(config, runner)
        with ExitStack() as opened:
            evaluation = opened.enter_context(
                open_evaluation(draft.task, draft.source, evaluator, self._models)
            )
            stored = draft.task.step(
                f"trial {next(self._numbers)}",
                lambda _: asdict(run_trial(draft, evaluation, train, may_fail=bool(runner.origin))),
            )
            trial = RunnerTrial(**{**stored, "outcome": RunnerTrialResult(stored["outcome"])})
            if trial.outcome is not RunnerTrialResult.PASSED:
                return trial
            self._stack.enter_context(opened.pop_all())
        return Passed(evaluator, evaluation, [trial.text] if trial.text else [])

    def _needs_installation(self, config: AgentConfig) -> tuple[bool, bool]:
        """Return whether to install before the first run, and whether a later one may."""
        draft = self._draft
        if config.setup or config.run != DRAFTED_RUN:
            return False, False

        def decide(_: object) -> Json:
            found = draft.dependencies(config)
            was_needed = bool(draft.remembered.parts.get(Part.SETUP))
            is_needed = found.is_incomplete or found.conflicts or was_needed
            return {"now": found.can_install and bool(is_needed), "later": found.can_install}

        decided = draft.task.step(f"installation {draft.round}", decide)
        return decided["now"], decided["later"] and not decided["now"]

    def _changes_installation(
        self, config: AgentConfig, runner: RunnerChoice, trial: RunnerTrial
    ) -> bool:
        """Install for a missing module. After a failed installation, try the libraries at hand."""
        if trial.outcome is RunnerTrialResult.LACKS_MODULE and self._may_install:
            self._installs, self._may_install = True, False
            return True
        has_failed = trial.outcome is RunnerTrialResult.SETUP_FAILED and self._installs
        if has_failed and not self._draft.dependencies(config).conflicts:
            self._failures.append((runner, trial))
            self._installs = False
            return True
        return False

    def _prompt_model(self) -> str:
        draft = self._draft
        model = str(draft.brain.model) if draft.brain else draft.reuse(Part.MODEL)
        question = (
            f"{draft.subject.name} has no `run` or `callable`, so Ratchet measures its prompt "
            f"alone. On which model? Name one, such as {DEFAULT_LOCAL_MODEL}."
        )
        model = model or str(draft.ask_until("prompt model", question, ModelName.parse))
        draft.parts[Part.MODEL] = f"The prompt ran on {model}."
        return str(model)

    def _ask_how_to_run(self) -> None:
        # The first runners are the likeliest, and the last may be a person's own answer.
        reasons = list(dict.fromkeys(self._reasons()))
        shown = [*reasons[:2], *reasons[2:][-1:], *filter(None, [self._unusable])]
        tried = "".join(f"\n  {reason.removeprefix('reported an error: ')}" for reason in shown)
        problem = f"Ratchet cannot run {self._draft.subject.name}.{tried}"
        question = f"{problem}\nHow is it run? {_HOW_TO_RUN}"
        self._answered = self._draft.ask_until(
            f"runner {self._draft.round}",
            question,
            lambda answer: None if answer == "retry" else answered_runner(answer),
        )

    def _reasons(self) -> list[str]:
        return [trial.text or "" for _, trial in self._failures]


def _withheld_note(names: list[str]) -> list[str]:
    note = f"The agent's code reads {', '.join(names)}, which it was not granted. Use --env NAME."
    return [note] if names else []
