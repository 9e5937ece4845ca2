"""What a repair must leave intact: the project's tests, earlier checks, and quality."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from app.config import CONFIG_FILE
from app.core.text import counted, mask
from app.domain.changes import AgentCode, fewest_units, quality_guardrail
from app.domain.datasets import Case
from app.domain.evaluation import Evaluation, RegressionGuard
from app.domain.regressions import FrozenCheck
from app.domain.repairs.context import RepairContext
from app.integrations.runners import transcribe
from schemas.verdicts import RepairGuardrail

_SECONDS = 1800
_SHOWN_LINES = 12
_PYTHON_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests)\.py")
_NODE_TEST = re.compile(r"(.*/)?(test/.*|[^/]*[.-]test|test(-[^/]*)?)\.[cm]?js")
_RUNS_PYTHON_TESTS = re.compile(r"\b(pytest|unittest|tox|nox)\b")
_RUNS_NODE_TESTS = re.compile(r"\b((npm|pnpm|yarn|bun)( run)? test|jest|vitest|mocha)\b|--test\b")
_PYTEST = "python -m pytest -q -rfE --continue-on-collection-errors"
# How pytest, unittest, TAP, Node's own reporter, Jest and Vitest name a test that failed.
_FAILED_TEST = re.compile(
    r"(?:FAILED|ERROR) ([^\s(].*?)(?: - .*)?|(?:FAIL|ERROR): (\w+ \(.*)|\s*not ok \d+ - (.+)"
    r"|\s*✖ (.+) \([\d.]+ms\)|\s*● (?!Console)(.+)|\s*FAIL  (.+)"
)
_PASSED_TEST = re.compile(r"\b[1-9]\d* pass(ed|ing)\b|^\s*(ok \d|✔)| \.\.\. ok$")
_STOPS_EARLY = re.compile(r"&&|\s(-x|-f|--exitfirst|--maxfail|--failfast|--bail)\b")


@dataclass(frozen=True)
class Suite:
    """A command that runs some of the project's tests or checks."""

    command: str
    # Named in ratchet.toml, and not found by Ratchet.
    is_declared: bool

    @property
    def stops_early(self) -> bool:
        """Whether it stops at its first failure, so that an old one can hide a new one."""
        return bool(_STOPS_EARLY.search(self.command))


@dataclass(frozen=True)
class SuiteRun:
    """The result of one run of a suite."""

    passed: bool
    ending: str
    failed_tests: list[str]
    passed_some: bool
    output: str

    def newly_failing(self, baseline: "SuiteRun") -> list[str] | None:
        """Return the tests that only this run fails, or None if none are named."""
        if not (self.failed_tests and baseline.failed_tests):
            return None
        return [name for name in self.failed_tests if name not in baseline.failed_tests]


def _suites_of(context: RepairContext) -> list[Suite]:
    declared = context.environment.config.checks
    named, found = "\n".join(declared), []
    tests = [path for path in context.code.paths if _PYTHON_TEST.fullmatch(path)]
    if tests and not _RUNS_PYTHON_TESTS.search(named):
        has_pytest = _run_suite(context, "python -m pytest --version", context.baseline).passed
        found.append(_PYTEST if has_pytest else _unittest(tests))
    if not _RUNS_NODE_TESTS.search(named):
        found += _node_tests(context.code)
    return [*(Suite(line, True) for line in declared), *(Suite(line, False) for line in found)]


def _run_suite(context: RepairContext, line: str, revision: str) -> SuiteRun:
    """Run a suite on a revision, once in a task."""
    step = f"run on {revision}: {line}"
    return context.task.step(step, lambda _: _run(context, line, revision), SuiteRun)


def _run(context: RepairContext, line: str, revision: str) -> SuiteRun:
    environment = context.environment
    with environment.worktree(revision) as folder:
        command = environment.command(f"exec 2>&1; {line}", folder)
        # Test runners then print no colours, and do not stay to watch files.
        variables = {**command.variables, "CI": "1", "NO_COLOR": "1"}
        with environment.metered(replace(command, variables=variables)) as metered:
            transcript = transcribe(metered, context.task.processes, _SECONDS)
    context.task.budget.require_time()

    def shown(text: str) -> str:
        return mask(text.replace(f"{folder}/", ""), environment.secrets)[-2000:]

    lines = transcript.lines if transcript.exit_code else []
    matches = filter(None, (_FAILED_TEST.fullmatch(line[:1000].rstrip()) for line in lines))
    failed = sorted({shown("".join(match.groups(""))) for match in matches})
    output = shown(transcript.tail(_SHOWN_LINES))
    passed_some = any(_PASSED_TEST.search(line[:1000]) for line in lines)
    return SuiteRun(transcript.exit_code == 0, transcript.ending, failed, passed_some, output)


