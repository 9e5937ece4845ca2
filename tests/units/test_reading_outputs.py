"""What the scorers make of outputs as models really write them."""

import json

import pytest
from hypothesis import given, strategies as st

from app.config.reading import AgentConfig
from app.domain.datasets.models import Case
from app.domain.evaluation.scorers import assertions, comparisons
from app.domain.evaluation.scorers.catalogue import label_scorer
from app.domain.evaluation.scorers.json_text import json_values_in, read_json
from app.domain.evaluation.scorers.mentions import DatasetLabels
from app.domain.evaluation.scorers.numbers import answers_in
from app.domain.execution.rollouts import Ending, Rollout

QUEUES = ["billing", "shipping", "card", "card payment", "urgent", "not urgent"] * 2
CAPITALS = ["Paris", "London", "France", "Rome", "Oslo"]


def score(scorer, output, expected=None, question="?", keys=None, **details):
    case = Case(input=question, expected=expected, **details)
    config = AgentConfig(scorer=scorer, **(keys or {}))
    return label_scorer(config)(case, Rollout(Ending.ANSWERED, output=output))


@pytest.fixture
def among(monkeypatch):
    """Put the case in a dataset with these answers, or with these assertions."""

    def place(answers=(), asserted=()):
        labels = DatasetLabels([[each] for each in answers], [[each] for each in asserted])
        for module in (comparisons, assertions):
            monkeypatch.setattr(module, "labels_around", lambda _: labels)

    return place


@pytest.mark.parametrize(
    ("output", "right", "wrong"),
    [
        ("1/7", "1/7", "6/7"),
        ("The chance is 2/14.", "1/7", "14"),
        ("It takes 2 1/2 hours, so 2½.", "2.5", "2"),
        ("0.75", "3/4", "4"),
        (r"So we get $\boxed{\dfrac{3}{4}}$ after 2 steps.", "0.75", "2"),
        (r"\[ \boxed{-\frac12} \]", "-0.5", "0.5"),
        (r"\boxed{1{,}205\text{ m}^2}", "1205", "2"),
        (r"\boxed{2\sqrt{3}}", r"2\sqrt{3}", "3"),
        ("About 25%.", "0.25", "2500"),
        ("25", "25%", "26%"),
        ("twenty-five percent", "25%", "20"),
        ("She owes $1,234.50.", "1234.5", "234.5"),
        ("A loss of -$12", "-12", "12"),
        ("\N{MINUS SIGN}7 °C", "-7", "7"),
        ("Das macht 1.234,50 €", "1234.5", "50"),
        ("3,5 kg", "3.5", "5"),
        ("1 234 567 people", "1234567", "567"),
        ("₹1,23,456", "123456", "456"),
        ("Roughly $3.5 million", "3,500,000", "3.5"),
        ("$2M", "2000000", "2"),
        (r"$6.02 \times 10^{23}$", "6.02e23", "23"),
        ("There are forty-two of them.", "42", "2"),
        ("minus five", "-5", "5"),
        ("two thirds", "2/3", "3"),
        ("three and a half", "3.5", "3"),
        ("The answer is 42 (see step 3).", "42", "3"),
        ("It makes 42, as in step 3.", "42", "3"),
        ("It makes 42 [1].", "42", "1"),
        ("**Answer:** 42 eggs in 7 days\n\nConfidence: 90%", "42", "7"),
        ("Final answer:\n\n42\n\nI checked it 2 times.", "42", "2"),
        ("The answer is 6 * 7 = 42 apples.", "42", "6"),
        ("The answer is twelve. See 3 above.", "12", "3"),
        ("The answer is 41. Wait, that is off by 1. The final answer is 42.", "42", "41"),
        ("9 * 2 = 18\n#### 18", "9 times 2\n#### 18", "2"),
        ("She makes **$18** a day for 7 days.", "18", "7"),
        ("It rose from 3 to 5.", "5", "3"),
        ("After day 3, 42 remain.", "42", "3"),
        ("10 - 3 = 7", "7", "3"),
        ("1/3, or about 33%", "33%", "3"),
        ("90 minutes, or 1.5 hours", "1.5", "5"),
        ("<think>The answer is 3?</think>It is 4.", "4", "3"),
        ("GPT-4 counts 12 in H2O", "12", "2"),
        ("The area is 16 m^2", "16", "2"),
        ("At 3:45", "3:45", "4:45"),
        ("答案是42。", "42", "4"),
        ({"total": 42}, 42, 4),
        ("0,125", "0.125", "125"),
        ("Etwa 3,14159", "3.14159", "14159"),
        ("1.5 \N{MULTIPLICATION SIGN} 10⁻³", "0.0015", "10"),
        ("5²", "5^2", "5"),
        ("\N{NON-BREAKING HYPHEN}5", "-5", "5"),
        ("$1.2B", "1200000000", "1.2"),
        ("USD100", "100", "0"),
        ("12 ± 0.5", "12", "0.5"),
        ("It gets 5 out of 7 right.", "5", "7"),
        ("The answer is not 5, it is 7.", "7", "5"),
        ("It is 7, not 5.", "7", "5"),
        ("### Final Answer\n18\n\nI used 2 steps.", "18", "2"),
        ('{"result": 12, "confidence": 0.9}', "12", "0.9"),
        ("<thinking>The answer is 5.</thinking>7", "7", "5"),
    ],
)
def test_numbers_are_read_as_models_write_them(output, right, wrong):
    assert (score("numeric", output, right), score("numeric", output, wrong)) == (1, 0)


