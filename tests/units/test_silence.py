"""Which pauses in traffic are unusual, on simulated weeks that begin on a Monday."""

import numpy as np
import pytest

from app.domain.production.silence import Pause

SHAPES = {
    "steady": lambda hour: np.ones_like(hour),
    "nights off": lambda hour: (hour % 24 >= 7) * 1.0,
    "office": lambda hour: (hour % 24 >= 9) * (hour % 24 < 17) * (hour % 168 < 120) * 1.0,
}


def busy_slots(shape, a_day, weeks, seed=0):
    """With a clock change after the second week."""
    hours = np.arange(weeks * 168 * 6) / 6
    weights = SHAPES[shape](hours + (hours >= 336))
    return hours[np.random.default_rng(seed).poisson(weights / weights.mean() * a_day / 144) > 0]


def is_unusual(slots, hours, follows_a_deployment=False):
    history = slots[slots > slots[-1] - 5 * 168] - slots[-1]
    return Pause(history, [(0, hours)]).is_unusual(follows_a_deployment)


@pytest.mark.parametrize("a_day", [10, 50, 300, 10_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_night_weekend_or_chance_gap_is_unusual_from_the_first_day_on(shape, a_day):
    slots = busy_slots(shape, a_day, weeks=7)
    gaps = np.diff(slots)
    assert not [n for n in np.flatnonzero(gaps >= 1) if is_unusual(slots[: n + 1], gaps[n])]


@pytest.mark.parametrize(
    ("shape", "stops_at", "too_soon", "noticed"),
    [
        ("steady", 48, 1, 4),
        ("steady", 4 * 168, 1, 4),
        ("office", 3 * 168 + 34, 1, 5),
        # From Friday evening until Monday noon.
        ("office", 3 * 168 + 115, 64, 69),
        # A first weekend looks the same.
        ("office", 48, 72, 85),
    ],
)
def test_traffic_that_stops_is_noticed_within_its_usual_hours(shape, stops_at, too_soon, noticed):
    slots = busy_slots(shape, 1000, weeks=5)
    slots = slots[slots < stops_at]
    assert (is_unusual(slots, too_soon), is_unusual(slots, noticed)) == (False, True)


def test_a_deployment_on_friday_evening_waits_for_monday():
    slots = busy_slots("office", 1000, weeks=2)
    assert [is_unusual(slots, hours, True) for hours in (60, 68)] == [False, True]


def test_a_nightly_job_is_missed_after_three_nights():
    assert [is_unusual(np.arange(14) * 24.0, hours) for hours in (49, 73)] == [False, True]


def test_time_in_which_ratchet_saw_nothing_does_not_count():
    slots = busy_slots("steady", 1000, weeks=2)
    assert not Pause(slots - slots[-1], [(0, 0.5), (40, 41)]).is_unusual(False)
