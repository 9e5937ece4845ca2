"""Cheap checks, on training cases, that a search would measure anything at all."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from app.config import CONFIG_FILE, AgentConfig
from app.core.errors import InvalidInput, RatchetError, Unavailable
from app.core.text import as_text, one_line, shorten
from app.domain.datasets import Case
from app.domain.evaluation.evaluation import Evaluation
from app.domain.evaluation.sensitivity import (
    BROKEN_PROMPT,
    BrokenVariant,
    behaves_differently,
    broken_variants,
    differ,
)
from app.domain.execution import BROKEN_MARK, SIMULATOR_FAILED, Ending, Rollout

_SAMPLE = 3
PREFLIGHT_CALLS = 3 * _SAMPLE
_MOST_TIMEOUTS = 2
_PROTOCOL = (
    'It must read lines of {"id", "input"} and answer each with one line of {"id", "output"}, '
    "as JSON on standard output, flushed."
)
_CALLABLE = "It must take a case's input and return the output, and its import must not run it."


def require_working_agent(evaluation: Evaluation, train: Sequence[Case]) -> None:
    """Raise an error that names the cause, unless the baseline answers and passes its checks."""
    revision, failures = evaluation.source.base.revision, []
    evaluation.report("Starting the agent")
    for case in train[:_SAMPLE]:
        result = evaluation.sample(revision, case)
        if result.has_replied:
            break
        failures.append(result)
        timeouts = sum(failure.ending is Ending.TIMED_OUT for failure in failures)
        if len(failures) == len(train[:_SAMPLE]) or timeouts == _MOST_TIMEOUTS:
            raise explain_failure(evaluation, result)
    if failure := evaluation.failed_check(revision):
        raise InvalidInput(
            f"Before any change, the check {failure}\nMake it pass without the case file, or take "
            f"it out of `checks` in {CONFIG_FILE}."
        )


def why_input_does_not_arrive(evaluation: Evaluation, train: Sequence[Case]) -> str | None:
    """Return the reason if a case's input does not reach the agent's model, or None."""
    if evaluation.config.is_prompt_only:
        return None
    revision = evaluation.source.base.revision
    inputs = [_first_message(evaluation, case) for case in train[:_SAMPLE]]
    return why_input_is_lost(
        inputs, lambda at, repeat: evaluation.sample(revision, train[at], repeat)
    )


def _first_message(evaluation: Evaluation, case: Case) -> Any:
    """Return what the agent is given first. A simulated user's goal is never shown to it."""
    if not case.is_conversation:
        return case.input
    turns = evaluation.sample(evaluation.source.base.revision, case).turns
    return turns[0].user if turns else case.input


def forgetting_note(evaluation: Evaluation, train: Sequence[Case]) -> str | None:
    """Return a note if the agent's model never gets a conversation's first turn again, or None."""
    remembers = []
    for case in (each for each in train[:_SAMPLE] if each.is_conversation):
        rollout = evaluation.sample(evaluation.source.base.revision, case)
        if rollout.turns[1:] and (later := rollout.steps[rollout.turns[1].first_step :]):
            said = _plain(" ".join(it.text for step in later for it in step.request.messages))
            is_chained = any("/responses" in step.url for step in later)
            remembers.append(
                is_chained or any(it in said for it in _whole_forms(rollout.turns[0].user))
            )
    if not remembers or any(remembers):
        return None
    return (
        "In conversations, the agent's model was not sent the first turn again with the later "
        "ones. If the application keeps a history, its runner must use `session` or `history`."
    )


def why_changes_do_not_run(
    evaluation: Evaluation, train: Sequence[Case], owned_paths: Sequence[str] = ()
) -> str | None:
    """Return the reason if breaking the agent's prompts changes nothing, or None.

    An agent that runs from elsewhere, as from an editable install, never sees a candidate.
    """
    source, config = evaluation.source, evaluation.config
    if config.is_prompt_only:
        return None
    variants = list(broken_variants(source, config.prompts, owned_paths))
    if evaluation.environment.agent.prompt is not None and not config.prompts:
        variants.insert(0, BrokenVariant(evaluation.with_prompt(BROKEN_PROMPT), (BROKEN_MARK,)))
    if not variants or behaves_differently(
        evaluation.sample, source.base.revision, variants, train[:_SAMPLE]
    ):
        return None
    return (
        f"The agent answers the same when {' and '.join(config.prompts or owned_paths)} is removed "
        "or garbled, apart from any noise of its own, so no change to it could help. Make sure "
        "that the agent uses that prompt, and that it reads its files by a path relative to the "
        "project, and not from an installed copy such as an editable install."
    )


def noise_note(evaluation: Evaluation, train: Sequence[Case]) -> str | None:
    """Return a note if the agent answers differently when it is asked twice, or None."""
    if evaluation.calls_per_case > 1 or not evaluation.has_scorer:
        return None
    if not (noisy := _noisy_cases(evaluation, train)):
        return None
    return (
        f"The agent answered {noisy} of {len(train[:_SAMPLE])} cases differently when asked twice. "
        f"The verdict allows for that, but small gains are harder to show. `repeats = 3` in "
        f"{CONFIG_FILE} averages the noise, for three times the calls."
    )


