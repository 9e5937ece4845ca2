from collections import Counter
from itertools import combinations, product

import pytest

from app.domain.datasets.models import Case, Split
from app.domain.datasets.splits import earlier_versions, fingerprint, splits, units, wording
from app.domain.improvements.holdout import next_use

TICKET = "I don't see my card in the app"
CITIES = ["Oslo", "Rome", "New York", "York", "Lima", "Cairo", "Perth", "Quito", "Riga", "Bern"]


def units_of(inputs, answers=None):
    answers = answers or ["cards"] * len(inputs)
    cases = [Case(input=it, expected=answer) for it, answer in zip(inputs, answers, strict=True)]
    return units(cases, [fingerprint(it) for it in inputs])


@pytest.mark.parametrize(
    "variants",
    [
        [TICKET + end for end in ("", ".", "?", "!", "...", " :)", " 🙂", "?!")],
        [TICKET, TICKET.upper(), TICKET.replace("'", ""), f"“{TICKET}”", f"({TICKET})"],
        [f"Hi, {TICKET}", f"Um, {TICKET}, thanks", f"{TICKET}. Thank you!", f"Please, {TICKET}"],
        [TICKET, f"{TICKET} tbh", f"Dear team, {TICKET}. Yours", TICKET.replace("my", "my new")],
        ["Carte débitée", "carte debitee", "Carte dé\N{SOFT HYPHEN}bitée"],
        ["Wo ist meine Karte?", "Wo ist bitte meine Karte", "Hallo, wo ist meine Karte?"],
        ["我的卡在哪里", "我的卡在哪里\N{FULLWIDTH QUESTION MARK}", "请问我的卡在哪里。"],
        [{"user": 7, "text": TICKET}, {"text": f"{TICKET}, please!", "user": 7}],
    ],
)
def test_near_duplicates_are_one_unit_in_any_order(variants):
    (unit,) = set(units_of(variants))
    assert set(units_of(variants[::-1])) == {unit}


def test_a_case_keeps_its_split_when_longer_variants_join_it():
    assert units_of([f"{TICKET}!", TICKET, f"Hi, {TICKET}"])[0] == fingerprint(TICKET)


def test_another_expected_answer_makes_another_case_but_not_of_a_duplicate():
    inputs = ["the card does work", "the card does not work", "The card does work"]
    first, second, third = units_of(inputs, ["fine", "broken", "other"])
    assert first == third != second


@pytest.mark.parametrize(
    "inputs",
    [
        ["Where is my order", *(f"Where is my order {number}" for number in range(300))],
        [f"Refund {euros}.{cents} EUR to A-{euros}" for euros in range(20) for cents in range(20)],
        ["Is it balanced? " + "".join(brackets) for brackets in product("()", repeat=8)],
        ["Play some music", *(f"Play some music {a}{b}" for a, b in product("abcdef", repeat=2))],
        [
            "I want a pizza with cheese " + " ".join(toppings)
            for count in range(7)
            for toppings in combinations(("ham", "egg", "corn", "tuna", "leek", "kale"), count)
        ],
        ["hello", "thanks", "ok", "???", "!!!", "काम", "कम", "कीमा"],
    ],
    ids=["id", "amounts", "brackets", "names", "optional parts", "nothing but filler"],
)
def test_cases_from_one_template_stay_apart(inputs):
    assert len(set(units_of(inputs))) == len(inputs)


def test_values_that_contain_each_other_do_not_chain():
    inputs = [f"Book a flight from {start} to {end}" for start, end in product(CITIES, repeat=2)]
    assert max(Counter(units_of(inputs)).values()) <= 4


def test_a_unit_goes_to_the_most_exposed_split_that_any_of_its_cases_had():
    earlier = [Split.HOLDOUT, Split.VALIDATION, None, Split.HOLDOUT, None]
    found = splits(["0" * 8] * 3 + ["1" * 8] * 2, earlier)
    assert found == [Split.VALIDATION] * 3 + [Split.HOLDOUT] * 2


def test_a_case_is_matched_with_itself_before_any_rewording():
    earlier = {"a": TICKET, "b": f"{TICKET}!", "c": "Close my account"}
    found = earlier_versions({"a": TICKET, "d": f"Hey, {TICKET}", "e": "Open one"}, earlier)
    assert found == {"a": ["a"], "d": ["a", "b"]}


def test_the_count_of_uses_goes_on_across_rewordings_and_starts_again_on_other_cases():
    uses, inputs = [], {}
    for form in ("{}", "{}!", "Hello, {}", "Customer says: {}", "{}", "{} and also item 5"):
        texts = [form.format(f"where is my parcel number {number}") for number in range(40)]
        cases = [Case(input=text, fingerprint=fingerprint(text)) for text in texts]
        uses.append(next_use(uses, cases, inputs))
        inputs |= {case.fingerprint: case.input for case in cases}
    assert [look.use for look in uses] == [1, 2, 3, 4, 5, 1]


def test_the_count_of_uses_goes_on_when_a_person_rewrites_every_input():
    old = [Case(input=f"old {n}", fingerprint=fingerprint(f"old {n}")) for n in range(20)]
    new = [
        Case(input=f"new {n}", fingerprint=f"new {n}", former_fingerprints=[case.fingerprint])
        for n, case in enumerate(old)
    ]
    inputs = {case.fingerprint: case.input for case in old}
    assert next_use([next_use([], old, {})], new, inputs).use == 2


def test_a_sign_is_part_of_a_number_so_that_labels_of_1_and_minus_1_are_not_one_answer():
    assert wording(-1) == wording("-1.") != wording(1)
    assert wording("order A-1") == wording("order A 1")
