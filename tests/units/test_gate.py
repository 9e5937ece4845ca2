import pytest

from app.domain.changes.ci_gate import rule

UNITS = [str(number) for number in range(40)]


def scores(right, unscored=0):
    return [1.0] * right + [0.0] * (40 - right - unscored) + [None] * unscored


@pytest.mark.parametrize(
    ("own", "others", "min_score", "failures", "outcome"),
    [
        (scores(32), None, 0.8, [], "passed"),
        (scores(31), None, 0.8, [], "failed"),
        (scores(38, unscored=2), None, 1, [], "passed"),
        (scores(37, unscored=3), None, 0, [], "inconclusive"),
        (scores(0, unscored=40), None, None, [], "inconclusive"),
        (scores(0, unscored=40), None, None, ["A check failed."], "failed"),
        (scores(40), None, 0.5, ["A check failed."], "failed"),
        (scores(36), scores(40), None, [], "passed"),
        (scores(35), scores(40), None, [], "failed"),
        (scores(35, unscored=2), scores(40), None, [], "failed"),
        (scores(40), scores(10), None, [], "passed"),
        (scores(20), scores(10), 0.9, [], "failed"),
        (scores(40), scores(30, unscored=10), None, [], "inconclusive"),
    ],
)
def test_what_passes(own, others, min_score, failures, outcome):
    assert rule(UNITS, own, others, min_score, failures).outcome == outcome


def test_cases_of_one_group_count_once():
    ruling = rule(["same"] * 20 + UNITS[20:], scores(20)[::-1], scores(40), None, [])
    assert (ruling.outcome, ruling.comparison.lost, ruling.comparison.p_value) == (
        "passed",
        20,
        0.5,
    )
