"""A judge's gain, corrected by a person's reviews of a random sample of the same pairs.

It is prediction-powered inference with a tuned weight (PPI++; Angelopoulos, Duchi and Zrnic, 2023).
The gain is the share of pairs that a person would give to the candidate, less the baseline's share.
Its interval is for new cases, so it keeps a width when every pair has been reviewed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from app.stats.intervals import wilson
from schemas.verdicts import Interval, ReviewOutcome

Array = NDArray[Any]

# Reviews count in rounds. A result after each one would tell the person which side they had chosen.
ROUND = 10
# From so many reviews on, a gain stands only if its interval does.
DECIDING_REVIEWS = 30
MOST_PAIRS = 1000
# Pocock's boundary: the z at which the intervals of so many looks all hold, 95 times in 100.
_Z_BY_LOOKS = {1: 1.96, 2: 2.18, 3: 2.29, 5: 2.42, 10: 2.56, 20: 2.68, 50: 2.81, 100: 2.89}
# Two made-up reviews, one for each side, stand for the surprise that a small sample has not met.
_UNSEEN_SQUARES = 2.0
# Before the first round: how much a review varies around the judge's view, and in all.
_USUAL_RESIDUAL, _USUAL_SQUARE = 0.3, 0.6


@dataclass(frozen=True)
class CorrectedGains:
    """The corrected gain after each round of reviews, which is the last axis of each array."""

    reviews: Array
    estimate: Array
    low: Array
    high: Array
    # Of a review: its variance around the judge's view, and its mean square.
    residual: Array
    square: Array

    def confirms(self, min_effect: float) -> Array:
        """Return where the whole interval is above zero, and the gain is large enough."""
        return (self.low > 0) & (self.estimate >= min_effect)

    def refutes(self, min_effect: float) -> Array:
        """Return where the whole interval is below the least gain that counts."""
        return self.high < min_effect


@dataclass(frozen=True)
class Correction:
    """What the reviews so far say of a gain."""

    outcome: ReviewOutcome
    # The reviews of whole rounds.
    counted: int
    gain: Interval | None
    # About how many reviews in all would settle it. None if it is settled, or no number would.
    settled_at: int | None


def rounds_of(pairs: int) -> Array:
    """Return the count of reviews at the end of each round."""
    return np.append(np.arange(ROUND, pairs, ROUND), pairs)


def corrected_gains(judged: ArrayLike, reviewed: ArrayLike, alike: int = 0) -> CorrectedGains:
    """Return the corrected gain after each whole round. Leading axes are independent runs.

    `judged` has the judge's view of each pair, from -1 to 1, in the random order of review.
    `reviewed` has a person's view of the first of them. `alike` counts further pairs whose sides
    are the same, which are ties without a review.
    """
    judge, person = np.asarray(judged, dtype=float), np.asarray(reviewed, dtype=float)
    pairs = judge.shape[-1]
    n = rounds_of(pairs)
    n = n[n <= person.shape[-1]]
    seen = judge[..., : person.shape[-1]]

    def mean(values: Array) -> Array:
        return np.asarray(np.cumsum(values, axis=-1)[..., n - 1] / n)

    f, y = mean(seen), mean(person)
    ff, yy = n * (mean(seen**2) - f**2), n * (mean(person**2) - y**2)
    fy = n * (mean(seen * person) - f * y)
    # A judge that tells nothing gets no weight, and the reviews then stand alone.
    weight = np.clip(fy / (ff + 1), 0, 1)
    unseen = judge.mean(axis=-1, keepdims=True) - f
    gain = np.clip(y + weight * unseen, -1, 1)
    residual = (yy - 2 * weight * fy + weight**2 * ff + _UNSEEN_SQUARES) / np.maximum(n - 2, 1)
    square = np.maximum((yy + _UNSEEN_SQUARES) / n + y**2, gain**2 + residual / 2)
    spread = _spread(gain, residual, square, n, pairs, alike, unseen**2 / (ff + 1))
    estimate = gain * pairs / (pairs + alike)
    # All intervals hold together, so each may be narrowed by those before it.
    low = np.maximum.accumulate(np.maximum(estimate - spread, -1), axis=-1)
    high = np.minimum.accumulate(np.minimum(estimate + spread, 1), axis=-1)
    return CorrectedGains(
        n, estimate, np.minimum(low, estimate), np.maximum(high, estimate), residual, square
    )


def _spread(
    gain: ArrayLike,
    residual: ArrayLike,
    square: ArrayLike,
    n: Array,
    pairs: int,
    alike: int,
    leverage: ArrayLike = 0,
) -> Array:
    """Return half the interval: the error of sampling the pairs, and that of the pairs as such."""
    share = pairs / (pairs + alike)
    of_reviews = share**2 * np.asarray(residual) * (1 / n - 1 / pairs + np.asarray(leverage))
    of_pairs = (share * np.asarray(square) - (share * np.asarray(gain)) ** 2) / (pairs + alike)
    looks = np.log(list(_Z_BY_LOOKS))
    z = np.interp(np.log(rounds_of(pairs).size), looks, list(_Z_BY_LOOKS.values()))
    return np.asarray(z * np.sqrt(of_reviews + np.maximum(of_pairs, 0)))


def correct(judged: ArrayLike, reviewed: ArrayLike, alike: int, min_effect: float) -> Correction:
    """Return what the reviews so far say, from the arguments of `corrected_gains` for one run."""
    judge = np.asarray(judged, dtype=float)
    pairs, found = judge.size, corrected_gains(judged, reviewed, alike)
    deciding = min(DECIDING_REVIEWS, pairs)
    share, counted, interval = pairs / (pairs + alike), 0, None
    gain, residual = float(judge.mean()), _USUAL_RESIDUAL
    square = max(_USUAL_SQUARE, gain**2 + residual)
    if found.reviews.size:
        counted = int(found.reviews[-1])
        interval = Interval(*(float(each[-1]) for each in (found.estimate, found.low, found.high)))
        if found.confirms(min_effect)[-1]:
            return Correction(ReviewOutcome.CONFIRMED, counted, interval, None)
        if found.refutes(min_effect)[-1]:
            return Correction(ReviewOutcome.REFUTED, counted, interval, None)
        gain, residual, square = interval.estimate / share, found.residual[-1], found.square[-1]
    later = rounds_of(pairs)
    later = later[later > counted]
    # The gain must get clear of zero, or else of the least gain that counts.
    distance = share * gain if share * gain >= min_effect else min_effect - share * gain
    enough = later[_spread(gain, residual, square, later, pairs, alike) < distance]
    outcome = ReviewOutcome.TOO_FEW if counted < deciding else ReviewOutcome.UNCONFIRMED
    return Correction(outcome, counted, interval, int(enough[0]) if enough.size else None)


def agreement(judged: ArrayLike, reviewed: ArrayLike) -> Interval | None:
    """Return how often a judge and a person prefer the same side, where either prefers one.

    A tie against a preference counts half, so a judge that guesses gets one half.
    """
    judge, person = np.sign(judged), np.sign(reviewed)
    points = ((1 + judge * person) / 2)[(judge != 0) | (person != 0)]
    return wilson(float(points.mean()), points.size) if points.size else None
