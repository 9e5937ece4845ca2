"""Keeps a change from bringing back a bug that an earlier Fix reproduced."""

from collections.abc import Sequence

from app.domain.evaluation.regression_runs import first_failure
from app.domain.execution import Environment
from app.domain.regressions import FrozenCheck
from app.domain.tasks import TaskRun

_FEWEST_BASELINE_PASSES = 3


class RegressionGuard:
    """A check that fails on the baseline too blocks nothing: its repair is not merged."""

    def __init__(
        self, task: TaskRun, environment: Environment, checks: Sequence[FrozenCheck]
    ) -> None:
        self._task, self._environment = task, environment
        self.checks = checks
        self._holds_on_baseline: dict[str, bool] = {}

    @property
    def dormant(self) -> list[FrozenCheck]:
        """Those that were found to fail on the baseline."""
        return [check for check in self.checks if self._holds_on_baseline.get(check.id) is False]

    @property
    def notes(self) -> list[str]:
        return [
            f"The regression check {check.id[:8]} ({check.title}) fails on the baseline too, so it "
            "blocked nothing. Merge its repair, or retire it."
            for check in self.dormant
        ]

    def failure(self, revision: str) -> str | None:
        if revision == self._environment.source.base.revision:
            return None
        for check in self.checks:
            error = None if check in self.dormant else self._error(check, revision, check.runs)
            if error is not None and self._holds(check):
                return f"`{check.title}` (regression check {check.id[:8]}) failed: {error}"
        return None

    def _holds(self, check: FrozenCheck) -> bool:
        if check.id not in self._holds_on_baseline:
            baseline = self._environment.source.base.revision
            runs = max(check.runs, _FEWEST_BASELINE_PASSES)
            self._holds_on_baseline[check.id] = self._error(check, baseline, runs) is None
        return self._holds_on_baseline[check.id]

    def _error(self, check: FrozenCheck, revision: str, runs: int) -> str | None:
        return first_failure(self._task, self._environment, check, revision, runs)
