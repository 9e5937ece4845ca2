"""Tries repairs until one passes the frozen check and the guardrails."""

from dataclasses import dataclass

from app.core.text import shorten
from app.domain.changes import (
    Attempt,
    AttemptStatus,
    CandidateRefused,
    Editor,
    Gates,
    require_allowed,
    require_fair,
)
from app.domain.repairs.evidence import MOST_REPAIRS
from app.domain.repairs.guardrails import GuardrailResult, Guardrails
from app.domain.repairs.job import NotFixed, RepairContext
from app.domain.repairs.reproduction import Reproduction
from app.domain.repairs.reviews import review_repair
from app.domain.repairs.runs import runs_of
from app.integrations.editors import Edit

PROPOSER = "repair"
_SHOWN_PATCH = 6000
_REQUEST = """\
{lessons}

{report}

This frozen regression check shows the bug when it is called as check(FAILS). It is not among the \
files, and cannot be changed.
<check>
{code}</check>
It fails with: {error}
{output}

Repair the cause of the bug.{earlier}"""


@dataclass(frozen=True)
class Repair:
    attempt: Attempt
    findings: list[GuardrailResult]
    is_reviewed: bool


class Repairer:
    def __init__(
        self,
        job: RepairContext,
        shown: Reproduction,
        editor: Editor,
        gates: Gates,
        guardrails: Guardrails,
    ) -> None:
        self._job, self._shown, self._editor = job, shown, editor
        self._gates, self._guardrails = gates, guardrails
        self._tried: list[Attempt] = []

    def repair(self) -> Repair:
        """Raises NotFixed when none is verified."""
        job = self._job
        for number in range(1, MOST_REPAIRS + 1):
            job.task.report(f"Writing repair {number}")
            edit = self._editor.edit(job.code, self._request())
            job.lessons.settle(edit.said)
            attempt = job.new_attempt(PROPOSER, edit.summary)
            try:
                if repair := self._try(attempt, edit):
                    return repair
            except CandidateRefused as refusal:
                job.settle(attempt, AttemptStatus.REFUSED, str(refusal))
            self._tried.append(attempt)
        raise NotFixed(
            f"The bug was reproduced, but none of {MOST_REPAIRS} repairs held. The last: "
            + self._tried[-1].reason.split("\n")[0].rstrip(":")
        )

    def _try(self, attempt: Attempt, edit: Edit) -> Repair | None:
        job, draft, runs = self._job, self._shown.draft, self._shown.baseline.runs
        if edit.failure:
            job.settle(attempt, AttemptStatus.FAILED, edit.failure)
            return None
        revision = self._admit(edit)
        attempt.revision, attempt.patch = revision, job.code.source.patch(revision)
        job.settle(attempt, AttemptStatus.UNFINISHED, "The task ended before it was judged.")
        stage = f"Checking repair {len(self._tried) + 1}"
        for number, run in enumerate(runs_of(job, draft.check, revision, range(runs), stage), 1):
            if not run.passed:
                reason = f"The check still failed, in run {number} of {runs}: {run.error}"
                job.settle(attempt, AttemptStatus.LOST, f"{reason}\n{run.output}")
                return None
        findings = []
        for finding in self._guardrails.findings(revision):
            if finding.holds is False:
                raise CandidateRefused(
                    f"A guardrail did not hold. {finding.name}: {finding.detail}"
                )
            findings.append(finding)
        objection, is_reviewed = review_repair(job, draft, attempt.patch)
        if objection:
            raise CandidateRefused(f"The model's review vetoed it: {objection}")
        if not is_reviewed and (mixed := job.code.harness.mixed.intersection(edit.files)):
            raise CandidateRefused(
                f"It needs a review, since {min(mixed)} is also harness, and got none."
            )
        job.settle(attempt, AttemptStatus.FINALIST, "It passed the check, and broke no guardrail.")
        return Repair(attempt, findings, is_reviewed)

    def _admit(self, edit: Edit) -> str:
        code = self._job.code
        if edit.refusal:
            raise CandidateRefused(edit.refusal)
        require_allowed(code, edit.files)
        require_fair(code, edit.files)
        self._gates.require_sound(edit.files, code.read)
        revision = code.source.commit(edit.files)
        if same := next((each for each in self._tried if each.revision == revision), None):
            raise CandidateRefused(f"It is the same as attempt {same.number}.")
        return revision

    def _request(self) -> str:
        earlier = "".join(
            f"\n\nAn earlier repair was not kept: {attempt.summary}\n"
            f"{shorten((attempt.patch or b'').decode(errors='replace'), _SHOWN_PATCH)}"
            f"Why: {attempt.reason}"
            for attempt in self._tried
        )
        return _REQUEST.format(
            lessons=self._job.lessons.briefing,
            report=self._job.bug.report,
            code=self._shown.draft.code,
            error=self._shown.failure.error,
            output=self._shown.failure.output,
            earlier=earlier,
        ).lstrip()
