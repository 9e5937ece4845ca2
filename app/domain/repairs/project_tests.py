"""The project's checks and tests, and whether a repair breaks one."""

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from app.core.text import mask
from app.domain.changes import Code
from app.domain.repairs.job import RepairContext
from app.integrations.runners import transcribe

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
    command: str
    # Named in ratchet.toml, and not found by Ratchet.
    is_declared: bool

    @property
    def stops_early(self) -> bool:
        """Then an old failure can hide a new one."""
        return bool(_STOPS_EARLY.search(self.command))


@dataclass(frozen=True)
class SuiteRun:
    passed: bool
    ending: str
    failed_tests: list[str]
    passed_some: bool
    output: str

    def newly_failing(self, baseline: "SuiteRun") -> list[str] | None:
        """None where the tests that failed cannot be told apart."""
        if not (self.failed_tests and baseline.failed_tests):
            return None
        return [name for name in self.failed_tests if name not in baseline.failed_tests]


def suites_of(job: RepairContext) -> list[Suite]:
    declared = job.environment.config.checks
    named, found = "\n".join(declared), []
    tests = [path for path in job.code.paths if _PYTHON_TEST.fullmatch(path)]
    if tests and not _RUNS_PYTHON_TESTS.search(named):
        has_pytest = run_suite(job, "python -m pytest --version", job.baseline).passed
        found.append(_PYTEST if has_pytest else _unittest(tests))
    if not _RUNS_NODE_TESTS.search(named):
        found += _node_tests(job.code)
    return [*(Suite(line, True) for line in declared), *(Suite(line, False) for line in found)]


def run_suite(job: RepairContext, line: str, revision: str) -> SuiteRun:
    """Once for a task, also across a resume."""
    step = f"run on {revision}: {line}"
    return SuiteRun(**job.task.step(step, lambda _: asdict(_run(job, line, revision))))


def _run(job: RepairContext, line: str, revision: str) -> SuiteRun:
    environment = job.environment
    with environment.worktree(revision) as folder:
        command = environment.command(f"exec 2>&1; {line}", folder)
        # Test runners then print no colours, and do not stay to watch files.
        variables = {**command.variables, "CI": "1", "NO_COLOR": "1"}
        with environment.metered(replace(command, variables=variables)) as metered:
            transcript = transcribe(metered, job.task.processes, _SECONDS)
    job.task.budget.require_time()

    def shown(text: str) -> str:
        return mask(text.replace(f"{folder}/", ""), environment.secrets)[-2000:]

    lines = transcript.lines if transcript.exit_code else []
    matches = filter(None, (_FAILED_TEST.fullmatch(line[:1000].rstrip()) for line in lines))
    failed = sorted({shown("".join(match.groups(""))) for match in matches})
    output = shown(transcript.tail(_SHOWN_LINES))
    passed_some = any(_PASSED_TEST.search(line[:1000]) for line in lines)
    return SuiteRun(transcript.exit_code == 0, transcript.ending, failed, passed_some, output)


def _unittest(tests: list[str]) -> str:
    """By name, since discovery passes over a folder that is no package."""
    return " ".join(
        ["python -m unittest -v", *(path for path in tests if re.fullmatch(r"[\w/.]+", path))]
    )


def _node_tests(code: Code) -> list[str]:
    with suppress(ValueError, LookupError, TypeError):
        script = json.loads(code.read("package.json") or b"")["scripts"]["test"]
        if "no test specified" not in script:
            return ["npm test --silent --no-update-notifier"]
    return ["node --test"] if any(map(_NODE_TEST.fullmatch, code.paths)) else []
