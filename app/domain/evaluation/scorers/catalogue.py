"""The scorers that `scorer` in ratchet.toml can name. A new one is a row here."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace

from app.config import CONFIG_FILE, AgentConfig
from app.core.errors import InvalidInput
from app.domain.datasets import Case
from app.domain.evaluation.scorers import comparisons
from app.domain.evaluation.scorers.assertions import (
    failed_assertions,
    is_settled_by_assertions,
    rubrics_of,
)
from app.domain.evaluation.scorers.command import ScoreCommand, scripts_of
from app.domain.evaluation.scorers.grade import Grade, Scorer
from app.domain.evaluation.scorers.judge import Judge
from app.domain.execution import Environment, Rollout
from app.domain.projects import ProjectSource
from app.domain.tasks import TaskRun

NO_SCORER = "none"

_Comparison = Callable[[Case, Rollout, AgentConfig], Grade]
_Opener = Callable[[TaskRun, Environment, ExitStack], Scorer | None]


@dataclass(frozen=True)
class _Kind:
    open: _Opener
    needs_labels: Callable[[AgentConfig], bool] = lambda _: False
    # The keys of ratchet.toml that it cannot do without.
    required: tuple[str, ...] = ()
    # Set for those that cost nothing.
    compare: _Comparison | None = None


def _comparing(
    compare: _Comparison,
    needs_labels: Callable[[AgentConfig], bool] = lambda _: True,
) -> _Kind:
    def grade(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
        if failure := failed_assertions(case, rollout.output):
            return failure
        if needs_labels(config) and is_settled_by_assertions(case):
            return Grade(1.0, "Correct.")
        return compare(case, rollout, config)

    def open_it(_task: TaskRun, environment: Environment, _cleanup: ExitStack) -> Scorer:
        def score(case: Case, rollout: Rollout, _second_try: bool) -> Grade:
            if rubrics_of(case):
                return Grade(None, "The case has a rubric, which only a judge can check.")
            return grade(case, rollout, environment.config)

        return score

    return _Kind(open_it, needs_labels, compare=grade)


_KINDS = {
    "exact": _comparing(comparisons.exact),
    "contains": _comparing(comparisons.contains),
    "regex": _comparing(
        comparisons.matches, lambda it: not it.pattern or comparisons.extracts_answer(it)
    ),
    "json": _comparing(comparisons.json_fields),
    "numeric": _comparing(comparisons.numeric),
    # Every scorer applies a case's assertions. This one adds only `exact`, for a case with none.
    "assertions": _comparing(comparisons.exact),
    "judge": _Kind(Judge, required=("rubric", "judge")),
    "command": _Kind(ScoreCommand, required=("score_command",)),
    NO_SCORER: _Kind(lambda *_: None),
}
SCORER_NAMES = tuple(_KINDS)
# A key that only one scorer reads says which is meant.
_IMPLIED_BY = {
    "score_command": "command",
    "rubric": "judge",
    "pattern": "regex",
    "fields": "json",
    "tolerance": "numeric",
    "relative_tolerance": "numeric",
}


def scorer_name(config: AgentConfig, is_labelled: bool) -> str:
    """Return the scorer that a config names, or else implies."""
    implied = (name for key, name in _IMPLIED_BY.items() if getattr(config, key))
    return config.scorer or next(implied, "exact" if is_labelled else NO_SCORER)


def scorer_needs_labels(config: AgentConfig) -> bool:
    """Return whether the config's scorer compares outputs with expected answers."""
    return _kind(scorer_name(config, is_labelled=False)).needs_labels(config)


def pin_scorer(
    config: AgentConfig, source: ProjectSource, is_labelled: bool, brain: str | None
) -> AgentConfig:
    """Return the config with all that scores depend on, so that a change makes a new evaluator."""
    name = scorer_name(config, is_labelled)
    config = replace(config, scorer=name)
    if name == "judge":
        config = replace(config, judge=config.judge or brain or config.model)
    for key in _kind(name).required:
        if not getattr(config, key):
            raise InvalidInput(f"The {name} scorer needs `{key}` in {CONFIG_FILE}.")
    if scorer_needs_labels(config) and not is_labelled:
        raise InvalidInput(
            f"The {name} scorer needs expected answers, and these cases have none. Add them, or "
            f"give {CONFIG_FILE} a `rubric`, a `pattern` or a `score_command` to score by."
        )
    if name == "command":
        config = replace(config, scorer_files=scripts_of(config.score_command or "", source))
    return config


def open_scorer(
    task: TaskRun, environment: Environment, is_labelled: bool, cleanup: ExitStack
) -> Scorer | None:
    """Return the config's scorer, or None if outputs are not scored."""
    return _kind(scorer_name(environment.config, is_labelled)).open(task, environment, cleanup)


def label_scorer(config: AgentConfig) -> Callable[[Case, Rollout], float | None]:
    """Return a free scorer against the label: the config's if it is one, and else `exact`."""
    compare = _kind(scorer_name(config, is_labelled=True)).compare or _KINDS["exact"].compare
    assert compare
    return lambda case, rollout: compare(case, rollout, config).score


def _kind(name: str) -> _Kind:
    if name not in _KINDS:
        raise InvalidInput(
            f"{CONFIG_FILE} names the scorer {name!r}. Use one of: {', '.join(SCORER_NAMES)}."
        )
    return _KINDS[name]
