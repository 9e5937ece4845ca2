"""Tries runners until an evaluator passes the checks, and asks a person when none does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from itertools import count

from app.core.errors import InvalidInput
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName
from app.domain.drafting.draft import Draft, Part
from app.domain.drafting.grants import Grants
from app.domain.drafting.runners import Runner, answered_runner, known_runner
from app.domain.drafting.scoring import with_other_scorer
from app.domain.drafting.trials import SAMPLE, Outcome, Trial, run_trial
from app.domain.drafting.written_runners import write_runner
from app.domain.evaluation.bench import Bench
from app.domain.evaluation.models import Case, Evaluator
from app.domain.evaluation.opening import open_bench
from app.integrations.models import Models
from app.integrations.runners.pythons import venv_in
from app.scanner.config import CONFIG_FILE, AgentConfig
from app.scanner.needs import DRAFTED_RUN, setup_command
from app.scanner.syntax.languages import Language

_WRITTEN_RUNNERS = 2
_UNINSTALLED = (Outcome.LACKS_MODULE, Outcome.SETUP_FAILED)
_COULD_RUN = f'With run = "{DRAFTED_RUN}" in {CONFIG_FILE}, Go runs the application itself.'
_HOW_TO_RUN = (
    'Answer with a command that reads lines of {"id", "input"} and prints lines of {"id", '
    '"output"}, with a Python function as `module:function`, or with a model such as '
    f"{DEFAULT_LOCAL_MODEL} to measure its prompt alone."
)


class NotWhatRuns(Exception):
    """The agent answers, but not from the files that a candidate would change."""


@dataclass(frozen=True)
class Passed:
    evaluator: Evaluator
    bench: Bench
    notes: list[str]


class Assembly:
    """`build` makes an unsaved evaluator. The bench of the one that passes stays on `stack`."""

    def __init__(
        self,
        draft: Draft,
        models: Models,
        train: Sequence[Case],
        build: Callable[[AgentConfig, Runner], Evaluator],
        stack: ExitStack,
    ) -> None:
        self._draft, self._models, self._train = draft, models, train
        self._build, self._stack = build, stack
        self._numbers = count(1)
        self._failures: list[tuple[Runner, Trial]] = []
        self._answered: Runner | None = None
        self._setup: str | None = None
        self._has_tried_setup = False

    def find(self, config: AgentConfig) -> Passed:
        draft, grants = self._draft, Grants(self._draft, config)
        if self._possible_setup(config):
            self._setup = draft.reuse(Part.SETUP)
        for round_number in count():
            granted, self._failures = grants.applied(config, round_number), []
            # Results are recorded, so only other cases can show that something was mended.
            start = round_number * SAMPLE % len(self._train)
            train = [*self._train[start:], *self._train[:start]]
            if passed := self._try_runners(granted, train):
                withheld = grants.withheld(granted) if config.run == DRAFTED_RUN else []
                could_run = config.is_prompt_only and known_runner(draft.subject, draft.source)
                notes = [*_withheld_note(withheld), *([_COULD_RUN] if could_run else [])]
                return replace(passed, notes=passed.notes + notes)
            last = self._failures[-1][1] if self._failures else Trial(Outcome.FAILED)
            if last.outcome is Outcome.LACKS_ACCESS:
                grants.ask(granted, last.text or "", round_number)
            elif last.outcome is Outcome.UNSOUND_SCORER:
                config = with_other_scorer(draft, config, last.text or "", round_number)
            else:
                self._ask_how_to_run(round_number)
        raise AssertionError

    def _try_runners(self, config: AgentConfig, train: Sequence[Case]) -> Passed | None:
        for runner in self._runners(config):
            tried = self._try(config, runner, train)
            if isinstance(tried, Trial) and self._adds_setup(config, tried):
                tried = self._try(config, runner, train)
            if isinstance(tried, Passed):
                return tried
            self._failures.append((runner, tried))
            if tried.outcome is Outcome.SETUP_FAILED:
                self._setup = None
                del self._draft.parts[Part.SETUP]
            if tried.outcome in (Outcome.LACKS_ACCESS, Outcome.UNSOUND_SCORER):
                break
            if tried.outcome is Outcome.IGNORES_CHANGES and not runner.is_worth_keeping:
                raise NotWhatRuns(tried.text)
        return None

    def _runners(self, config: AgentConfig) -> Iterator[Runner]:
        """Each is made only after those before it have failed."""
        draft = self._draft
        if self._answered:
            yield self._answered
            return
        if config.run != DRAFTED_RUN:
            yield Runner("", config.run, config.callable)
            return
        record = draft.remembered("runner")
        kept = Runner(**record, files=draft.remembered("files")) if record else None
        known = known_runner(draft.subject, draft.source)
        # The prompt alone is kept only for as long as the application does not run.
        yield from filter(None, [known, kept] if kept and kept.model else [kept, known])
        yield from self._written()
        if config.model or draft.brain:
            why = f" The last runner failed: {self._reasons()[-1]}" if self._failures else ""
            yield Runner(f"None worked, so only the prompt was measured.{why}")

    def _written(self) -> Iterator[Runner]:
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
            try:
                yield write_runner(draft, draft.brain, language, self._train, told)
            except InvalidInput:
                continue

    def _try(self, config: AgentConfig, runner: Runner, train: Sequence[Case]) -> Passed | Trial:
        draft = self._draft
        config = replace(config, run=runner.run, callable=runner.callable)
        if config.is_prompt_only:
            config = replace(config, model=runner.model or config.model or self._prompt_model())
            draft.parts.pop(Part.SETUP, None)
        elif self._setup:
            config = replace(config, setup=self._setup)
        if runner.origin:
            draft.parts[Part.RUNNER] = runner.origin
        evaluator = self._build(config, runner)
        with ExitStack() as opened:
            bench = opened.enter_context(
                open_bench(draft.task, draft.source, evaluator, self._models)
            )
            stored = draft.task.step(
                f"trial {next(self._numbers)}",
                lambda _: asdict(run_trial(draft, bench, train, may_fail=bool(runner.origin))),
            )
            trial = Trial(**{**stored, "outcome": Outcome(stored["outcome"])})
            if trial.outcome is not Outcome.PASSED:
                return trial
            self._stack.enter_context(opened.pop_all())
        return Passed(evaluator, bench, [trial.text] if trial.text else [])

    def _possible_setup(self, config: AgentConfig) -> str | None:
        source = self._draft.source
        is_python = self._draft.subject.language is not Language.TYPESCRIPT
        has_own = venv_in(source.folder) if is_python else (source.folder / "node_modules").exists()
        if config.setup or config.run != DRAFTED_RUN or has_own:
            return None
        return setup_command(source.paths, is_python)

    def _adds_setup(self, config: AgentConfig, trial: Trial) -> bool:
        is_due = trial.outcome is Outcome.LACKS_MODULE and not self._has_tried_setup
        if self._setup or not is_due or not (setup := self._possible_setup(config)):
            return False
        self._setup, self._has_tried_setup = setup, True
        self._draft.parts[Part.SETUP] = f"`{setup}` installed its dependencies, in Ratchet's home."
        return True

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

    def _ask_how_to_run(self, round_number: int) -> None:
        tried = "".join(f"\n  {reason}" for reason in self._reasons()[-2:])
        problem = f"Ratchet cannot run {self._draft.subject.name}.{tried}"
        question = f"{problem}\nHow is it run? {_HOW_TO_RUN}"
        self._answered = self._draft.ask_until(f"runner {round_number}", question, answered_runner)

    def _reasons(self) -> list[str]:
        return [trial.text or "" for _, trial in self._failures]


def _withheld_note(names: list[str]) -> list[str]:
    note = f"The agent's code reads {', '.join(names)}, which it was not granted. Use --env NAME."
    return [note] if names else []
