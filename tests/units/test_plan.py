from hypothesis import given, strategies as st

from app.domain.evaluation.preflight import PREFLIGHT_CALLS
from app.domain.search.plan import least_calls, make_plan


@given(st.integers(1, 5000), st.integers(1, 30_000), st.integers(10, 40_000))
def test_a_plan_fits_its_limit_and_pays_for_one_candidate(max_calls, validation, holdout):
    plan = make_plan(max_calls, validation, holdout)
    assert (plan is None) == (max_calls < least_calls(validation, holdout))
    if plan:
        assert (
            PREFLIGHT_CALLS + plan.search_calls + plan.verification_calls(plan.finalists)
            <= max_calls
        )
        assert plan.search_calls >= 2 * plan.validation_cases
        assert plan.verification_calls(plan.finalists) >= (1 + plan.finalists) * plan.holdout_cases
        assert 10 <= plan.holdout_cases <= holdout


def test_the_default_limit_uses_the_whole_holdout_of_a_usual_dataset():
    assert make_plan(1000, 240, 320).holdout_cases == 320


def test_repeats_multiply_the_calls():
    once, thrice = make_plan(1009, 90, 120), make_plan(3009, 90, 120, repeats=3)
    assert (thrice.validation_cases, thrice.holdout_cases) == (once.validation_cases, 120)
    assert thrice.search_calls == 3 * once.search_calls
    assert thrice.verification_calls(2) == 3 * once.verification_calls(2)
