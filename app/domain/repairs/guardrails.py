"""What else must still hold once the regression check passes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from app.config import CONFIG_FILE
from app.core.database import Json
from app.core.text import counted
from app.domain.changes import fewest_units, quality_guardrail
from app.domain.datasets import Case
from app.domain.evaluation import Evaluation, RegressionGuard
from app.domain.regressions import FrozenCheck
from app.domain.repairs.job import RepairContext
from app.domain.repairs.project_tests import Suite, run_suite, suites_of


@dataclass(frozen=True)
class GuardrailResult:
    name: str
    # None is unknown: it could not be run on the baseline either, or has too few cases.
    holds: bool | None
    detail: str
    quality: Json | None = None


@dataclass(frozen=True)
class QualityGuard:
    """The agent's evaluator, with cases that are not in the holdout."""

    evaluation: Evaluation
    cases: Sequence[Case]
    margin: float


class Guardrails:
    def __init__(
        self, job: RepairContext, earlier: Sequence[FrozenCheck], measurement: QualityGuard | None
    ) -> None:
        self._job, self._measurement = job, measurement
        self._guard = RegressionGuard(job.task, job.environment, earlier)

    def findings(self, revision: str) -> Iterator[GuardrailResult]:
        """The cheapest first. Each is run only when it is asked for."""
        self._job.task.report("Running the project's checks and tests")
        for suite in self._suites:
            yield self._tests(suite, revision)
        if self._guard.checks:
            self._job.task.report("Running earlier regression checks")
            yield self._earlier(revision)
        if self._measurement:
            yield self._quality(self._measurement, revision)

    @cached_property
    def _suites(self) -> list[Suite]:
        return suites_of(self._job)

    def _tests(self, suite: Suite, revision: str) -> GuardrailResult:
        name, after = f"`{suite.command}`", run_suite(self._job, suite.command, revision)
        if after.passed:
            return GuardrailResult(name, True, "It passes.")
        before = run_suite(self._job, suite.command, self._job.baseline)
        new = after.newly_failing(before)
        if new == [] and after.passed_some and not suite.stops_early:
            count = counted(len(after.failed_tests), "test")
            return GuardrailResult(
                name, True, f"It fails {count} that the baseline fails too, and no other."
            )
        if new or before.passed or (before.passed_some and not after.passed_some):
            names = f", failing {', '.join(new[:5])}" if new else ""
            return GuardrailResult(name, False, f"It {after.ending}{names}:\n{after.output}")
        return GuardrailResult(
            name,
            False if suite.is_declared else None,
            f"It {after.ending}, and fails on the baseline too. Name a command that passes under "
            f"`checks` in {CONFIG_FILE}.\n{after.output}",
        )

    def _earlier(self, revision: str) -> GuardrailResult:
        name = "Earlier regression checks"
        if failure := self._guard.failure(revision):
            return GuardrailResult(name, False, f"The check {failure}")
        total = len(self._guard.checks)
        passing = f"{total - len(self._guard.unmerged)} of {total} pass."
        return GuardrailResult(name, True, " ".join([passing, *self._guard.notes]))

    def _quality(self, measurement: QualityGuard, revision: str) -> GuardrailResult:
        evaluation, cases = measurement.evaluation, measurement.cases
        before, after = (
            _scores(evaluation, side, cases, f"Measuring quality: {label}")
            for label, side in (("baseline", self._job.baseline), ("repair", revision))
        )
        if cases and not any(before) and not any(after):
            return GuardrailResult(
                "Quality", None, "No case scores, before or after, so none shows a loss."
            )
        return quality_finding([case.unit for case in cases], before, after, measurement.margin)


def quality_finding(
    units: Sequence[str],
    before: Sequence[float | None],
    after: Sequence[float | None],
    margin: float,
) -> GuardrailResult:
    """With too few cases no repair could clear the margin. Then any loss refuses it."""
    bound = quality_guardrail(units, before, after, margin)
    have, needed = len(set(units)), fewest_units(margin)
    if bound.holds or have >= needed:
        return GuardrailResult("Quality", bound.holds, bound.reason, asdict(bound))
    seen = "" if bound.change is None else f"Quality changed by {100 * bound.change:+.1f} points. "
    detail = (
        f"{seen}To show that a repair costs under {100 * margin:g} points takes {needed} cases "
        f"outside the holdout, and the evaluator and `max_calls` allow {have}."
    )
    has_lost = bound.change is not None and bound.change < 0
    return GuardrailResult("Quality", False if has_lost else None, detail, asdict(bound))


def _scores(
    evaluation: Evaluation, revision: str, cases: Sequence[Case], stage: str
) -> list[float | None]:
    return [result.score for result in evaluation.retried_results(revision, cases, stage)]
