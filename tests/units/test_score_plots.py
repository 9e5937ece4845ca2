import pytest

from app.interfaces.web.charts.scores import Axis, interval_axis, search_plot


def attempt(value, status="lost", cases=30):
    return {
        "status": status,
        "validation": None if value is None else {"score": value},
        "validation_cases": cases,
        "baseline": {"score": 0.25},
    }


@pytest.mark.parametrize(
    "values", [[0.25, 1], [0, 0], [1, 1], [-3, -3], [-0.07, 0.31], [2e-6, 9e-6], [180, 9000]]
)
def test_an_axis_holds_its_values_between_a_few_ticks(values):
    axis = Axis.around([None, *values])
    assert axis.ticks[0] <= min(values) <= max(values) <= axis.ticks[-1]
    assert 2 <= len(axis.ticks) <= 6
    assert (axis.across(axis.ticks[0]), axis.down(axis.ticks[-1])) == (0, 0)


def test_a_gain_s_axis_reaches_its_marks():
    axis = interval_axis([{"low": 0.5, "estimate": 0.75, "high": 1}], marks=[0, 0.02])
    assert (axis.ticks, axis.across(0.75)) == ([0, 0.25, 0.5, 0.75, 1], 75)


def test_an_attempt_that_was_stopped_early_is_never_the_best():
    attempts = [attempt(None), attempt(1, cases=4), attempt(0.5, "contender")]
    plot = search_plot([*attempts, attempt(0.75, "finalist")], "score", less_is_better=False)
    assert (plot.baseline, plot.best.value) == (0.25, 0.75)
    assert [dot.is_partial for dot in plot.dots] == [True, False, False]
    assert plot.dots[0].y < plot.dots[2].y < plot.dots[1].y


def test_the_best_latency_is_the_lowest():
    attempts = [attempt(0.1, "contender"), attempt(0.2, "finalist")]
    assert search_plot(attempts, "score", less_is_better=True).best.value == 0.1


def test_nothing_is_drawn_before_a_measurement():
    assert search_plot([attempt(None)], "score", less_is_better=False) is None
