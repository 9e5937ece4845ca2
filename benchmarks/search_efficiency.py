"""Ratchet's search beside tuned gepa, on the same simulated agents with the same scripted brain.

Only reflection runs, since gepa has no other proposer, and nothing is verified. Ratchet's limit is
half of gepa's. Each side returns the instruction that it thinks best, which gets its true score.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from statistics import fmean, stdev
from typing import Any

from app.domain.search.plan import Plan, validation_for
from app.domain.search.problem import ProposerContext
from benchmarks.simulation.project import PROMPT, Brain, Project
from benchmarks.simulation.stock_gepa import GepaProblem, stock_search
from benchmarks.simulation.unseen_worlds import LongTail, Prose, Tradeoffs
from benchmarks.simulation.worlds import TRAIN, VALIDATION, WORLDS, World

STOCK_CALLS = 1500
_WORLDS: dict[str, Callable[[int], World | Tradeoffs | LongTail | Prose]] = {
    **{name: partial(World, laws) for name, laws in WORLDS.items()},
    "tradeoffs": Tradeoffs,
    "long-tail": LongTail,
    "prose": Prose,
}
_TUNED: dict[str, Any] = {
    "reflection_minibatch_size": 8,
    "candidate_selection_strategy": "current_best",
}


@dataclass(frozen=True)
class Run:
    score: float
    agent_calls: int
    brain_calls: int


def _plan(calls: int) -> Plan:
    return Plan(validation_for(calls, VALIDATION), 0, 1, calls)


def unchanged(name: str, seed: int) -> Run:
    return Run(_WORLDS[name](seed).true_score(PROMPT), 0, 0)


def ratchet(name: str, seed: int, calls: int) -> Run:
    world = _WORLDS[name](seed)
    brain = Brain(world.brain)
    found = Project(world.agent, TRAIN, VALIDATION).go(ProposerContext(brain), _plan(calls))
    return Run(world.true_score(found.best_prompt), found.search_calls, brain.calls)


def stock(name: str, seed: int, calls: int, **options: Any) -> Run:
    world = _WORLDS[name](seed)
    brain = Brain(world.brain)
    problem = GepaProblem(world.agent, TRAIN, VALIDATION)
    prompt, made = stock_search(problem, brain, calls, seed=seed, **options)
    return Run(world.true_score(prompt), made, brain.calls)


def _estimate(values: list[float]) -> str:
    return f"{100 * fmean(values):+.1f} ± {196 * stdev(values) / len(values) ** 0.5:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000, help="Tuning used 0 to 99.")
    parser.add_argument("--calls", type=int, default=STOCK_CALLS, help="gepa's limit.")
    parser.add_argument("--worlds", nargs="+", choices=_WORLDS, default=list(_WORLDS))
    parser.add_argument("--more", action="store_true", help="Also stock gepa, and equal calls.")
    options = parser.parse_args()
    seeds, calls = range(options.first_seed, options.first_seed + options.seeds), options.calls
    searches: dict[str, Callable[[str, int], Run]] = {
        "Ratchet": partial(ratchet, calls=calls // 2),
        "No search": unchanged,
        "Tuned gepa": partial(stock, calls=calls, **_TUNED),
    }
    if options.more:
        searches["Tuned gepa, half the calls"] = partial(stock, calls=calls // 2, **_TUNED)
        searches["Stock gepa"] = partial(stock, calls=calls)
    with ProcessPoolExecutor(2) as pool:
        for name in options.worlds:
            print(f"\nThe {name} world, {len(seeds)} seeds")
            print(f"{'':28}True score  Agent calls  Brain calls  Ratchet's lead in points (95%)")
            ours: list[Run] = []
            for label, run in searches.items():
                runs = list(pool.map(partial(run, name), seeds, chunksize=5))
                ours = ours or runs
                leads = [mine.score - other.score for mine, other in zip(ours, runs, strict=True)]
                print(
                    f"{label:28}{fmean(each.score for each in runs):10.1%}"
                    f"{fmean(each.agent_calls for each in runs):13.0f}"
                    f"{fmean(each.brain_calls for each in runs):13.1f}"
                    f"  {'' if runs is ours else _estimate(leads)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
