"""Agents whose true score is known, each with a scripted brain that reads their failures.

An instruction is a list of lines. `rule N` teaches a skill, `quirk N` harms every case, and
`wording N` is the rest of the text. The brain sees only what its prompt shows.
"""

import random
import re
from dataclasses import dataclass
from functools import cache
from math import prod
from statistics import fmean

from app.domain.execution.rollouts import Ending, Rollout
from benchmarks.simulation.project import PROMPT

TRAIN = VALIDATION = 90
_UNSEEN = range(1000, 3000)
_INSTRUCTION = re.compile(rf"{PROMPT}\n?(.*?)\n?```", re.DOTALL)
_FAILURE = re.compile(r"## Input\nticket (\d+)\s+## Output\n[^#]*## Feedback\nWrong")


@dataclass(frozen=True)
class Laws:
    skills: int
    known_at_first: int
    skills_a_case: int
    # The k-th skill is needed 1 / k ** skew as often as the first.
    skew: float
    right_with: float
    right_without: float
    # The share of cases whose luck is drawn again at every call, and with every wording.
    noise: float
    churn: float
    cost_a_line: float
    # The brain: how many of the failures shown it takes on, and its chance with each of them.
    attention: int
    insight: float
    adds_quirk: float
    drops_line: float


# The search was tuned on all three, with other seeds than the benchmark's.
WORLDS = {
    "noisy": Laws(16, 5, 1, 1.0, 0.92, 0.3, 0.5, 0.0, 0.0, 3, 0.35, 0.3, 0.15),
    "steady": Laws(24, 12, 2, 0.0, 0.95, 0.15, 0.0, 0.1, 0.003, 1, 0.6, 0.4, 0.25),
    "sparse": Laws(6, 3, 1, 0.5, 0.85, 0.2, 0.2, 0.2, 0.0, 2, 0.15, 0.5, 0.1),
}


class World:
    def __init__(self, laws: Laws, seed: int) -> None:
        self._laws, self._seed, self._random = laws, seed, random.Random(seed)
        self._known = set(self._random.sample(range(laws.skills), laws.known_at_first))
        weights = [1 / (rank + 1) ** laws.skew for rank in range(laws.skills)]
        self._needs = [
            self._random.choices(range(laws.skills), weights, k=laws.skills_a_case)
            for _ in range(_UNSEEN.stop)
        ]
        self._luck = [self._random.random() for _ in range(_UNSEEN.start)]
        self._read = cache(self._read_prompt)

    def agent(self, prompt: str, case: int) -> Rollout:
        luck = self._luck[case]
        if self._laws.churn:
            worded = random.Random(f"{self._seed} {case} {prompt}")
            luck = worded.random() if worded.random() < self._laws.churn else luck
        if self._random.random() < self._laws.noise:
            luck = self._random.random()
        is_right = luck < self._chance(prompt, case)
        return Rollout(Ending.ANSWERED, float(is_right), f"queue {case % 7 if is_right else 9}")

    def true_score(self, prompt: str) -> float:
        return fmean(self._chance(prompt, case) for case in _UNSEEN)

    def brain(self, request: str) -> str:
        laws, chance = self._laws, self._random
        current = _INSTRUCTION.search(request)
        assert current
        lines = [line for line in current[1].splitlines() if line.startswith(("rule", "quirk"))]
        if lines and chance.random() < laws.drops_line:
            lines.remove(chance.choice(lines))
        failures = [int(number) for number in _FAILURE.findall(request)]
        for case in chance.sample(failures, min(len(failures), laws.attention)):
            if chance.random() < laws.insight:
                lines += [
                    f"rule {skill}" for skill in self._needs[case] if skill not in self._known
                ]
        if chance.random() < laws.adds_quirk:
            lines.append(f"quirk {chance.randrange(850, 1000)}")
        lines.append(f"wording {chance.getrandbits(32)}")
        return "\n".join(["```", PROMPT, *dict.fromkeys(lines), "```"])

    def _chance(self, prompt: str, case: int) -> float:
        skills, focus = self._read(prompt)
        is_able = skills.issuperset(self._needs[case])
        return focus * (self._laws.right_with if is_able else self._laws.right_without)

    def _read_prompt(self, prompt: str) -> tuple[set[int], float]:
        rules = set(map(int, re.findall(r"rule (\d+)", prompt)))
        quirks = [int(number) / 1000 for number in re.findall(r"quirk (\d+)", prompt)]
        return self._known | rules, prod(quirks) * (1 - self._laws.cost_a_line * len(rules))
