"""What else must still hold once the regression check passes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

from app.core.database import Json
from app.core.text import counted
from app.domain.evaluation.bench import Bench
from app.domain.evaluation.models import Case
from app.domain.evaluation.regression_guard import RegressionGuard
from app.domain.improvements.guardrail import fewest_units, quality_guardrail
from app.domain.regressions.checks import FrozenCheck
from app.domain.repairs.job import Job
from app.domain.repairs.project_tests import Suite, run_suite, suites_of
from app.scanner.config import CONFIG_FILE


@dataclass(frozen=True)
class Finding:
    name: str
    # None is unknown: it could not be run on the baseline either, or has too few cases.
    holds: bool | None
    detail: str
    quality: Json | None = None


@dataclass(frozen=True)
class Measurement:
    """The agent's evaluator, with cases that are not in the holdout."""

    bench: Bench
    cases: Sequence[Case]
    margin: float


class Guardrails:
    def __init__(
        self, job: Job, earlier: Sequence[FrozenCheck], measurement: Measurement | None
    ) -> None:
        self._job, self._measurement = job, measurement
        self._guard = RegressionGuard(job.task, job.environment, earlier)

    def findings(self, revision: str) -> Iterator[Finding]:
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

    def _tests(self, suite: Suite, revision: str) -> Finding:
        name, after = f"`{suite.command}`", run_suite(self._job, suite.command, revision)
        if after.passed:
            return Finding(name, True, "It passes.")
        before = run_suite(self._job, suite.command, self._job.baseline)
        new = after.newly_failing(before)
        if new == [] and after.passed_some and not suite.stops_early:
            count = counted(len(after.failed_tests), "test")
            return Finding(
                name, True, f"It fails {count} that the baseline fails too, and no other."
            )
        if new or before.passed or (before.passed_some and not after.passed_some):
            names = f", failing {', '.join(new[:5])}" if new else ""
            return Finding(name, False, f"It {after.ending}{names}:\n{after.output}")
        return Finding(
            name,
            False if suite.is_declared else None,
            f"It {after.ending}, and fails on the baseline too. Name a command that passes under "
            f"`checks` in {CONFIG_FILE}.\n{after.output}",
        )

    def _earlier(self, revision: str) -> Finding:
        name = "Earlier regression checks"
        if failure := self._guard.failure(revision):
            return Finding(name, False, f"The check {failure}")
        total = len(self._guard.checks)
        passing = f"{total - len(self._guard.dormant)} of {total} pass."
        return Finding(name, True, " ".join([passing, *self._guard.notes]))

    def _quality(self, measurement: Measurement, revision: str) -> Finding:
        bench, cases = measurement.bench, measurement.cases
        before, after = (
            _scores(bench, side, cases, f"Measuring quality: {label}")
            for label, side in (("baseline", self._job.baseline), ("repair", revision))
        )
        if cases and not any(before) and not any(after):
            return Finding(
                "Quality", None, "No case scores, before or after, so none shows a loss."
            )
        return quality_finding([case.unit for case in cases], before, after, measurement.margin)


def quality_finding(
    units: Sequence[str],
    before: Sequence[float | None],
    after: Sequence[float | None],
    margin: float,
) -> Finding:
    """With too few cases no repair could clear the margin. Then any loss refuses it."""
    bound = quality_guardrail(units, before, after, margin)
    have, needed = len(set(units)), fewest_units(margin)
    if bound.holds or have >= needed:
        return Finding("Quality", bound.holds, bound.reason, asdict(bound))
    seen = "" if bound.change is None else f"Quality changed by {100 * bound.change:+.1f} points. "
    detail = (
        f"{seen}To show that a repair costs under {100 * margin:g} points takes {needed} cases "
        f"outside the holdout, and the evaluator and `max_calls` allow {have}."
    )
    has_lost = bound.change is not None and bound.change < 0
    return Finding("Quality", False if has_lost else None, detail, asdict(bound))


def _scores(bench: Bench, revision: str, cases: Sequence[Case], stage: str) -> list[float | None]:
    return [result.score for result in bench.retried_results(revision, cases, stage)]
