"""Tests on paired differences: candidate minus baseline, one for each unit."""

from collections.abc import Sequence
from functools import partial
from math import ceil, log, log2, sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

Array = NDArray[Any]

_FEWEST_DRAWS = 20_000
_CELLS_AT_ONCE = 2_000_000
_POWER = 0.8


def sign_flip_p_value(differences: ArrayLike, alpha: float) -> float:
    """Return the one-sided p-value: how often random signs give a sum at least as large.

    It uses raw differences, because ranks and logs can pass a candidate whose mean is worse. When
    all that differ have one size, as with 0/1 scores, this is the exact McNemar test.
    """
    return sequential_p_value([differences], [1.0], alpha)


def sequential_p_value(
    batches: Sequence[ArrayLike], shares: Sequence[float], alpha: float
) -> float:
    """Return the p-value of a sign-flip test that looks at its sum after each batch.

    `shares` says how much of alpha the looks so far may have spent (Lan and DeMets, 1983). At each
    look, the chance that random signs passed an earlier look or reach this sum is divided by that
    share. So the chance of a result below alpha at any look is at most alpha.
    """
    values = [np.sort(each[each != 0]) for each in (np.asarray(it, dtype=float) for it in batches)]
    every = np.concatenate(values)
    if not every.size:
        return 1.0
    is_exact = np.unique(np.abs(every)).size == 1
    walk = _ExactWalk(abs(every[0])) if is_exact else _DrawnWalk(alpha)
    slack, observed, p_values = 1e-9 * np.abs(every).sum(), 0.0, []
    spent = walk.least_chance
    for batch, share in zip(values, shares, strict=True):
        walk.add(batch)
        observed += batch.sum()
        chance = spent + walk.chances[walk.sums >= observed - slack].sum()
        p_values.append(min(1.0, float(chance) / share) if share else 1.0)
        if 0 < share < 1:
            spent += _remove_passing(walk, alpha * share - spent, slack)
    return min(p_values) if p_values[-1] <= alpha else p_values[-1]


class _ExactWalk:
    """The distribution of a sum of random signs, where all differences have one size."""

    least_chance = 0.0

    def __init__(self, size: float) -> None:
        self._size = size
        self.sums: Array = np.zeros(1)
        self.chances: Array = np.ones(1)

    def add(self, values: Array) -> None:
        wins, count = np.arange(values.size + 1), values.size
        ways = gammaln(count + 1) - gammaln(wins + 1) - gammaln(count - wins + 1)
        self.chances = np.convolve(self.chances, np.exp(ways - count * log(2)))
        self.sums = self._size * (2 * np.arange(self.chances.size) - (self.chances.size - 1))


class _DrawnWalk:
    """Seeded draws of a sum of random signs. The observed signs count as one more draw."""

    def __init__(self, alpha: float) -> None:
        draws = max(_FEWEST_DRAWS, ceil(20 / alpha))
        self._generator = np.random.default_rng(0)
        self.least_chance = 1 / (draws + 1)
        self.sums: Array = np.zeros(draws)
        self.chances: Array = np.full(draws, self.least_chance)

    def add(self, values: Array) -> None:
        sizes, counts = np.unique(np.abs(values), return_counts=True)
        if values.size <= 8 * sizes.size:
            flipped_sums, batch = partial(_sums_by_value, values), _CELLS_AT_ONCE
        else:
            flipped_sums = partial(_sums_by_level, sizes, counts)
            batch = max(1, _CELLS_AT_ONCE // sizes.size)
        for start in range(0, self.sums.size, batch):
            part = self.sums[start : start + batch]
            part += flipped_sums(self._generator, part.size)


def _remove_passing(walk: _ExactWalk | _DrawnWalk, room: float, slack: float) -> float:
    """Remove the highest sums whose chances fit into the room, and return their chance."""
    order = np.argsort(-walk.sums)
    too_many = order[np.cumsum(walk.chances[order]) > room]
    passing = walk.sums > walk.sums[too_many[0]] + slack
    chance = float(walk.chances[passing].sum())
    walk.chances[passing] = 0
    return chance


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
