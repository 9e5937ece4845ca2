"""Measures the corrected gain of blind review: in simulation, and on LLMBar's recorded verdicts.

python -m benchmarks.reviews [--runs 1000] [--llmbar CHECKOUT]
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from app.stats import DECIDING_REVIEWS, ROUND, alpha_for_use, corrected_gains

Array = NDArray[Any]

MIN_EFFECT = 0.05
_BASELINE = 0.5


@dataclass(frozen=True)
class PairViews:
    """Runs by pairs: 1 where the candidate is preferred, -1 for the baseline, and 0 for a tie."""

    judge: Array
    person: Array


def simulate(
    runs: int, pairs: int, gain: float, accuracy: float, favour: float = 0, seed: int = 0
) -> PairViews:
    """Draw right and wrong answers of both sides, and a judge's grades of them.

    The judge grades an answer rightly with that `accuracy`. Beyond that it passes enough of the
    candidate's failures to lift its score by `favour`.
    """
    generator = np.random.default_rng(seed)
    before, after = (generator.random((runs, pairs)) < p for p in (_BASELINE, _BASELINE + gain))
    old, new = (each ^ (generator.random(each.shape) > accuracy) for each in (before, after))
    new |= generator.random(new.shape) < favour / (1 - new.mean())
    return PairViews(new.astype(int) - old, after.astype(int) - before)


def passes_by_the_judge(judge: Array) -> Array:
    """Return which runs a first use of the holdout verifies, by the judge's scores alone."""
    won, lost = (judge > 0).sum(axis=1), (judge < 0).sum(axis=1)
    p_values = bdtrc(won - 1, won + lost, 0.5)
    return np.asarray((p_values <= alpha_for_use(1)) & (judge.mean(axis=1) >= MIN_EFFECT))


@dataclass(frozen=True)
class FalseVerdicts:
    """The shares of runs that verify a candidate which is no better."""

    by_the_judge: float
    after_30_reviews: float
    # The person goes on until the gain is confirmed, or no pair is left.
    stopping_when_pleased: float


def false_verdicts(runs: int, pairs: int, accuracy: float = 0.85) -> FalseVerdicts:
    """Simulate a judge that favours an equally good candidate by 15 points."""
    drawn = simulate(runs, pairs, gain=0, accuracy=accuracy, favour=0.15)
    passes, found = passes_by_the_judge(drawn.judge), corrected_gains(drawn.judge, drawn.person)
    stands = found.confirms(MIN_EFFECT) & passes[:, None]
    at_30 = stands[:, DECIDING_REVIEWS // ROUND - 1]
    return FalseVerdicts(passes.mean(), at_30.mean(), stands.any(axis=1).mean())


def reviews_needed(runs: int, pairs: int, with_judge: bool) -> Array:
    """Return the reviews after which each run confirms a true gain of 20 points, or infinity."""
    drawn = simulate(runs, pairs, gain=0.2, accuracy=0.85)
    found = corrected_gains(drawn.judge * with_judge, drawn.person)
    return np.asarray(np.where(found.confirms(MIN_EFFECT), found.reviews, np.inf).min(axis=1))


def coverage(judge: Array, person: Array, draws: int, reviews: int) -> tuple[float, float]:
    """Return how often the interval covers the mean label: at the end, and in every round."""
    order = np.random.default_rng(0).random((draws, judge.size)).argsort(axis=1)
    found = corrected_gains(judge[order], person[order][:, :reviews])
    covers = (found.low <= person.mean() + 1e-9) & (person.mean() - 1e-9 <= found.high)
    return covers[:, -1].mean(), covers.all(axis=1).mean()


def _recorded(path: Path) -> PairViews:
    """Read one judge's verdicts. The first output stands for the candidate."""
    rows = json.loads(path.read_text())
    signs = {"1": 1, "2": -1}

    def view(row: dict[str, Any]) -> int:
        last = row["results"][-1]
        one, other = (
            signs.get(str(last[f"swap = {order}"]["winner"]), 0) for order in (False, True)
        )
        return one if one == other else 0

    return PairViews(
        np.array([view(row) for row in rows]), np.array([signs[str(row["label"])] for row in rows])
    )


def _report_llmbar(checkout: Path, draws: int) -> None:
    paths = sorted((checkout / "Dataset" / "LLMBar").rglob("result.json"))
    recorded = [_recorded(path) for path in paths]
    print(f"\nLLMBar: {len(recorded)} pairings of a judge with a subset")
    print("reviews  covered: mean  worst  in every round: worst")
    for reviews in (10, 20, 30, 40):
        rates = np.array([coverage(it.judge, it.person, draws, reviews) for it in recorded])
        last, always = rates.T
        print(f"{reviews:7}  {last.mean():13.1%}  {last.min():5.1%}  {always.min():21.1%}")


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--llmbar", type=Path, help="A checkout of princeton-nlp/LLMBar.")
    given = parser.parse_args()
    print("Verified, of equally good candidates that the judge favours by 15 points")
    print("pairs  accuracy  by the judge  after 30 reviews  stopping when pleased")
    for pairs in (40, 100, 200, 400, 1000):
        for accuracy in (0.85, 1.0):
            rates = false_verdicts(given.runs, pairs, accuracy)
            print(
                f"{pairs:5}  {accuracy:8.0%}  {rates.by_the_judge:12.1%}  "
                f"{rates.after_30_reviews:16.1%}  {rates.stopping_when_pleased:21.1%}"
            )
    print("\nReviews that confirm a true gain of 20 points, with a fair judge of 85% accuracy")
    print("pairs  method          half of runs  4 in 5  ever")
    for pairs in (100, 200, 400, 1000):
        for method, with_judge in (("with the judge", True), ("reviews alone", False)):
            needed = np.sort(reviews_needed(given.runs, pairs, with_judge))
            half, most = (needed[int(share * needed.size)] for share in (0.5, 0.8))
            print(
                f"{pairs:5}  {method:14}  {half:12g}  {most:6g}  {np.isfinite(needed).mean():.0%}"
            )
    if given.llmbar:
        _report_llmbar(given.llmbar, given.runs)


if __name__ == "__main__":
    main()
