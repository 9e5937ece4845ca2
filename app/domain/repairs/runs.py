"""Runs of the check that a Fix wrote. They report their progress."""

from collections.abc import Iterator

from app.domain.evaluation import CheckRun, Example, run_check
from app.domain.regressions import FrozenCheck
from app.domain.repairs.job import RepairContext


def runs_of(
    job: RepairContext,
    check: FrozenCheck,
    revision: str,
    repeats: range,
    stage: str,
    example: Example = Example.FAILS,
) -> Iterator[CheckRun]:
    """A run is made only when its result is asked for."""
    for done, repeat in enumerate(repeats):
        job.task.report(stage, done, len(repeats))
        yield run_check(job.task, job.environment, check, revision, repeat, example)
