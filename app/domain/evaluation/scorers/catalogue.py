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
from app.domain.evaluation.scorers.judge import REFERENCE_RUBRIC, Judge
from app.domain.evaluation.scorers.tool_calls import tool_calls
from app.domain.execution import Environment, Rollout
from app.domain.projects import ProjectSource
from app.domain.tasks import TaskRun

NO_SCORER, TOOLS_SCORER = "none", "tools"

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


def _open_tools(task: TaskRun, environment: Environment, cleanup: ExitStack) -> Scorer:
    config = environment.config
    score_answer = _kind(answer_scorer_name(config)).open(task, environment, cleanup)

    def score(case: Case, rollout: Rollout, second_try: bool) -> Grade:
        grade = tool_calls(case, rollout, config)
        if not (grade.score and score_answer and checks_answer(config, case)):
            return grade
        answer = score_answer(case, rollout, second_try)
        return replace(answer, feedback=f"{grade.feedback} The answer: {answer.feedback}")

    return score


def _compare_tools(case: Case, rollout: Rollout, config: AgentConfig) -> Grade:
    """Score the calls, and the answer where that is free."""
    grade, compare = tool_calls(case, rollout, config), _kind(answer_scorer_name(config)).compare
    is_compared = grade.score and checks_answer(config, case)
    return compare(case, rollout, config) if compare and is_compared else grade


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
    TOOLS_SCORER: _Kind(_open_tools, compare=_compare_tools),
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


def answer_scorer_name(config: AgentConfig) -> str:
    """Return the scorer of answers: the config's own, or the one that `tools` is combined with."""
    return scorer_name(answer_config(config), is_labelled=True)


def answer_config(config: AgentConfig) -> AgentConfig:
    """Return the config as it would be if only answers were scored."""
    if config.scorer != TOOLS_SCORER:
        return config
    if config.answer_scorer == TOOLS_SCORER:
        raise InvalidInput(f"`answer_scorer` in {CONFIG_FILE} must name a scorer of answers.")
    return replace(config, scorer=config.answer_scorer, answer_scorer=None)


def checks_answer(config: AgentConfig, case: Case) -> bool:
    """Return whether a case's answer is scored. Beside tool calls, a case need not have one."""
    if config.scorer != TOOLS_SCORER:
        return True
    name = answer_scorer_name(config)
    needs_own = _kind(name).needs_labels(config) or config.rubric == REFERENCE_RUBRIC
    return name != NO_SCORER and (case.has_answer or not needs_own)


def scorer_needs_labels(config: AgentConfig) -> bool:
    """Return whether the config's scorer compares outputs with expected answers."""
    return _kind(scorer_name(config, is_labelled=False)).needs_labels(config)


def pin_scorer(
    config: AgentConfig, source: ProjectSource, is_labelled: bool, brain: str | None
) -> AgentConfig:
    """Return the config with all that scores depend on, so that a change makes a new evaluator."""
    name = scorer_name(config, is_labelled)
    config = replace(config, scorer=name)
    if name == TOOLS_SCORER:
        pinned = pin_scorer(answer_config(config), source, True, brain)
        return replace(pinned, scorer=name, answer_scorer=pinned.scorer)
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
