"""The geometry of a measurement's chart."""

import pytest

from app.interfaces.web.charts.windows import plot

UNKNOWN = (None, None, None)


def day(number):
    return f"2026-03-{number:02}T00:00:00+00:00"


def plotted(*currents, reference=UNKNOWN, deployed=(), gaps=(), expected=None):
    def side(values):
        return dict(zip(("low", "estimate", "high"), values, strict=True))

    points = [
        {"since": day(n), "until": day(n + 1), "current": side(it), "reference": side(reference)}
        | {"expected": expected}
        for n, it in enumerate(currents, 1)
    ]
    return plot(
        {
            "since": day(1),
            "until": day(11),
            "points": points,
            "deployments": [{"deployed_at": day(n)} for n in deployed],
            "gaps": [{"since": since, "until": until} for since, until in gaps],
        }
    )


def test_windows_lie_at_their_times_and_values():
    chart = plotted((100, 150, 200), (300, 400, 500))
    assert chart.ticks == [(100, 100), (200, 75), (300, 50), (400, 25), (500, 0)]
    second = chart.windows[1]
    assert (second.x.start, second.x.end) == (10, 20)
    assert (second.current.y.start, second.current.estimate, second.current.y.end) == (0, 25, 50)


@pytest.mark.parametrize("value", [0, 0.02, 100, -3, 1e308, -1e308, 5e-324])
def test_a_constant_value_has_an_axis_and_a_visible_band(value):
    chart = plotted((value,) * 3, reference=(value,) * 3)
    band = chart.windows[0].current
    assert len({tick for tick, _ in chart.ticks}) == len(chart.ticks) > 1
    assert 0 <= band.y.start <= band.estimate <= band.y.end <= 100
    assert band.y.size > 0
    assert value < 0 or chart.ticks[0][0] >= 0


def test_an_unbounded_interval_reaches_the_edge_and_an_unknown_side_is_not_drawn():
    one, unknown = plotted((None, 5, None), UNKNOWN).windows
    assert (one.current.y.start, one.current.y.end) == (0, 100)
    assert (one.current.is_open_above, one.current.is_open_below) == (True, True)
    assert (one.reference, unknown.current) == (None, None)
    assert plotted(UNKNOWN).ticks == plotted().ticks == []


def test_a_short_gap_shows_and_close_deployments_share_no_label():
    chart = plotted((1, 2, 3), deployed=(2, 8, 9), gaps=[(day(11), day(11))])
    assert [(it.x, it.has_label) for it in chart.marks] == [(10, True), (70, False), (80, True)]
    ((_, gap),) = chart.gaps
    assert gap.start < gap.end == 100
