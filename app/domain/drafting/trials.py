"""Tries one evaluator before it is frozen. Only training cases are used."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from app.core.errors import InvalidInput, RatchetError
from app.core.text import shorten
from app.domain.datasets import Case
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.drafting.grants import lacks_access
from app.domain.evaluation import (
    Evaluation,
    noise_note,
    require_sound_scorer,
    require_working_agent,
    why_changes_do_not_run,
    why_input_does_not_arrive,
)
from app.domain.execution import Ending, InstallationFailed, Rollout

SAMPLE = 3
_LACKS_MODULE = re.compile(
    r"No module named|ImportError|Cannot find (module|package)|tsx: not found"
)
_ERROR_LINE = re.compile(r"(?m)^[\w.]*(Error|Exception)\b.*$")


class RunnerTrialResult(StrEnum):
    PASSED = "passed"
    LACKS_ACCESS = "lacks access"
    LACKS_MODULE = "lacks module"
    SETUP_FAILED = "setup failed"
    FAILED = "failed"
    UNSOUND_SCORER = "unsound scorer"
    IGNORES_CHANGES = "ignores changes"


@dataclass(frozen=True)
class RunnerTrial:
    outcome: RunnerTrialResult
    # The reason for a failure, or a note on a pass.
    text: str | None = None
    log: str = ""


def run_trial(
    draft: EvaluatorDraft, evaluation: Evaluation, train: Sequence[Case], may_fail: bool
) -> RunnerTrial:
    """Without `may_fail`, an agent that does not start raises: it is a person's to mend."""
    try:
        evaluation.environment.prepare()
    except InstallationFailed as error:
        draft.task.budget.require_time()
        if not may_fail or draft.subject.declared.setup:
            raise
        return RunnerTrial(RunnerTrialResult.SETUP_FAILED, str(error))
    except RatchetError:
        draft.task.budget.require_time()
        raise
    if may_fail and (failure := _failure_to_start(draft, evaluation, train)):
        return failure
    require_working_agent(evaluation, train)
    if reason := why_input_does_not_arrive(evaluation, train):
        if may_fail:
            return RunnerTrial(RunnerTrialResult.FAILED, reason)
        raise InvalidInput(f"{reason}\nMake sure that its runner hands the input to the agent.")
    try:
        require_sound_scorer(evaluation, train)
    except InvalidInput as error:
        if Part.SCORER not in draft.parts:
            raise
        return RunnerTrial(RunnerTrialResult.UNSOUND_SCORER, str(error))
    if reason := why_changes_do_not_run(evaluation, train, draft.subject.owned_paths):
        return RunnerTrial(RunnerTrialResult.IGNORES_CHANGES, reason)
    return RunnerTrial(RunnerTrialResult.PASSED, noise_note(evaluation, train))


def _failure_to_start(
    draft: EvaluatorDraft, evaluation: Evaluation, train: Sequence[Case]
) -> RunnerTrial | None:
    for done, case in enumerate(train[:SAMPLE]):
        draft.task.report("Trying a runner", done, SAMPLE)
        result = evaluation.sample(evaluation.source.base.revision, case)
        if result.ending is Ending.ANSWERED:
            return None
        failure = _diagnosed(result)
        # Only a plain error may be this one case's fault.
        if failure.outcome is not RunnerTrialResult.FAILED or result.ending is Ending.TIMED_OUT:
            break
    return failure


def _diagnosed(result: Rollout) -> RunnerTrial:
    """By the error itself, since the lines of code in a traceback may hold any word."""
    printed = [found[0] for found in _ERROR_LINE.finditer(result.log)] or result.log.splitlines()
    has_said_why = result.ending in (Ending.ERROR, Ending.RETRYABLE) or not printed
    text = shorten((result.error or "") if has_said_why else printed[-1].strip(), 400)
    if _LACKS_MODULE.search(text):
        return RunnerTrial(RunnerTrialResult.LACKS_MODULE, text, result.log)
    if result.ending is Ending.RETRYABLE or lacks_access(text):
        return RunnerTrial(RunnerTrialResult.LACKS_ACCESS, text, result.log)
    return RunnerTrial(RunnerTrialResult.FAILED, text, result.log)
