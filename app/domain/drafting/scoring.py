"""Infers a scorer from the goal, and from the form of the training cases' answers."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from sqlalchemy import ColumnElement, Text, and_, cast, select

from app.config import CONFIG_FILE, AgentConfig
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.model_names import EXAMPLE_CHEAP_MODEL, ModelName
from app.core.text import as_text
from app.domain.datasets import Case, Dataset
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.evaluation import (
    NO_SCORER,
    REFERENCE_RUBRIC,
    TOOLS_SCORER,
    USER_PROMPT,
    answer_config,
    is_one_number,
    is_settled_by_assertions,
    scorer_name,
    scorer_needs_labels,
)
from app.integrations.case_files import RUBRIC

_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{1,30})?")
_PLAIN_SCORERS = ("exact", "contains", "json", "numeric")
_LONGEST_LABEL_WORDS = 4
_LONGEST_LABEL = 40
_CUSTOM = (
    "The goal custom needs a scorer of its own. What makes an answer good? Answer with a rubric "
    "for a model judge, or with `command: ` and a command that scores."
)
_NO_JUDGE = (
    "The expected answers are free text, which takes a model to judge. Answer with one, such as "
    f"openai:{EXAMPLE_CHEAP_MODEL}, or with `exact` or `contains` to compare the texts."
)


def given_scorer(draft: EvaluatorDraft, config: AgentConfig) -> AgentConfig:
    """Return the config with the scorer that a person names. It decides if cases need labels."""
    config = replace(config, scorer=draft.options.scorer or config.scorer)
    if (implied := scorer_name(config, is_labelled=False)) != NO_SCORER:
        config = replace(config, scorer=implied)
    if config.scorer == "judge" and not config.rubric:
        rubric = (draft.options.goal == "custom" and draft.options.details) or REFERENCE_RUBRIC
        draft.parts[Part.SCORER] = f"A model judge, with this rubric: {rubric}"
        return replace(config, rubric=rubric)
    if config.scorer or draft.options.goal != "custom":
        return config

    def accept(answer: str) -> AgentConfig:
        is_command = answer.startswith("command:")
        if not (text := answer.removeprefix("command:").strip()):
            raise InvalidInput("That answer is empty.")
        draft.parts[Part.SCORER] = f"{'A command' if is_command else 'A model judge'}: {text}"
        if is_command:
            return replace(config, scorer="command", score_command=text)
        return replace(config, scorer="judge", rubric=text)

    return draft.ask_until("custom scorer", _CUSTOM, accept)


def with_scorer(
    draft: EvaluatorDraft, config: AgentConfig, dataset: Dataset, train: Sequence[Case]
) -> AgentConfig:
    """Return the config with a scorer that fits the cases, and with its judge."""
    named = draft.options.scorer or draft.agent.declared.scorer
    # A goal of the user's own has its own scorer, and a command reads the tool calls itself.
    is_open = not named and draft.options.goal != "custom" and config.scorer != "command"
    expects_tools = _first_case(dataset, Case.expected_tools.is_not(None)) is not None
    if named != TOOLS_SCORER and not (is_open and expects_tools):
        if expects_tools and named not in (None, "command", NO_SCORER):
            _require_answers(draft, config, dataset)
        return _with_answer_scorer(draft, config, dataset, train)
    if config.is_prompt_only:
        raise InvalidInput(
            f"{dataset.name} is scored by tool calls, and a prompt-only agent has no tools. Give "
            f"it `run` or `callable` in {CONFIG_FILE}, or name a `scorer` for its answers."
        )
    answers = answer_config(replace(config, scorer=TOOLS_SCORER))
    if (implied := scorer_name(answers, is_labelled=False)) != NO_SCORER:
        rubric = answers.rubric or (REFERENCE_RUBRIC if implied == "judge" else None)
        answers = replace(answers, scorer=implied, rubric=rubric)
    answers = _with_answer_scorer(draft, answers, dataset, [it for it in train if it.has_answer])
    reason = draft.parts.get(Part.SCORER)
    if reason or not named:
        answer_part = f" Answers: {reason}" if reason else ""
        draft.parts[Part.SCORER] = f"`tools`, since the cases expect tool calls.{answer_part}"
    return replace(answers, scorer=TOOLS_SCORER, answer_scorer=answers.scorer)


def with_simulator(draft: EvaluatorDraft, config: AgentConfig, dataset: Dataset) -> AgentConfig:
    """Return the config with the model and the prompt of the simulated user, if a case has one."""
    if _first_case(dataset, Case.user.is_not(None)) is None:
        return config
    # The last evaluator's comes before the brain, so that another brain keeps scores comparable.
    model = config.user_model or draft.reuse(Part.USER_MODEL) or draft.brain_name or config.model
    question = (
        f"Which model plays the simulated user? Name one, such as openai:{EXAMPLE_CHEAP_MODEL}."
    )
    model = model or str(draft.ask_until("user model", question, ModelName.parse))
    if not config.user_model:
        draft.parts[Part.USER_MODEL] = f"The simulated user is played by {model}."
    return replace(config, user_model=model, user_prompt=config.user_prompt or USER_PROMPT)


def _require_answers(draft: EvaluatorDraft, config: AgentConfig, dataset: Dataset) -> None:
    """Say that a scorer of answers ignores the expected calls, or refuse it if it needs answers."""
    problem = f"{dataset.name} expects tool calls, which the {config.scorer} scorer does not check."
    advice = f'Use scorer = "{TOOLS_SCORER}" in {CONFIG_FILE}.'
    lacks_answer = and_(cast(Case.expected, Text) == "null", Case.assertions.is_(None))
    needs_answers = scorer_needs_labels(config) or config.rubric == REFERENCE_RUBRIC
    if needs_answers and (origin := _first_case(dataset, lacks_answer)):
        raise InvalidInput(
            f"{problem} Some cases have no expected answer (first: {origin}). The agent was not "
            f"run. {advice}"
        )
    draft.task.announce("unscored tool calls", f"{problem} {advice}")


def _first_case(dataset: Dataset, condition: ColumnElement[bool]) -> str | None:
    """Return the origin of the dataset's first case that meets a condition."""
    fitting = select(Case.origin).where(Case.dataset_id == dataset.id, condition)
    with transaction() as session:
        return session.scalar(fitting.order_by(Case.position).limit(1))


