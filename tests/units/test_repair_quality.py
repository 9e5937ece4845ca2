import pytest

from app.domain.repairs.guardrails import quality_finding


@pytest.mark.parametrize(
    ("cases", "lost", "holds"),
    [(29, 0, True), (29, 1, False), (24, 0, None), (24, 1, False), (0, 0, None)],
)
def test_too_few_cases_leave_quality_unknown_unless_one_is_lost(cases, lost, holds):
    after = [0.0] * lost + [1.0] * (cases - lost)
    finding = quality_finding(list(map(str, range(cases))), [1.0] * cases, after, 0.1)
    assert finding.holds is holds
    assert ("takes 29 cases" in finding.detail) == (cases < 29)
