"""Tries one evaluator before it is frozen. Only training cases are used."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from app.core.errors import InvalidInput, RatchetError
from app.core.text import shorten
from app.domain.drafting.draft import Draft, Part
from app.domain.drafting.grants import lacks_access
from app.domain.evaluation.bench import Bench
from app.domain.evaluation.models import Case
from app.domain.evaluation.preflight import (
    noise_note,
    require_working_agent,
    why_changes_do_not_run,
    why_input_does_not_arrive,
)
from app.domain.evaluation.scorer_checks import require_sound_scorer
from app.domain.execution.installation import InstallationFailed
from app.domain.execution.rollouts import Ending, Rollout

SAMPLE = 3
_LACKS_MODULE = re.compile(
    r"No module named|ImportError|Cannot find (module|package)|tsx: not found"
)
_ERROR_LINE = re.compile(r"(?m)^[\w.]*(Error|Exception)\b.*$")


class Outcome(StrEnum):
    PASSED = "passed"
    LACKS_ACCESS = "lacks access"
    LACKS_MODULE = "lacks module"
    SETUP_FAILED = "setup failed"
    FAILED = "failed"
    UNSOUND_SCORER = "unsound scorer"
    IGNORES_CHANGES = "ignores changes"


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    # The reason for a failure, or a note on a pass.
    text: str | None = None
    log: str = ""


def run_trial(draft: Draft, bench: Bench, train: Sequence[Case], may_fail: bool) -> Trial:
    """Without `may_fail`, an agent that does not start raises: it is a person's to mend."""
    try:
        bench.environment.prepare()
    except InstallationFailed as error:
        draft.task.budget.require_time()
        if not may_fail or draft.subject.declared.setup:
            raise
        return Trial(Outcome.SETUP_FAILED, str(error))
    except RatchetError:
        draft.task.budget.require_time()
        raise
    if may_fail and (failure := _failure_to_start(draft, bench, train)):
        return failure
    require_working_agent(bench, train)
    if reason := why_input_does_not_arrive(bench, train):
        if may_fail:
            return Trial(Outcome.FAILED, reason)
        raise InvalidInput(f"{reason}\nMake sure that its runner hands the input to the agent.")
    try:
        require_sound_scorer(bench, train)
    except InvalidInput as error:
        if Part.SCORER not in draft.parts:
            raise
        return Trial(Outcome.UNSOUND_SCORER, str(error))
    if reason := why_changes_do_not_run(bench, train, draft.subject.owned_paths):
        return Trial(Outcome.IGNORES_CHANGES, reason)
    return Trial(Outcome.PASSED, noise_note(bench, train))


def _failure_to_start(draft: Draft, bench: Bench, train: Sequence[Case]) -> Trial | None:
    for done, case in enumerate(train[:SAMPLE]):
        draft.task.report("Trying a runner", done, SAMPLE)
        result = bench.sample(bench.source.base.revision, case)
        if result.ending is Ending.ANSWERED:
            return None
        failure = _diagnosed(result)
        # Only a plain error may be this one case's fault.
        if failure.outcome is not Outcome.FAILED or result.ending is Ending.TIMED_OUT:
            break
    return failure


def _diagnosed(result: Rollout) -> Trial:
    """By the error itself, since the lines of code in a traceback may hold any word."""
    printed = [found[0] for found in _ERROR_LINE.finditer(result.log)] or result.log.splitlines()
    has_said_why = result.ending in (Ending.ERROR, Ending.RETRYABLE) or not printed
    text = shorten((result.error or "") if has_said_why else printed[-1].strip(), 400)
    if _LACKS_MODULE.search(text):
        return Trial(Outcome.LACKS_MODULE, text, result.log)
    if result.ending is Ending.RETRYABLE or lacks_access(text):
        return Trial(Outcome.LACKS_ACCESS, text, result.log)
    return Trial(Outcome.FAILED, text, result.log)
