"""How many cases a dataset holds."""

from app.core.errors import InvalidInput, TooLarge

MOST_CASES = 100_000
# Parsed, each takes up to 100 bytes, however few it has in the file.
MOST_VALUES = 40 * MOST_CASES


def too_many_cases(name: str) -> InvalidInput:
    return InvalidInput(f"{name} has over {MOST_CASES:,} cases, the most that a dataset holds.")


def too_many_values(name: str, language: str, most: int) -> TooLarge:
    return TooLarge(
        f"{name} holds over {most:,} {language} values. A dataset takes at most that many, "
        f"in {MOST_CASES:,} cases."
    )
