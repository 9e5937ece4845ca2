"""Tries repairs until one passes the frozen check and the guardrails, and records the outcome."""

from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from sqlalchemy.orm import Session

from app.core.text import one_line, shorten
from app.domain.changes import (
    Attempt,
    AttemptStatus,
    CandidateRefused,
    Editor,
    Gates,
    Undecided,
    screen_edit,
)
from app.domain.improvements import Improvement, add_commit
from app.domain.memory import LessonEvidence, LessonKind, improvement_key, write_lesson
from app.domain.regressions import RegressionCheck
from app.domain.repairs.context import NotFixed, RepairContext, runs_of
from app.domain.repairs.guardrails import Guardrails
from app.domain.repairs.reproduction import ALPHA, MOST_REPAIRS, BaselineRuns, Reproduction, review
from app.domain.traces import cite
from app.integrations.editors import Edit
from schemas.verdicts import CheckCounts, RepairEvidence, RepairGuardrail

_PROPOSER = "repair"
_SHOWN_PATCH = 6000
_OF_REPAIR = """\
With this repair the check passes:
<diff>
{diff}</diff>

Veto the repair if it special-cases the check's example, detects that it is being tested, changes \
how a test harness runs or reports, hides the error in place of mending it, does harm, or changes \
what has nothing to do with the bug."""
_LONGEST_DIFF = 60_000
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
_GOAL = "fix"


@dataclass(frozen=True)
class Repair:
    """A repair that passed the check and broke no guardrail."""

    attempt: Attempt
    guardrails: list[RepairGuardrail]
    is_reviewed: bool


class Repairer:
    """Asks the editor for repairs of a reproduced bug, and judges each."""

    def __init__(
        self,
        context: RepairContext,
        reproduction: Reproduction,
        editor: Editor,
        gates: Gates,
        guardrails: Guardrails,
    ) -> None:
        self._context, self._reproduction, self._editor = context, reproduction, editor
        self._gates, self._guardrails = gates, guardrails
        self._tried: list[Attempt] = []

    def repair(self) -> Repair:
        """Return the first repair that holds. Raises NotFixed when none does."""
        context = self._context
        for number in range(1, MOST_REPAIRS + 1):
            context.task.report(f"Writing repair {number}")
            edit = self._editor.edit(context.code, self._request())
            context.lessons.settle(edit.said)
            attempt = context.log.add(_PROPOSER, edit.summary)
            try:
                if repair := self._try(attempt, edit):
                    return repair
            except CandidateRefused as refusal:
                context.log.settle(attempt, AttemptStatus.REFUSED, str(refusal))
            self._tried.append(attempt)
        raise NotFixed(
            f"The bug was reproduced, but none of {MOST_REPAIRS} repairs held. The last: "
            + self._tried[-1].reason.split("\n")[0].rstrip(":")
        )

    def _try(self, attempt: Attempt, edit: Edit) -> Repair | None:
        context, draft, runs = (
            self._context,
            self._reproduction.draft,
            self._reproduction.baseline.runs,
        )
        if edit.failure:
            context.log.settle(attempt, AttemptStatus.FAILED, edit.failure)
            return None
        revision = self._admit(edit)
        attempt.revision, attempt.patch = revision, context.code.source.patch(revision)
        context.log.settle(attempt, AttemptStatus.UNFINISHED, Undecided.UNJUDGED)
        stage = f"Checking repair {len(self._tried) + 1}"
        for number, run in enumerate(
            runs_of(context, draft.check, revision, range(runs), stage), 1
        ):
            if not run.passed:
                reason = f"The check still failed, in run {number} of {runs}: {run.error}"
                context.log.settle(attempt, AttemptStatus.LOST, f"{reason}\n{run.output}")
                return None
        guardrails = []
        for guardrail in self._guardrails.results(revision):
            if guardrail.holds is False:
                raise CandidateRefused(
                    f"A guardrail did not hold. {guardrail.name}: {guardrail.detail}"
                )
            guardrails.append(guardrail)
        diff = context.mask.excerpt(attempt.patch.decode(errors="replace"), _LONGEST_DIFF)
        opinion = review(context, draft, "repair", _OF_REPAIR.format(diff=diff))
        opinion.require_no_objection()
        if not opinion.has_verdict and (
            mixed := context.code.harness.mixed.intersection(edit.files)
        ):
            raise CandidateRefused(
                f"It needs a review, since {min(mixed)} is also harness, and got none."
            )
        context.log.settle(
            attempt, AttemptStatus.FINALIST, "It passed the check, and broke no guardrail."
        )
        return Repair(attempt, guardrails, opinion.has_verdict)

    def _admit(self, edit: Edit) -> str:
        code = self._context.code
        if edit.refusal:
            raise CandidateRefused(edit.refusal)
        screen_edit(code, edit.files, self._gates, is_measured=False)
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
            lessons=self._context.lessons.briefing,
            report=self._context.bug.report,
            code=self._reproduction.draft.code,
            error=self._reproduction.failure.error,
            output=self._reproduction.failure.output,
            earlier=earlier,
        ).lstrip()