def _with_answer_scorer(
    draft: EvaluatorDraft, config: AgentConfig, dataset: Dataset, train: Sequence[Case]
) -> AgentConfig:
    if config.rubric == REFERENCE_RUBRIC and not dataset.is_labelled:
        raise InvalidInput("Without expected answers, the judge needs a `rubric` of your own.")
    has_rubrics = _has_rubrics(dataset)
    if has_rubrics and config.scorer not in (None, "judge", NO_SCORER):
        raise InvalidInput(
            f"{dataset.name} has `{RUBRIC}` assertions, which the {config.scorer} scorer cannot "
            "check. Choose the scorer `judge`, or none."
        )
    if not config.scorer and has_rubrics:
        draft.parts[Part.SCORER] = "A model judge, by each case's own rubrics and assertions."
        config = replace(config, scorer="judge", rubric=REFERENCE_RUBRIC)
    elif not config.scorer and dataset.is_labelled and train:
        if expected := [case.expected for case in train if not is_settled_by_assertions(case)]:
            config, draft.parts[Part.SCORER] = inferred(config, expected)
        else:
            draft.parts[Part.SCORER] = "`assertions`, since the cases have their own."
            config = replace(config, scorer="assertions")
    if config.scorer != "judge" or config.judge or draft.brain or config.model:
        return config
    if draft.last and (judge := draft.last.config.judge):
        return replace(config, judge=judge)
    may_compare = config.rubric == REFERENCE_RUBRIC and not has_rubrics

    def accept(answer: str) -> AgentConfig:
        if answer in ("exact", "contains") and may_compare:
            draft.parts[Part.SCORER] = f"`{answer}`, as a person answered."
            return replace(config, scorer=answer, rubric=None)
        return replace(config, judge=str(ModelName.parse(answer)))

    other = f"Which model judges the answers? Name one, such as openai:{EXAMPLE_CHEAP_MODEL}."
    return draft.ask_until("judge", _NO_JUDGE if may_compare else other, accept)


