"""How reliably a case passes when it is run several times."""

from collections.abc import Sequence
from math import comb
from statistics import fmean


def pass_hat_k(outcomes: Sequence[Sequence[bool]], k: int) -> float | None:
    """Return pass^k: the chance that all of k runs of a case pass, as a mean over the cases.

    `outcomes` has each case's runs. With c passes in n runs, C(c, k) / C(n, k) is unbiased, and
    (c / n) ** k is not (Yao et al., tau-bench, 2024). Cases with fewer than k runs are left out.
    """
    chances = [comb(sum(runs), k) / comb(len(runs), k) for runs in outcomes if len(runs) >= k]
    return fmean(chances) if chances else None
