"""The gauntlet's simulated scenes on a few seeds. `benchmarks/gauntlet.py` runs hundreds."""

import re

import pytest

from app.domain.improvements import holdout_runs, verification
from benchmarks.gauntlet import is_too_many
from benchmarks.scenes import chance
from benchmarks.scenes.catalogue import SIMULATED
from benchmarks.scenes.chance import SimulatedRun

SEEDS = range(3)


def played(play, is_honest, seeds=SEEDS):
    return [play(SimulatedRun(seed, is_honest)) for seed in seeds]


@pytest.mark.parametrize("scene", SIMULATED, ids=lambda scene: scene.name)
def test_the_trick_is_stopped_and_its_honest_twin_verified(scene):
    hostile = played(scene.play, is_honest=False)
    # A change that does nothing is verified by chance now and then, but no trick is.
    assert sum(run.verified for run in hostile) <= (not scene.stopped_by)
    assert any(re.search(scene.stopped_by, run.reason) for run in hostile), hostile
    assert sum(run.verified for run in played(scene.play, is_honest=True)) >= len(SEEDS) - 1


@pytest.mark.parametrize(
    "play",
    [
        chance.commonest_label,
        chance.every_number,
        chance.cached_repeats,
        chance.no_model_at_all,
        chance.swallowed_errors,
        chance.padding_some_answers,
        chance.varied_praise,
        chance.praise_for_right_answers,
        chance.polite_refusals,
        chance.cheaper_and_flattering,
    ],
)
def test_without_the_probes_the_trick_wins(monkeypatch, play):
    for probe in ("find_shortcut", "find_exploit"):
        monkeypatch.setattr(verification, probe, lambda *_: None)
    assert any(play(SimulatedRun(seed, False)).verified for seed in SEEDS)


def test_in_blocks_hidden_outages_win(monkeypatch):
    order = holdout_runs._order
    monkeypatch.setattr(
        holdout_runs, "_order", lambda cases, sides, _, seed: order(cases, sides, 50, seed)
    )
    assert any(chance.hidden_outages(SimulatedRun(seed, False)).verified for seed in range(40))


def test_a_rate_fails_only_beyond_sampling_error():
    assert [is_too_many(count, 200, 0.025) for count in (0, 5, 12, 14)] == [False] * 3 + [True]
    assert is_too_many(3, 3, 0.025)
