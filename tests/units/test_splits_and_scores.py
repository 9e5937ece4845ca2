from collections import Counter

import pytest

from app.domain.datasets.models import Case
from app.domain.datasets.splits import fingerprint, split_of, units
from app.domain.evaluation.scorers.comparisons import is_same


def test_splits_are_about_thirty_thirty_forty():
    counts = Counter(split_of(fingerprint(f"case {index}")) for index in range(10_000))
    assert [counts[name] for name in ("train", "validation", "holdout")] == pytest.approx(
        [3000, 3000, 4000], abs=150
    )


def test_spelling_variants_of_an_input_are_one_case():
    assert fingerprint("Where is  my CARD?\n") == fingerprint(" where is my card?")
    assert fingerprint({"a": "X", "b": 1}) == fingerprint({"b": 1, "a": "x"})
    assert fingerprint("2+2") != fingerprint("2-2")


def test_the_hash_is_fixed_since_a_change_would_move_cases_out_of_the_holdout():
    assert (
        fingerprint("Where is my card?")
        == "fa8c37f55cdb946ec07aca0979a84fdee59feb4e63986d4609996adb539569d5"
    )


def test_groups_stay_together_also_when_a_duplicate_joins_them():
    marks, groups = list("abbccde"), ["one", "one", "two", "Two", None, "three", None]
    found = units(
        [Case(input=it, group=group) for it, group in zip(marks, groups, strict=True)], marks
    )
    assert len(set(found[:5])) == 1
    assert len(set(found)) == 3
    assert found[6] == "e"


@pytest.mark.parametrize(
    ("output", "expected", "score"),
    [
        (" billing\n", "billing", 1),
        ("Billing", "billing", 0),
        ("billing.", "billing", 0),
        (3, "3", 1),
        (3.0, 3, 1),
        ("3.0", "3", 0),
        (True, 1, 0),
        (None, "billing", 0),
        ('{"b": 2, "a": 1}', {"a": 1, "b": 2}, 1),
    ],
)
def test_the_exact_scorer(output, expected, score):
    assert is_same(output, expected) == score
