"""The broken variant's test, on simulated agents."""

import random
from functools import cache

import pytest

from app.domain.evaluation.sensitivity import BrokenVariant, behaves_differently
from app.domain.execution.rollouts import Ending, Rollout

RUNS = 300
VARIANTS = [BrokenVariant("removed", ("mark",)), BrokenVariant("garbled", ("mark",))]


def share_that_passes(noise, is_sensitive):
    def passes(seed):
        draw = random.Random(seed)

        @cache
        def sample(revision, case, run):
            usual = "zzz" if is_sensitive and revision == "garbled" else case
            answer = draw.choice(["aaa", "bbb", "ccc", "ddd"]) if draw.random() < noise else usual
            return Rollout(Ending.ANSWERED, None, answer)

        return behaves_differently(sample, "baseline", VARIANTS, ["aaa", "bbb", "ccc"])

    return sum(map(passes, range(RUNS))) / RUNS


@pytest.mark.parametrize("noise", [0.1, 0.5, 1])
def test_noise_alone_seldom_passes(noise):
    assert share_that_passes(noise, is_sensitive=False) <= 2 / 60


@pytest.mark.parametrize(("noise", "least"), [(0, 1), (0.1, 0.95), (0.3, 0.8)])
def test_a_real_difference_is_seen_through_noise(noise, least):
    assert share_that_passes(noise, is_sensitive=True) >= least
