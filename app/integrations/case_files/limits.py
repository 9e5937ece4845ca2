"""How many cases a dataset holds."""

from app.core.errors import InvalidInput

MOST_CASES = 100_000


def too_many_cases(name: str) -> InvalidInput:
    return InvalidInput(f"{name} has over {MOST_CASES:,} cases, the most that a dataset holds.")
