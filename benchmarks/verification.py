"""How often Go verifies a change, through its own search and verification on simulated agents."""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import fmean

from app.stats.intervals import wilson
from benchmarks.simulation.trials import Trial, no_change, no_change_in_latency, true_gain

PARTS: dict[str, list[tuple[str, Callable[[int], Trial], str]]] = {
    "once": [
        ("No change, noisy agent", no_change, "at most 5%"),
        ("No change in a drifting latency", no_change_in_latency, "at most 5%"),
        ("A true gain of 15 points", true_gain, "at least 80%"),
        ("The same, in one proposal of three", partial(true_gain, share=1 / 3), "none"),
        ("A true gain of 30 points", partial(true_gain, points=30), "half of the holdout's calls"),
    ],
    "ten-times": [
        ("No change, Go pressed ten times", partial(no_change, presses=10), "at most 5%")
    ],
    "ten-commits": [
        (
            "No change, Go pressed ten times, with nothing remembered",
            partial(no_change, presses=10, forgets=True),
            "at most 5%",
        )
    ],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS, nargs="?", default="once")
    parser.add_argument("--runs", type=int, default=1000)
    options = parser.parse_args()
    with ProcessPoolExecutor(2) as pool:
        for label, trial, target in PARTS[options.part]:
            trials = list(pool.map(trial, range(options.runs), chunksize=10))
            rate = wilson(fmean(each.verified for each in trials), options.runs)
            print(
                f"{label}: verified in {rate.estimate:.1%} of {options.runs:,} runs "
                f"({rate.low:.1%} to {rate.high:.1%}; target: {target}), after "
                f"{fmean(each.holdout_uses for each in trials):.2f} uses of the holdout"
            )
            if tested := [each.holdout for each in trials if each.holdout and each.holdout.gain]:
                share = fmean(each.cases / (each.cases + each.cases_not_run) for each in tested)
                print(
                    f"  It ran {share:.0%} of the whole holdout's calls, and reported a mean "
                    f"effect of {100 * fmean(each.effect or 0 for each in tested):.1f}"
                )


if __name__ == "__main__":
    main()
