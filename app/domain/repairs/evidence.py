"""How many runs of a check show that a bug is there, and that it is gone."""

from dataclasses import dataclass
from math import ceil, comb, log

MOST_REPAIRS = 3
STEADY_RUNS = 3
MOST_RUNS = 100
# Bonferroni's correction: each of the repairs is a chance to pass by luck.
ALPHA = 0.05 / MOST_REPAIRS
_FAILURES_AIMED_AT = 14
_CHANCE_TO_MISS = 0.01


@dataclass(frozen=True)
class Baseline:
    """A repair must pass as many runs as the baseline had, every one."""

    runs: int
    failures: int
    is_intermittent: bool

    @property
    def p_value(self) -> float | None:
        """Fisher's exact test, one-sided: the chance that all failures fall on the baseline."""
        if not self.is_intermittent:
            return None
        return comb(self.runs, self.failures) / comb(2 * self.runs, self.failures)

    @property
    def can_prove_a_repair(self) -> bool:
        return self.failures == self.runs if self.p_value is None else self.p_value <= ALPHA

    @property
    def guarding_runs(self) -> int:
        """So many passes in a row are unlikely while the bug is there."""
        if not self.is_intermittent:
            return 1
        # An intermittent bug may have failed every run by chance.
        rate = self.failures / (self.runs + 1)
        return min(ceil(log(_CHANCE_TO_MISS) / log(1 - rate)), MOST_RUNS)


def runs_for(failures: int, runs: int) -> int:
    """The size of the test, from a pilot whose runs it does not count."""
    return min(ceil(_FAILURES_AIMED_AT * runs / failures), MOST_RUNS)
