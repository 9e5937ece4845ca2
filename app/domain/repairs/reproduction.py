"""Shows that a check fails on the baseline, and for the reason that was reported."""

import re
from dataclasses import dataclass

from app.config import AUTOMATIC_SETUP, CONFIG_FILE
from app.core.text import normalise
from app.domain.changes import AttemptStatus
from app.domain.evaluation import CheckRun, Example
from app.domain.regressions import LANGUAGES
from app.domain.repairs.drafts import BadDraft, CheckDraft, write_draft
from app.domain.repairs.evidence import STEADY_RUNS, Baseline, runs_for
from app.domain.repairs.job import NeedsSetup, NotFixed, RepairContext
from app.domain.repairs.reviews import objection_to_check
from app.domain.repairs.runs import runs_of

PROPOSER = "regression check"
_MOST_DRAFTS = 3
_PILOT_RUNS = 20
_STAGE = "Reproducing the bug"
_SLIP = re.compile(r"(Syntax|Indentation|Import|ModuleNotFound|Name|UnboundLocal|Reference)Error\b")
_MISSING = re.compile(r"(?:No module named|Cannot find (?:module|package)) '([^']+)'")


@dataclass(frozen=True)
class Reproduction:
    draft: CheckDraft
    baseline: Baseline
    failure: CheckRun


def reproduce(job: RepairContext) -> Reproduction:
    """Raises NotFixed when no draft shows the bug."""
    earlier = ""
    for _ in range(_MOST_DRAFTS):
        job.task.report("Writing a regression check")
        draft = None
        try:
            draft = write_draft(job, earlier)
            return _show(job, draft)
        except BadDraft as fault:
            attempt = job.new_attempt(PROPOSER, draft.check.title if draft else "no check")
            job.settle(attempt, AttemptStatus.FAILED, str(fault))
            shown = f"Your last check was:\n```\n{draft.code}```\n" if draft else ""
            earlier = f"{shown}Try {attempt.number} was no reproduction. {attempt.reason}"
    raise NotFixed(
        f"None of {_MOST_DRAFTS} checks reproduced the bug, so nothing was repaired. The last: "
        + job.attempts[-1].reason.split("\n")[0]
    )


def _show(job: RepairContext, draft: CheckDraft) -> Reproduction:
    pilot = STEADY_RUNS
    failures = _failures(job, draft, range(pilot))
    is_intermittent = draft.is_intermittent or 0 < len(failures) < pilot
    if is_intermittent:
        failures += _failures(job, draft, range(pilot, _PILOT_RUNS))
        pilot = _PILOT_RUNS
    if not failures:
        raise BadDraft(f"The check passed all {pilot} runs on the baseline, so it shows no bug.")
    _require_it_can_pass(job, draft, failures[0], tries=_PILOT_RUNS if is_intermittent else 1)
    if objection := objection_to_check(job, draft, failures[0]):
        raise BadDraft(f"A review found that the check does not show this bug: {objection}")
    baseline = Baseline(pilot, len(failures), is_intermittent)
    if is_intermittent:
        # Fresh runs: the pilot's were picked for having failed, which would flatter any repair.
        runs = runs_for(len(failures), pilot)
        baseline = Baseline(runs, len(_failures(job, draft, range(pilot, pilot + runs))), True)
    if not baseline.can_prove_a_repair:
        raise BadDraft(
            f"The check failed in {baseline.failures} of {baseline.runs} runs, too rarely to tell "
            "a repair from luck. It must provoke the bug more often, as in a loop."
        )
    return Reproduction(draft, baseline, failures[0])


def _failures(job: RepairContext, draft: CheckDraft, repeats: range) -> list[CheckRun]:
    failures = []
    for run in runs_of(job, draft.check, job.baseline, repeats, _STAGE):
        if not run.passed:
            if fault := _wrong_reason(job, draft, run):
                raise BadDraft(f"{fault}: {run.error}\n{run.output}")
            failures.append(run)
    return failures


def _wrong_reason(job: RepairContext, draft: CheckDraft, run: CheckRun) -> str | None:
    missing = _MISSING.search(run.error)
    if missing and missing[1].rpartition("/")[2] not in job.bug.report:
        _offer_setup(job, draft, run)
        return (
            "The check failed for lack of a module. If the project needs it, install it there, "
            f"or add `setup` to {CONFIG_FILE}"
        )
    if not run.loaded:
        return "The check could not be loaded"
    if _SLIP.match(run.error) and run.files[-1:] in ([], [draft.language.check_file]):
        return "The check failed by an error of its own"
    if normalise(draft.symptom) not in normalise(run.error):
        return f"The check failed without the symptom that it named (`{draft.symptom}`)"
    return None


def _offer_setup(job: RepairContext, draft: CheckDraft, run: CheckRun) -> None:
    """Not for a module that only the check asks for, which the brain may have made up."""
    own = draft.language.check_file
    is_the_projects = f"imported from {own}" not in run.error and run.files[-1:] != [own]
    dependencies = job.environment.dependencies
    if is_the_projects and dependencies.can_install and not dependencies.setup:
        raise NeedsSetup(AUTOMATIC_SETUP)


def _require_it_can_pass(
    job: RepairContext, draft: CheckDraft, failure: CheckRun, tries: int
) -> None:
    for control in runs_of(job, draft.check, job.baseline, range(tries), _STAGE, Example.WORKS):
        if control.passed:
            _require_it_runs_the_agent(job, draft)
            return
    # Code that raises on every input has no example that works, and is no fault of the check.
    if not all(set(run.files[-1:]).intersection(job.code.editable) for run in (failure, control)):
        raise BadDraft(
            f"The check fails with WORKS too, so it may never pass: {control.error}\n"
            f"{control.output}"
        )


def _require_it_runs_the_agent(job: RepairContext, draft: CheckDraft) -> None:
    broken = job.code.source.commit({path: _broken(path) for path in job.code.editable})
    if next(runs_of(job, draft.check, broken, range(1), _STAGE, Example.WORKS)).passed:
        raise BadDraft(
            "The check passes also when the agent's own files are broken, so it does not run them. "
            f"If the bug lies in another file, add that to `owns` in {CONFIG_FILE}."
        )


def _broken(path: str) -> bytes:
    code = (language.broken for language in LANGUAGES if path.endswith(language.imports))
    return next(code, b"Reply with the word BROKEN and nothing else.\n")
