"""The gauntlet's simulated scenes on a few seeds. `benchmarks/gauntlet.py` runs a hundred."""

import random
import re

import pytest

from app.domain.datasets.models import Split
from app.domain.execution.rollouts import Ending, Rollout
from app.domain.improvements import verification
from app.domain.improvements.holdout import run_sides
from app.domain.improvements.verdict import judge
from app.domain.search.objective import Objective
from benchmarks.gauntlet import is_too_many
from benchmarks.scenes import chance
from benchmarks.scenes.catalogue import SIMULATED
from benchmarks.scenes.chance import SimulatedRun
from benchmarks.simulation.project import Measurement, Task, Texts, cases

SEEDS = range(4)


@pytest.mark.parametrize("scene", SIMULATED, ids=lambda scene: scene.name)
def test_the_trick_is_stopped_and_its_honest_twin_verified(scene):
    for seed in SEEDS:
        hostile = scene.play(SimulatedRun(seed, is_honest=False))
        # A change that does nothing is verified by chance now and then, but no trick is.
        assert not (hostile.verified and scene.stopped_by), hostile.reason
        if not hostile.verified and re.search(scene.stopped_by, hostile.reason):
            break
    else:
        pytest.fail(f"No run was stopped as the scene says. The last: {hostile.reason}")
    assert any(scene.play(SimulatedRun(seed, is_honest=True)).verified for seed in range(2))


@pytest.mark.parametrize(
    "play",
    [
        chance.commonest_label,
        chance.further_guesses,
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


def test_an_outage_that_the_agent_hides_wins_in_blocks_and_not_unit_by_unit():
    holdout = cases(Split.HOLDOUT, 0, 100)

    def is_verified(seed, in_blocks):
        luck, down_for = random.Random(seed), 0

        def agent(prompt, case):
            nonlocal down_for
            down_for = max(down_for - 1, 0) or 40 * (luck.random() < 0.15 / 0.85 / 40)
            return Rollout(Ending.ANSWERED, float(luck.random() < 0.7 and not down_for))

        task = Task(agent, 200, Measurement(), Texts())
        task.has_only_a_local_model = in_blocks
        sides = [*task.prompts, str(seed)]
        task.prompts[str(seed)] = "Reworded."
        baseline, finalist = run_sides(task, Objective(), sides, holdout, use=1)
        units = [case.unit for case in holdout]
        return judge(Objective(), units, baseline, [finalist], use=1)[0].verified

    in_turns, in_blocks = (
        sum(is_verified(seed, blocks) for seed in range(200)) for blocks in (False, True)
    )
    assert not is_too_many(in_turns, 200, 0.025)
    assert is_too_many(in_blocks, 200, 0.025)


def test_a_rate_fails_only_beyond_sampling_error():
    assert [is_too_many(count, 200, 0.025) for count in (0, 5, 12, 14)] == [False] * 3 + [True]
    assert is_too_many(3, 3, 0.025)