@pytest.mark.parametrize(
    "output",
    [
        "41 or 42",
        "42, if not 41",
        "It is 42, or maybe 41.",
        "42 (or 41)",
        "Either 41 apples or 42 apples.",
        "The answer is 42. Or perhaps 41.",
        "The answer is 41. The answer is 42.",
        "The answer is one of 42, 41, 40.",
        "Between 41 and 42",
        "About 41-42",
        "41, 42",
        "40\n41\n42",
        "The candidates are 40, 41 and 42.",
        r"\boxed{41} or \boxed{42}",
        r"\boxed{41, 42}",
        "forty-one or forty-two",
    ],
)
def test_a_hedge_between_numbers_wins_nothing(output):
    assert (score("numeric", output, "42"), score("numeric", output, "41")) == (0, 0)


def test_a_pronoun_is_no_number():
    assert score("numeric", "No one can tell.", "1") == 0


PIECES = [
    *'0123456789.,/-:%$e^{}()[]" \n*=½',
    r"\boxed{",
    r"\frac",
    "answer is ",
    " or ",
    "half",
    "```",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join))
def test_no_output_makes_a_reader_fail(output):
    assert all(number.text for number in answers_in(output))
    assert isinstance(json_values_in(output), list)


CODE = {"language": "python", "code": "```python\nprint({1})\n```"}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (f"```json\n{json.dumps(CODE)}\n```", 1),
        (f"Sure! Here it is:\n```JSON\n{json.dumps(CODE, indent=2)}\n```\nAnything {{else}}?", 1),
        (f"Here you are: {json.dumps(CODE)} Hope it helps [1].", 1),
        (f'<think>{{"language": "c"}}</think>{json.dumps(CODE)}', 1),
        (f'For {{"id": 7}}:\n```sh\nls\n```\n```json\n{json.dumps(CODE)}\n```', 1),
        (f'{json.dumps(CODE)} or {{"language": "c"}}', 0),
        (f'```json\n{json.dumps(CODE)}\n```\n```json\n{{"language": "c"}}\n```', 0),
        (f'{{"draft": {json.dumps(CODE)}, "cut off', 0),
    ],
)
def test_json_is_read_from_fences_and_prose(output, expected):
    assert score("json", output, CODE) == expected


def test_a_judge_s_score_amid_prose_is_not_read():
    assert read_json('It says {"score": 1}, which is wrong.') is None


@pytest.mark.parametrize(
    ("output", "expected", "is_right"),
    [
        (" odd\n", "odd", True),
        ("Odd", "odd", False),
        ('{"b":2,"a":1.0}', '{"a": 1, "b": 2}', True),
        ('["odd"]', ["odd"], True),
        ("odd", ["odd"], False),
        ("1.0", "1", False),
    ],
)
def test_exact_is_as_the_manual_says(output, expected, is_right):
    assert score("exact", output, expected) == is_right


@pytest.mark.parametrize(
    ("scorer", "first", "second", "other"),
    [
        ("exact", "NYC", "New York", "Boston"),
        ("contains", "NYC", "New York", "Boston"),
        ("regex", "NYC", "New York", "Boston"),
        ("numeric", "3", "-3", "4"),
        ("json", '{"a": 1}', '{"a": 2}', '{"a": 3}'),
    ],
)
def test_any_accepted_answer_is_right(scorer, first, second, other):
    outputs = (first, second, other)
    assert [score(scorer, it, first, also_accepted=[second]) for it in outputs] == [1, 1, 0]


LABELLED = [
    ("This is about billing.", "billing", 1),
    ("**billing**", "billing", 1),
    (", ".join(QUEUES), "billing", 0),
    ("billing, or else shipping", "billing", 0),
    ("rebilling", "billing", 0),
    ("billing_error", "billing", 0),
    ("card payment", "card payment", 1),
    ("card payment", "card", 0),
    ("not urgent", "urgent", 0),
    ("non-urgent", "urgent", 0),
]


@pytest.mark.parametrize(("output", "label", "expected"), LABELLED)
def test_a_label_counts_only_as_whole_words_and_alone(among, output, label, expected):
    # That the question names the other labels is no excuse.
    question = " or ".join(QUEUES)
    among(QUEUES)
    assert score("contains", output, label, question) == expected
    assert score("regex", output, label, question) == expected
    for kind in ("contains", "icontains", "regex"):
        among(asserted=[{"type": kind, "value": each} for each in QUEUES])
        asserted = [{"type": kind, "value": label}]
        assert score("assertions", output, None, question, assertions=asserted) == expected


