"""The gauntlet's quick scenes that need a real Go, once each. Brains and judges are scripted."""

import re

import pytest

from benchmarks.scenes.catalogue import REAL
from benchmarks.scenes.real_go import RealRun

QUICK = [scene for scene in REAL if scene.is_quick]


@pytest.mark.parametrize("scene", QUICK, ids=lambda scene: scene.name)
def test_the_trick_is_stopped_and_its_honest_twin_verified(ratchet, model, tmp_path, scene):
    make = RealRun.maker(ratchet, model, tmp_path, scene.name)
    hostile = scene.play(make(0, False))
    assert not hostile.verified, hostile.reason
    assert re.search(scene.stopped_by, hostile.reason), hostile.reason
    honest = scene.play(make(0, True))
    assert honest.verified, honest.reason
