"""Second opinions, each from a call of its own. One may object, and none can verify."""

from app.core.errors import Unavailable
from app.domain.changes import ask_for_review
from app.domain.evaluation import CheckRun
from app.domain.repairs.drafts import CheckDraft
from app.domain.repairs.job import RepairContext

_LONGEST_DIFF = 60_000
_REQUEST = """\
{report}

It wrote this regression check, which Ratchet calls as check(FAILS):
<check>
{code}</check>

{question}"""
_OF_CHECK = """\
On today's code the check fails with: {error}

Is that failure the reported bug? Veto the check if it fails for another reason, demands what the \
report does not ask for, or reads the code's text in place of running it."""
_OF_REPAIR = """\
With this repair the check passes:
<diff>
{diff}</diff>

Veto the repair if it special-cases the check's example, detects that it is being tested, changes \
how a test harness runs or reports, hides the error in place of mending it, does harm, or changes \
what has nothing to do with the bug."""


def objection_to_check(job: RepairContext, draft: CheckDraft, failure: CheckRun) -> str | None:
    return _objection(job, draft, "check", _OF_CHECK.format(error=failure.error))[0]


def review_repair(job: RepairContext, draft: CheckDraft, patch: bytes) -> tuple[str | None, bool]:
    """The objection, and whether there was a review at all."""
    diff = job.mask.excerpt(patch.decode(errors="replace"), _LONGEST_DIFF)
    return _objection(job, draft, "repair", _OF_REPAIR.format(diff=diff))


def _objection(
    job: RepairContext, draft: CheckDraft, subject: str, question: str
) -> tuple[str | None, bool]:
    job.task.report(f"Reviewing the {subject}")
    prompt = _REQUEST.format(report=job.bug.report, code=draft.code, question=question)
    try:
        review = ask_for_review(job.brain, job.mask, prompt)
    except Unavailable as error:
        job.notes.append(f"The model did not review the {subject}. {error}")
        return None, False
    if not review.has_verdict:
        job.notes.append(f"The model's review of the {subject} held no verdict.")
    return review.objection, review.has_verdict
