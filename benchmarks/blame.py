"""How many runs it takes to cure the one weak slot of five, by blame and by taking slots in turn.

Runs are counted from the end of the baseline's measurement to the first run with the cure. A
search that finds none counts with its whole limit.
"""

import argparse
from collections.abc import Callable, Sequence
from statistics import fmean
from unittest.mock import patch

import numpy as np

from app.domain.search.plan import Plan
from app.domain.search.problem import ProposerContext
from app.domain.search.proposers import reflection
from app.domain.search.racing import Candidate
from app.domain.search.suspects import Suspects, Suspicion
from app.domain.search.training import Trial
from benchmarks.simulation.project import Brain
from benchmarks.simulation.stock_gepa import GepaProblem, stock_search
from benchmarks.simulation.systems import TEXTS, TRAIN, VALIDATION, System

_CALLS = 600
_SLOTS = list(TEXTS.by_path)


class _InTurn(Suspects):
    _turn = 0

    def rank(self, candidate: Candidate, failures: Sequence[Trial], most: int) -> Suspicion:
        first, self._turn = self._turn % len(_SLOTS), self._turn + 1
        return Suspicion(_SLOTS[first:] + _SLOTS[:first], list(failures[:most]))


def by_blame(system: System) -> str:
    """Search as Go does, and return the best texts."""
    plan = Plan(VALIDATION, 0, 1, _CALLS)
    return system.project().go(ProposerContext(Brain(system.brain)), plan).best_prompt


def in_turn(system: System) -> str:
    """Search as Go does, but without blame."""
    with patch.object(reflection, "Suspects", _InTurn):
        return by_blame(system)


def gepa_in_turn(system: System) -> str:
    """Search with gepa, which takes slots in turn."""
    problem = GepaProblem(system.agent, TRAIN, VALIDATION, TEXTS)
    return stock_search(problem, Brain(system.brain), _CALLS)[0]


def runs_to_cure(search: Callable[[System], str], seed: int) -> tuple[int, bool]:
    """Return the runs up to the cure, and whether the search ended with it."""
    system = System([_SLOTS[seed % len(_SLOTS)]], seed)
    is_cured = not system.uncured(search(system))
    return (system.cured_at or _CALLS) - VALIDATION, is_cured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    draws = np.random.default_rng(0).integers(len(seeds), size=(2000, len(seeds)))
    print(f"{'':16}Runs  Cured  Blame's share of those runs (95%)")
    ours = None
    for name, search in ("By blame", by_blame), ("In turn", in_turn), ("gepa", gepa_in_turn):
        results = [runs_to_cure(search, seed) for seed in seeds]
        runs = np.array([count for count, _ in results])
        ours = runs if ours is None else ours
        low, high = np.quantile(ours[draws].sum(1) / runs[draws].sum(1), [0.025, 0.975])
        share = f"{ours.sum() / runs.sum():.2f} ({low:.2f} to {high:.2f})"
        cured = fmean(is_cured for _, is_cured in results)
        print(f"{name:16}{runs.mean():4.0f}{cured:7.0%}  {'' if runs is ours else share}")


if __name__ == "__main__":
    main()