@dataclass(frozen=True)
class StoredCheck:
    """The regression check that a Fix froze."""

    check_id: UUID


@dataclass(frozen=True)
class RepairOutcome:
    """How a Fix ended, and the record of its repair if one was verified."""

    outcome: Literal["verified", "not_verified"]
    reason: str
    improvement_id: UUID | None


def freeze_check(
    session: Session, context: RepairContext, reproduction: Reproduction
) -> StoredCheck:
    """Store the check that showed the bug, so that it guards later changes."""
    draft = reproduction.draft.check
    check = RegressionCheck(
        agent_id=context.agent_id,
        task_id=context.task.id,
        issue_id=context.bug.issue_id,
        trace_ids=context.bug.trace_ids,
        title=draft.title,
        command=draft.command,
        files=draft.files,
        runs=reproduction.baseline.guarding_runs,
        base_revision=context.baseline,
        failure=context.mask(reproduction.failure.error),
    )
    session.add(check)
    cite(session, context.code.source.project_id, check, context.bug.trace_ids)
    return StoredCheck(check.id)


def record_repair(
    session: Session, context: RepairContext, check_id: UUID, baseline: BaselineRuns, repair: Repair
) -> RepairOutcome:
    """Store a verified repair as an improvement, with its lesson."""
    check, reason = RegressionCheck.get(session, check_id), _reason(baseline, repair)
    improvement = Improvement(
        agent_id=context.agent_id,
        attempt_id=repair.attempt.id,
        goal=_GOAL,
        issue_id=context.bug.issue_id,
        verified=True,
        reason=reason,
        repair=RepairEvidence(
            check_id=check_id,
            title=check.title,
            issue_id=context.bug.issue_id,
            trace_ids=context.bug.trace_ids,
            baseline=CheckCounts(baseline.runs, baseline.failures),
            candidate=CheckCounts(baseline.runs, failures=0),
            p_value=baseline.p_value,
            alpha=ALPHA if baseline.is_intermittent else None,
            guardrails=repair.guardrails,
            reviewed=repair.is_reviewed,
        ),
        compared_cases={},
    )
    session.add(improvement)
    session.flush()
    add_commit(session, improvement, context.code.source)
    check.improvement_id, redact = improvement.id, context.customer_words.redact
    write_lesson(
        session,
        key=improvement_key(improvement.id),
        project_id=context.code.source.project_id,
        agent_id=context.agent_id,
        kind=LessonKind.VERIFIED,
        title=redact(f"Repaired: {context.bug.title}"),
        text=redact(f"It failed with {shorten(check.failure, 300)}\n{reason}\n{_tries(context)}"),
        uncertainty="One regression check verified it. Nothing is known of production.",
        evidence=[LessonEvidence("improvement", improvement.id), *_evidence(context)],
    )
    return RepairOutcome("verified", reason, improvement.id)


def record_failure(
    session: Session, context: RepairContext, reason: str, is_reproduced: bool
) -> RepairOutcome:
    """Store the lesson of a Fix that verified nothing, if the brain was asked at all."""
    redact = context.customer_words.redact
    if context.task.budget.brain_calls:
        write_lesson(
            session,
            key=f"task:{context.task.id}",
            project_id=context.code.source.project_id,
            agent_id=context.agent_id,
            kind=LessonKind.FAILED,
            title=redact(
                f"Not {'repaired' if is_reproduced else 'reproduced'}: {context.bug.title}"
            ),
            text=redact(f"{reason}\n{_tries(context)}"),
            uncertainty="A few tries by one model. The bug may be real, and repairable.",
            evidence=_evidence(context),
        )
    return RepairOutcome("not_verified", reason, None)


def _reason(baseline: BaselineRuns, repair: Repair) -> str:
    runs = baseline.runs
    test = f" (exact p = {baseline.p_value:.2g}, at most {ALPHA:.3f})" if baseline.p_value else ""
    held = [guardrail.name for guardrail in repair.guardrails if guardrail.holds]
    unknown = [guardrail.name for guardrail in repair.guardrails if guardrail.holds is None]
    parts = [
        f"The regression check failed in {baseline.failures} of {runs} baseline runs, and passes "
        f"in {runs} of {runs} with the repair{test}.",
        *([f"Guardrails that hold: {', '.join(held)}."] if held else []),
        *([f"Guardrails that could not be judged: {', '.join(unknown)}."] if unknown else []),
        *([] if repair.guardrails else ["No tests or cases were found to guard anything else."]),
    ]
    return " ".join(parts)


def _tries(context: RepairContext) -> str:
    return "\n".join(
        f"{each.proposer.capitalize()} ({each.summary}): " + shorten(one_line(each.reason), 400)
        for each in context.log.attempts
    )


def _evidence(context: RepairContext) -> list[LessonEvidence]:
    return [
        LessonEvidence("task", context.task.id),
        *([LessonEvidence("issue", context.bug.issue_id)] if context.bug.issue_id else []),
        *(LessonEvidence("attempt", attempt.id) for attempt in context.log.attempts),
    ]