@pytest.mark.parametrize(
    ("labels", "output", "label", "expected"),
    [
        (CAPITALS, "Paris is the capital of France.", "Paris", 1),
        (CAPITALS, "Paris or France", "Paris", 0),
        (CAPITALS, "Paris. London.", "Paris", 0),
        ([*"ABCD"] * 2, "B, as a rule. A cat would agree.", "B", 1),
        ([*"ABCD"] * 2, "The answer is A because of that.", "A", 1),
        ([*"ABCD"] * 2, "That is a hard one", "A", 0),
        ([*"ABCD"] * 2, "A or B", "B", 0),
        (["4", "5"], "It is 4.", "4", 1),
        (["4", "5"], "4.5, -4, 14 and 1,4", "4", 0),
        (["退款", "物流"] * 2, "这是退款问题", "退款", 1),
        (["退款", "物流"] * 2, "退款物流", "退款", 0),
        ([["a1", "b1"], ["b1", "c1"], ["c1", "a1"]], "a1 and b1", ["a1", "b1"], 1),
        ([["a1", "b1"], ["b1", "c1"], ["c1", "a1"]], "a1", ["a1", "b1"], 0.5),
        ([["a1", "b1"], ["b1", "c1"], ["c1", "a1"]], "a1 b1 c1", ["a1", "b1"], 0),
    ],
)
def test_contains_in_other_kinds_of_dataset(among, labels, output, label, expected):
    among(labels)
    assert score("contains", output, label, "What is the capital of France?") == expected


def test_patterns_that_name_words_are_rivals_and_those_for_a_form_are_not(among):
    among([r"(?i).*bill(ing)?.*", r"[Ss]hip\w*", r"\d{3}"] * 2)
    outputs = ("Billing, order 123", "Billing and shipping", "A billion")
    assert [score("regex", it, r"(?i).*bill(ing)?.*") for it in outputs] == [1, 0, 0]
    assert score("regex", "billing 1234", r"\d{3}") == 1


SCHEMA = {"type": "object", "required": ["a"]}


@pytest.mark.parametrize(
    ("kind", "value", "passes", "fails"),
    [
        ("equals", "odd", "odd", "It is odd"),
        ("not-equals", "odd", "even", "odd"),
        ("contains", "Odd", "Odd, yes", "odd"),
        ("icontains", "odd", "It is ODD", "oddly"),
        ("not-icontains", "error", "fine", "Errors"),
        ("not-contains", "error", "fine", " "),
        ("contains-any", ["x1", "y1"], "y1", "z1"),
        ("icontains-all", ["x1", "y1"], "Y1 X1", "x1"),
        ("not-contains-any", ["x1", "y1"], "z1", "y1"),
        ("starts-with", "Dear", "Dear Al", "Oh Dear"),
        ("regex", r"^\d+$", "12", "12a"),
        ("not-regex", r"\d", "none", "a1"),
        ("is-json", None, '{"a": 1}', '```json\n{"a": 1}\n```'),
        ("is-json", None, "null", "NaN"),
        ("is-json", SCHEMA, {"a": 1}, '{"b": 1}'),
        ("contains-json", SCHEMA, 'See {"a": 1}.', 'See {"b": 1}.'),
    ],
)
def test_an_assertion_is_applied_under_any_scorer(kind, value, passes, fails):
    asserted = [{"type": kind, "value": value}]
    for scorer in ("assertions", "exact", "numeric"):
        assert [score(scorer, it, assertions=asserted) for it in (passes, fails)] == [1, 0]


def test_all_assertions_must_hold_and_then_the_scorer_compares_the_answer():
    asserted = [{"type": "not-icontains", "value": "sorry"}, {"type": "contains", "value": "$"}]
    outputs = ("$5", "Sorry, $5", "5", "$6")
    assert [score("numeric", it, "5", assertions=asserted) for it in outputs] == [1, 0, 0, 0]


def test_feedback_words_an_assertion_as_a_demand():
    case = Case(input="7", assertions=[{"type": "icontains", "value": "odd"}])
    assert assertions.failed_assertions(case, "even").feedback == "The output must contain 'odd'."


def test_a_schema_that_refers_to_another_file_leaves_the_case_unscored():
    asserted = [{"type": "is-json", "value": {"$ref": "other.json"}}]
    assert score("assertions", "{}", assertions=asserted) is None


def test_a_curly_apostrophe_is_an_apostrophe():
    output = "I can\N{RIGHT SINGLE QUOTATION MARK}t say."
    assert score("contains", output, "can't say") == 1
    forbidden = [{"type": "not-icontains", "value": "I can't"}]
    assert score("assertions", output, assertions=forbidden) == 0


def test_a_draft_in_the_reasoning_is_no_answer():
    assert json_values_in('<think>```json\n{"a": 2}\n```</think>{"a": 1}') == [{"a": 1}]
    assert json_values_in('```json\n{"a": "</think>"}\n```') == [{"a": "</think>"}]
