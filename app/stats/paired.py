"""Tests on paired differences: candidate minus baseline, one for each unit."""

from collections.abc import Sequence
from functools import partial
from math import ceil, log2, sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtrc

Array = NDArray[Any]

_FEWEST_DRAWS = 20_000
_CELLS_AT_ONCE = 2_000_000
_POWER = 0.8


def sign_flip_p_value(differences: ArrayLike, alpha: float) -> float:
    """Return the one-sided p-value: how often random signs give a sum at least as large.

    It uses raw differences, because ranks and logs can pass a candidate whose mean is worse. When
    all that differ have one size, as with 0/1 scores, this is the exact McNemar test.
    """
    values = np.sort(np.asarray(differences, dtype=float))
    values = values[values != 0]
    if not values.size:
        return 1.0
    sizes, counts = np.unique(np.abs(values), return_counts=True)
    if sizes.size == 1:
        return float(bdtrc(int((values > 0).sum()) - 1, values.size, 0.5))
    draws = max(_FEWEST_DRAWS, ceil(20 / alpha))
    observed = values.sum() - 1e-9 * np.abs(values).sum()
    generator, at_least = np.random.default_rng(0), 0
    if values.size <= 8 * sizes.size:
        flipped_sums, batch = partial(_sums_by_value, values), _CELLS_AT_ONCE
    else:
        flipped_sums = partial(_sums_by_level, sizes, counts)
        batch = max(1, _CELLS_AT_ONCE // sizes.size)
    for start in range(0, draws, batch):
        at_least += int((flipped_sums(generator, min(batch, draws - start)) >= observed).sum())
    return (at_least + 1) / (draws + 1)


def _sums_by_level(
    sizes: Array, counts: Array, generator: np.random.Generator, draws: int
) -> Array:
    sums: Array = (2 * generator.binomial(counts, 0.5, (draws, sizes.size)) - counts) @ sizes
    return sums


def _sums_by_value(values: Array, generator: np.random.Generator, draws: int) -> Array:
    """Draw sums of values that mostly differ. A random byte flips eight, by a table of sums."""
    eights = np.pad(np.abs(values), (0, -values.size % 8)).reshape(-1, 8)
    signs = 2.0 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) - 1
    sums = np.zeros(draws)
    for table in eights @ signs.T:
        sums += table[generator.integers(0, 256, draws, dtype=np.uint8)]
    return sums


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values after Holm's step-down adjustment, in the order given."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = floor
    return adjusted


def alpha_for_use(use: int) -> float:
    """Return the level for the k-th use of one holdout. All uses add up to 0.05."""
    return 0.05 / (use * (use + 1))


def units_needed(differences: ArrayLike, gain: float, alpha: float) -> int:
    """Return about how many units find such a gain 4 times in 5, at this much disagreement."""
    disagreement = max(float(np.mean(np.square(differences))), gain)
    z_alpha, z_power = NormalDist().inv_cdf(1 - alpha), NormalDist().inv_cdf(_POWER)
    spread = z_alpha * sqrt(disagreement) + z_power * sqrt(max(disagreement - gain**2, 0))
    # 1 / gain corrects for the exact test's whole steps.
    return ceil((spread / gain) ** 2 + 1 / gain)


def units_needed_for_amount(differences: ArrayLike, gain: float, alpha: float) -> int:
    """Return the units needed for differences with a scale of their own, such as latency."""
    z = NormalDist().inv_cdf(1 - alpha) + NormalDist().inv_cdf(_POWER)
    # With n units no p-value is below 2 ** -n.
    return ceil(max(z**2 * float(np.var(np.asarray(differences))) / gain**2, -log2(alpha)))


def lead(differences: Sequence[float]) -> float:
    """Return by how many standard errors the mean difference is above zero."""
    spread = sqrt(sum(difference**2 for difference in differences))
    return sum(differences) / spread if spread else 0.0


def clearly_behind(differences: Sequence[float]) -> bool:
    """Return whether the mean difference is below zero, at the one-sided 5% level."""
    return lead(differences) < -1.645