def _unittest(tests: list[str]) -> str:
    """Return a command that names each file, since discovery skips folders that are no package."""
    return " ".join(
        ["python -m unittest -v", *(path for path in tests if re.fullmatch(r"[\w/.]+", path))]
    )


def _node_tests(code: AgentCode) -> list[str]:
    with suppress(ValueError, LookupError, TypeError):
        script = json.loads(code.read("package.json") or b"")["scripts"]["test"]
        if "no test specified" not in script:
            return ["npm test --silent --no-update-notifier"]
    return ["node --test"] if any(map(_NODE_TEST.fullmatch, code.paths)) else []


@dataclass(frozen=True)
class QualityGuard:
    """The agent's evaluator, with cases that are not in the holdout."""

    evaluation: Evaluation
    cases: Sequence[Case]
    margin: float


class Guardrails:
    """Runs the guardrails of one Fix."""

    def __init__(
        self,
        context: RepairContext,
        earlier: Sequence[FrozenCheck],
        quality_guard: QualityGuard | None,
    ) -> None:
        self._context, self._quality_guard = context, quality_guard
        self._guard = RegressionGuard(context.task, context.environment, earlier)

    def results(self, revision: str) -> Iterator[RepairGuardrail]:
        """Yield each guardrail's result, cheapest first. Each runs when it is asked for."""
        self._context.task.report("Running the project's checks and tests")
        for suite in self._suites:
            yield self._tests(suite, revision)
        if self._guard.checks:
            self._context.task.report("Running earlier regression checks")
            yield self._earlier(revision)
        if self._quality_guard:
            yield self._quality(self._quality_guard, revision)

    @cached_property
    def _suites(self) -> list[Suite]:
        return _suites_of(self._context)

    def _tests(self, suite: Suite, revision: str) -> RepairGuardrail:
        name, after = f"`{suite.command}`", _run_suite(self._context, suite.command, revision)
        if after.passed:
            return RepairGuardrail(name, True, "It passes.")
        before = _run_suite(self._context, suite.command, self._context.baseline)
        new = after.newly_failing(before)
        if new == [] and after.passed_some and not suite.stops_early:
            count = counted(len(after.failed_tests), "test")
            return RepairGuardrail(
                name, True, f"It fails {count} that the baseline fails too, and no other."
            )
        if new or before.passed or (before.passed_some and not after.passed_some):
            names = f", failing {', '.join(new[:5])}" if new else ""
            return RepairGuardrail(name, False, f"It {after.ending}{names}:\n{after.output}")
        return RepairGuardrail(
            name,
            False if suite.is_declared else None,
            f"It {after.ending}, and fails on the baseline too. Name a command that passes under "
            f"`checks` in {CONFIG_FILE}.\n{after.output}",
        )

    def _earlier(self, revision: str) -> RepairGuardrail:
        name = "Earlier regression checks"
        if failure := self._guard.failure(revision):
            return RepairGuardrail(name, False, f"The check {failure}")
        total = len(self._guard.checks)
        passing = f"{total - len(self._guard.unmerged)} of {total} pass."
        return RepairGuardrail(name, True, " ".join([passing, *self._guard.notes]))

    def _quality(self, quality_guard: QualityGuard, revision: str) -> RepairGuardrail:
        evaluation, cases = quality_guard.evaluation, quality_guard.cases
        before, after = (
            _scores(evaluation, side, cases, f"Measuring quality: {label}")
            for label, side in (("baseline", self._context.baseline), ("repair", revision))
        )
        if cases and not any(before) and not any(after):
            return RepairGuardrail(
                "Quality", None, "No case scores, before or after, so none shows a loss."
            )
        return quality_finding([case.unit for case in cases], before, after, quality_guard.margin)


def quality_finding(
    units: Sequence[str],
    before: Sequence[float | None],
    after: Sequence[float | None],
    margin: float,
) -> RepairGuardrail:
    """Judge quality. With too few cases to clear the margin, any loss refuses a repair."""
    bound = quality_guardrail(units, before, after, margin)
    have, needed = len(set(units)), fewest_units(margin)
    if bound.holds or have >= needed:
        return RepairGuardrail("Quality", bound.holds, bound.reason, bound)
    seen = "" if bound.change is None else f"Quality changed by {100 * bound.change:+.1f} points. "
    detail = (
        f"{seen}To show that a repair costs under {100 * margin:g} points takes {needed} cases "
        f"outside the holdout, and the evaluator and `max_calls` allow {have}."
    )
    has_lost = bound.change is not None and bound.change < 0
    return RepairGuardrail("Quality", False if has_lost else None, detail, bound)


def _scores(
    evaluation: Evaluation, revision: str, cases: Sequence[Case], stage: str
) -> list[float | None]:
    return [result.score for result in evaluation.retried_results(revision, cases, stage)]