def with_other_scorer(
    draft: EvaluatorDraft, config: AgentConfig, problem: str, round_number: int
) -> AgentConfig:
    """Return the config with a scorer that a person chooses, after a drafted one failed."""

    def accept(answer: str) -> AgentConfig:
        draft.parts[Part.SCORER] = f"`{answer}`, as a person answered."
        if answer in _PLAIN_SCORERS:
            return replace(config, scorer=answer, rubric=None, judge=None, score_command=None)
        judge = str(ModelName.parse(answer))
        return replace(
            config, scorer="judge", judge=judge, rubric=config.rubric or REFERENCE_RUBRIC
        )

    question = (
        f"{problem}\nWhich scorer should Go use? Answer with {', '.join(_PLAIN_SCORERS)}, or "
        f"with a model to judge, such as openai:{EXAMPLE_CHEAP_MODEL}."
    )
    chosen = draft.ask_until(f"scorer {round_number}", question, accept)
    if config.scorer == TOOLS_SCORER:
        return replace(chosen, scorer=TOOLS_SCORER, answer_scorer=chosen.scorer)
    return chosen


def inferred(config: AgentConfig, expected: Sequence[Any]) -> tuple[AgentConfig, str]:
    """Return the config with the scorer that fits these answers, and the reason for it."""
    texts = [as_text(answer).strip() for answer in expected]
    values = list(map(_parsed, texts))
    if all(isinstance(value, dict) for value in values):
        return replace(config, scorer="json"), "`json`, since the expected answers are objects."
    if all(_NUMBER.fullmatch(text) for text in texts):
        decimals = max(len(text.partition(".")[2].rstrip("0")) for text in texts)
        # An answer that rounds to the expected one is right.
        tolerance = float(Decimal(5).scaleb(-decimals - 1)) if decimals else 0
        within = f", within {tolerance:g}" if tolerance else ""
        reason = f"`numeric`{within}, since the expected answers are numbers."
        return replace(config, scorer="numeric", tolerance=tolerance), reason
    if all(map(is_one_number, texts)):
        reason = "`numeric`, since the expected answers are numbers."
        return replace(config, scorer="numeric"), reason
    if all(isinstance(value, list) for value in values) or _are_labels(texts):
        return replace(config, scorer="exact"), "`exact`, since the expected answers are labels."
    reason = (
        f"A model judge, since the expected answers are free text. Its rubric: {REFERENCE_RUBRIC}"
    )
    return replace(config, scorer="judge", rubric=REFERENCE_RUBRIC), reason


def _has_rubrics(dataset: Dataset) -> bool:
    asserted = select(Case.assertions).where(Case.dataset_id == dataset.id)
    with transaction() as session:
        lists = session.scalars(asserted.where(Case.assertions.is_not(None)))
        return any(each["type"] == RUBRIC for assertions in lists for each in assertions or ())


def _are_labels(texts: Sequence[str]) -> bool:
    short = sum(
        len(text.split()) <= _LONGEST_LABEL_WORDS and len(text) <= _LONGEST_LABEL for text in texts
    )
    is_repeated = len(set(texts)) <= len(texts) / 3 and max(map(len, texts)) <= 2 * _LONGEST_LABEL
    return short >= 0.9 * len(texts) or is_repeated


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
