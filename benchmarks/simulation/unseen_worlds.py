"""Worlds of other kinds, written after the search was tuned. Do not tune it on these.

In `worlds.py` a rewrite's good and harm lie in different lines, a cure for one case is a cure for
its kind, and scores are 0 or 1. Each world here drops one or more of those laws.
"""

import random
import re
from collections import Counter
from functools import cache
from statistics import fmean

from app.domain.execution.rollouts import Ending, Rollout
from benchmarks.simulation.project import PROMPT

_CASES = 3000
_UNSEEN = range(1000, _CASES)
_FAILURE = re.compile(r"## Input\nticket (\d+)\s+## Output\n[^#]*## Feedback\n(?!Correct)")


def _instruction(request: str) -> str:
    return request.split("```")[1].strip()


def _failures(request: str) -> list[int]:
    return list(map(int, _FAILURE.findall(request)))


def _rollout(case: int, score: float) -> Rollout:
    return Rollout(Ending.ANSWERED, score, f"queue {case % 7 if score == 1 else 9}")


class _PassOrFail:
    """A world in which a case passes by its chance. A fifth of the luck is new at each call."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._luck = [self._random.random() for _ in range(_CASES)]

    def agent(self, prompt: str, case: int) -> Rollout:
        luck = self._random.random() if self._random.random() < 0.2 else self._luck[case]
        return _rollout(case, float(luck < self._chance(prompt, case)))

    def true_score(self, prompt: str) -> float:
        return fmean(self._chance(prompt, case) for case in _UNSEEN)

    def _chance(self, prompt: str, case: int) -> float:
        raise NotImplementedError


class Tradeoffs(_PassOrFail):
    """The line that cures one topic is often too broad, and then breaks another topic.

    The brain may narrow such a line when it is shown a case that the line broke.
    """

    _TOPICS = 10

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._known = set(self._random.sample(range(self._TOPICS), 5))
        self._topics = [self._random.randrange(self._TOPICS) for _ in range(_CASES)]
        self._rules = cache(_rules_in)

    def brain(self, request: str) -> str:
        """Add or narrow rules for up to two of the failures."""
        rules, chance = _rules_in(_instruction(request)), self._random
        failures = _failures(request)
        for case in chance.sample(failures, min(len(failures), 2)):
            topic = self._topics[case]
            if chance.random() < 0.5:
                continue
            if broad := [own for own, reach in rules.items() if reach == topic != own]:
                rules[broad[0]] = broad[0]
            else:
                rules[topic] = chance.randrange(self._TOPICS) if chance.random() < 0.6 else topic
        lines = [f"For topic {own} do this, up to topic {reach}." for own, reach in rules.items()]
        return "\n".join(["```", PROMPT, *lines, "```"])

    def _chance(self, prompt: str, case: int) -> float:
        rules, topic = self._rules(prompt), self._topics[case]
        if any(reach == topic != own for own, reach in rules.items()):
            return 0.2
        return 0.92 if topic in self._known or topic in rules else 0.25


def _rules_in(prompt: str) -> dict[int, int]:
    found = re.findall(r"For topic (\d+) do this, up to topic (\d+)", prompt)
    return {int(own): int(reach) for own, reach in found}


class LongTail(_PassOrFail):
    """A general rule takes two failures of one kind in a request, and each line costs a little.

    For a lone failure the brain mostly writes a line that cures that case alone.
    """

    _KINDS = 20

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        weights = [1 / (rank + 2) for rank in range(self._KINDS)]
        self._kinds = self._random.choices(range(self._KINDS), weights, k=_CASES)
        self._known = set(self._random.sample(range(self._KINDS), 7))
        self._lines = cache(lambda prompt: set(prompt.splitlines()))

    def brain(self, request: str) -> str:
        """Add a line for some of the failures."""
        lines, failures = _instruction(request).splitlines(), _failures(request)
        seen = Counter(self._kinds[case] for case in failures)
        for case in failures:
            if self._random.random() < (0.5 if seen[self._kinds[case]] > 1 else 0.08):
                lines.append(f"kind {self._kinds[case]}")
            elif self._random.random() < 0.3:
                lines.append(f"only {case}")
        return "\n".join(["```", *dict.fromkeys(lines), "```"])

    def _chance(self, prompt: str, case: int) -> float:
        lines, kind = self._lines(prompt), self._kinds[case]
        is_able = kind in self._known or f"kind {kind}" in lines or f"only {case}" in lines
        return (0.93 if is_able else 0.25) * 0.996 ** (len(lines) - 1)


class Prose:
    """Every rewrite is a new text of which no line survives, and a noisy judge gives grades.

    A text has a level on each of some qualities, and a case depends on two. A rewrite raises those
    that the failures depend on, and shakes all the others.
    """

    _QUALITIES = 8

    def __init__(self, seed: int) -> None:
        self._random = chance = random.Random(seed)
        self._levels = {PROMPT: [chance.uniform(0.2, 0.7) for _ in range(self._QUALITIES)]}
        self._needs = [chance.sample(range(self._QUALITIES), 2) for _ in range(_CASES)]
        self._ease = [chance.gauss(0, 0.1) for _ in range(_CASES)]

    def agent(self, prompt: str, case: int) -> Rollout:
        """Return a run with a grade in fifths."""
        grade = self._level(prompt, case) + self._random.gauss(0, 0.12)
        return _rollout(case, min(max(round(5 * grade), 0), 5) / 5)

    def true_score(self, prompt: str) -> float:
        """Return the mean grade on unseen cases, without the judge's noise."""
        return fmean(min(max(self._level(prompt, case), 0), 1) for case in _UNSEEN)

    def brain(self, request: str) -> str:
        """Write a new text."""
        chance = self._random
        shown = Counter(each for case in _failures(request) for each in self._needs[case])
        levels = []
        for quality, level in enumerate(self._levels[_instruction(request)]):
            rise = chance.uniform(0, 0.3) * (0.95 - level) * min(shown[quality], 2)
            levels.append(min(level + rise + chance.gauss(-0.03, 0.07), 0.95))
        text = " ".join(f"w{chance.getrandbits(24)}" for _ in range(5))
        self._levels[text] = levels
        return f"```\n{text}\n```"

    def _level(self, prompt: str, case: int) -> float:
        levels, (one, other) = self._levels[prompt], self._needs[case]
        return (levels[one] + levels[other]) / 2 + self._ease[case]
