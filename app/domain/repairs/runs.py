"""Runs of the check that a Fix wrote. Each is charged and recorded: it may call the agent."""

from collections.abc import Iterator
from dataclasses import asdict

from app.domain.evaluation.regression_runs import CheckRun, Example, run_check
from app.domain.regressions.checks import FrozenCheck
from app.domain.repairs.job import Job
from app.domain.tasks.models import CallKind
from app.domain.tasks.run import Paid


def runs_of(
    job: Job,
    check: FrozenCheck,
    revision: str,
    repeats: range,
    stage: str,
    example: Example = Example.FAILS,
) -> Iterator[CheckRun]:
    """A run is made only when its result is asked for."""
    setup = job.environment.config.setup
    request = {"check": check.id, "revision": revision, "example": example, "setup": setup}

    def pay() -> Paid:
        return Paid(asdict(run_check(job.task, job.environment, check, revision, example)))

    for done, repeat in enumerate(repeats):
        job.task.report(stage, done, len(repeats))
        yield CheckRun(**job.task.call(CallKind.AGENT, request, repeat, pay))