def _noisy_cases(evaluation: Evaluation, train: Sequence[Case]) -> int:
    runs = [(case, run) for case in train[:_SAMPLE] for run in (0, 1)]
    results = evaluation.samples(evaluation.source.base.revision, runs)
    return sum(map(differ, results[::2], results[1::2]))


def explain_failure(evaluation: Evaluation, result: Rollout) -> RatchetError:
    """Return the error for a failed rollout. It quotes the agent, so never pass a holdout case."""
    if result.scorer_failed:
        return Unavailable(f"The agent's answers could not be scored. {result.feedback}")
    if SIMULATOR_FAILED in (result.error or ""):
        return Unavailable(f"The agent {result.error} Check `user_model` in {CONFIG_FILE}.")
    config = evaluation.config
    runner = config.run or config.callable or config.model
    what = f"The agent (`{runner}`) {shorten(result.error or '', 400)}"
    last_line = ["", *result.log.splitlines()][-1].strip()
    printed = f" Its last output: {shorten(last_line, 300)}" if last_line else ""
    lines = [
        what.rstrip(".") + "." + printed,
        _next_step(result, config),
        *evaluation.environment.notes,
    ]
    ungiven = [
        name
        for name in evaluation.environment.dependencies.layout.env_files
        if name not in config.copy
    ]
    if ungiven and not config.is_prompt_only:
        lines.append(f'It was not given {ungiven[0]}. For that, add copy = ["{ungiven[0]}"].')
    kind = Unavailable if result.ending is Ending.RETRYABLE else InvalidInput
    return kind("\n".join([*lines, *evaluation.source.base.notes]))


def _next_step(result: Rollout, config: AgentConfig) -> str:
    if config.is_prompt_only:
        return f"Check `model`, `prompts` and `timeout` in {CONFIG_FILE}."
    if "No module named" in result.log or "Cannot find module" in result.log:
        return f"Install its dependencies in the project's .venv, or add `setup` to {CONFIG_FILE}."
    is_reported = result.ending is Ending.ERROR and not config.callable
    if result.ending is Ending.RETRYABLE or is_reported or "Connection" in result.log:
        return (
            "Check that its model can be reached, and that `env` in "
            f"{CONFIG_FILE} grants the secrets it needs."
        )
    if result.ending is Ending.ENDLESS:
        return "Check that its model can finish a case with the results that its tools give."
    protocol = _CALLABLE if config.callable else _PROTOCOL
    if result.ending is Ending.TIMED_OUT:
        return f"{protocol} If it is only slow, raise `timeout` in {CONFIG_FILE}."
    if result.ending is Ending.FLOODED or (result.error or "").startswith("exited with code 0 "):
        return protocol
    return (
        "Make sure that it works in a fresh clone. It gets only the secrets under "
        f"`env` and the ignored files under `copy` in {CONFIG_FILE}, and no case file."
    )


def why_input_is_lost(inputs: Sequence[Any], run: Callable[[int, int], Rollout]) -> str | None:
    """Return the reason if requests were seen, and no case's input was in any of them.

    `run` takes the index of an input and of a repeat.
    """
    sent: dict[int, list[str]] = {}
    for index, case_input in enumerate(inputs):
        if requests := _requests(run(index, 0)):
            if any(form in text for form in _whole_forms(case_input) for text in requests):
                return None
            sent[index] = requests
    if not sent or _has_words_of_its_own(inputs, sent):
        return None
    # An input such as an id or a file's name shapes the request without standing in it.
    do_differ = len({tuple(requests) for requests in sent.values()}) > 1
    if do_differ and all(_requests(run(index, 1)) == sent[index] for index in sent):
        return None
    index = next(iter(sent))
    last = next(each for each in run(index, 0).steps if each.request.messages).request.messages[-1]
    return (
        f"The case's input does not reach the model. For {_in_quotes(as_text(inputs[index]))}, the "
        f"model's last message was {_in_quotes(last.text)}."
    )


def _requests(rollout: Rollout) -> list[str]:
    """Return the text of each request that could be read."""
    messages = (step.request.messages for step in rollout.steps)
    return [_plain(" ".join(each.text for each in said)) for said in messages if said]


def _whole_forms(case_input: Any) -> list[str]:
    longest = max(_texts(case_input), key=len, default="")
    return [_plain(longest), _plain(json.dumps(longest)[1:-1])]


def _has_words_of_its_own(inputs: Sequence[Any], sent: dict[int, list[str]]) -> bool:
    """Return whether a request holds words of its own case, as for an input that was reworded."""
    counts = {index: Counter[str]() for index in sent}
    for index, requests in sent.items():
        for text in requests:
            counts[index] |= Counter(_words(text))
    return any(
        counts[index][word] > min((counts[i][word] for i in sent if i != index), default=0)
        for index in sent
        for text in _texts(inputs[index])
        for word in _words(_plain(text))
        # A counter or a clock could supply a short number.
        if not (word.isdigit() and len(word) < 5)
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _texts([each for key, each in value.items() if key != "role"])
    elif isinstance(value, list):
        yield from (text for each in value for text in _texts(each))
    else:
        yield as_text(value)


def _plain(text: str) -> str:
    return one_line(text).casefold()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _in_quotes(text: str) -> str:
    return json.dumps(shorten(text, 200), ensure_ascii=False)
