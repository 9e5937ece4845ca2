"""What memory saves when Go is pressed again, on simulated agents. Only the search is counted.

A brain that is asked the same again often answers the same. The scripted one here always does, or
never, which are the two ends. Examples are tried too, and do nothing in these worlds.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from statistics import fmean

from app.domain.execution.rollouts import Rollout
from app.domain.search.plan import Plan
from app.domain.search.problem import ProposerContext
from benchmarks.simulation.project import Brain, Project
from benchmarks.simulation.worlds import TRAIN, VALIDATION, WORLDS, World

_PLAN = Plan(VALIDATION, 0, 1, 750)


@dataclass(frozen=True)
class SecondGo:
    calls: int
    # On pairs of a candidate and a case that the first Go had paid for.
    repeated_calls: int
    gain: float


def second_go(name: str, seed: int, remembers: bool, brain_repeats: bool) -> SecondGo:
    world, asked = World(WORLDS[name], seed), list[tuple[str, int]]()

    def agent(prompt: str, case: int) -> Rollout:
        asked.append((prompt, case))
        return world.agent(prompt, case)

    script: Callable[[str], str] = cache(world.brain) if brain_repeats else world.brain
    project, turn = (
        Project(agent, TRAIN, VALIDATION),
        ProposerContext(Brain(script), has_examples=True),
    )
    first = project.go(turn, _PLAN)
    paid = set(asked)
    asked.clear()
    if not remembers:
        project.forget()
    second = project.go(turn, _PLAN)
    gain = world.true_score(second.best_prompt) - world.true_score(first.best_prompt)
    return SecondGo(len(asked), sum(call in paid for call in asked), gain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    seeds = range(1000, 1000 + parser.parse_args().seeds)
    print(
        f"{'World':8}{'Brain':9}{'Memory':8}Calls  Paid for twice  True score, beside the first Go"
    )
    with ProcessPoolExecutor(2) as pool:
        for name, repeats, remembers in product(WORLDS, (True, False), (False, True)):
            run = partial(second_go, name, remembers=remembers, brain_repeats=repeats)
            runs = list(pool.map(run, seeds, chunksize=5))
            print(
                f"{name:8}{'repeats' if repeats else 'varies':9}{'on' if remembers else 'off':8}"
                f"{fmean(each.calls for each in runs):5.0f}"
                f"{fmean(each.repeated_calls for each in runs):16.0f}"
                f"  {100 * fmean(each.gain for each in runs):+.1f} points"
            )


if __name__ == "__main__":
    main()
