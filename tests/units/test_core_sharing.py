import pytest

from app.integrations.local_models.sharing import threads_to_use


@pytest.mark.parametrize(
    ("cores", "used_by_others", "most", "expected"),
    [
        (2, -0.4, 2, 2),
        (2, 0.5, 2, 2),
        (2, 0.9, 2, 1),
        (1, 1.0, 1, 1),
        (8, 2.1, 8, 6),
        (8, 8.0, 8, 4),
        (8, 2.1, 4, 4),
    ],
)
def test_a_local_model_leaves_busy_cores_but_keeps_half(cores, used_by_others, most, expected):
    assert threads_to_use(cores, used_by_others, most) == expected
