"""Tags on cases, results by tag, and pass^k."""

import json
from itertools import product
from math import prod

import pytest

from app.core.errors import InvalidInput
from app.domain.changes import pass_rates, results_by_tag
from app.domain.datasets import Case
from app.integrations.case_files import AmbiguousColumns, read_case_file
from app.stats import pass_hat_k

TURN = {"user_content": {"parts": [{"text": "q"}]}, "final_response": {"parts": [{"text": "a"}]}}
TAGGED = {"metadata": {"tags": ["vip", "late bag"]}}


def read(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return read_case_file(text.encode(), "cases").rows[0]


@pytest.mark.parametrize(
    "content",
    [
        'input,expected,Tags\nq,a," vip; late  bag,vip"',
        "input,expected,tags\nq,a,\"['vip', 'late bag']\"",
        'input,expected,tags\nq,a,"[""vip"", ""late bag""]"',
        'q,__expected,__metadata:tags[]\nq,a,"vip,late bag"',
        [{"input": "q", "expected": "a", "tags": ["vip", "late bag"]}],
        [{"inputs": {"q": "q"}, "outputs": {"a": "a"}, **TAGGED}],
        [{"vars": {"q": "q"}, "assert": [{"type": "equals", "value": "a"}], **TAGGED}],
        {"cases": [{"inputs": "q", "expected_output": "a", **TAGGED}]},
        {"eval_cases": [{"conversation": [TURN], "tags": ["vip", "late bag"]}]},
    ],
)
def test_each_format_has_tags(content):
    row = read(content)
    assert (row.input, row.expected, row.tags) == ("q", "a", ["vip", "late bag"])


def test_tags_may_be_the_answer_where_nothing_else_is():
    with pytest.raises(AmbiguousColumns) as unclear:
        read("text,tags\nq,billing")
    assert unclear.value.candidates == ["tags", "none"]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"expected_tools": '[{"name": "a"'}, "not valid JSON"),
        ({"expected_tools": [{"name": "a", "arguments": '{"n": '}]}, "`arguments` are not JSON"),
        ({"tools_in_order": "perhaps"}, "true or false"),
        ({"turns": ["a", " "]}, "an empty turn"),
    ],
)
def test_a_detail_that_cannot_be_read_is_refused_with_its_line(fields, problem):
    with pytest.raises(InvalidInput, match=f"line 1.*{problem}"):
        read({"input": "q", "expected_tools": ["a"], **fields})


@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_the_expected_value_of_pass_k_is_the_chance_to_the_power_of_k(k):
    outcomes = product([True, False], repeat=4)
    mean = sum(prod(0.7 if it else 0.3 for it in runs) * pass_hat_k([runs], k) for runs in outcomes)
    assert mean == pytest.approx(0.7**k)


def test_an_unscored_run_is_no_failure_and_a_partial_score_is_no_pass():
    rates = pass_rates([[1, 1, 1], [1, 0.9, 1], [1], []], None, 3)
    assert [each.score for each in rates] == pytest.approx([8 / 9, 2 / 3, 1 / 2])


def test_both_sides_of_a_tag_are_on_the_same_cases():
    tags = [["a"], ["a", "b"], ["a"], None]
    cases = [Case(unit=str(number), tags=each) for number, each in enumerate(tags)]
    results = results_by_tag(cases, [[1], [1, 0], [1], [0]], [[0], [1, 1], [], [0]])
    assert [(it.tag, it.cases, it.baseline.estimate, it.score.estimate) for it in results] == [
        ("b", 1, 1, 0.5),
        ("a", 2, 0.5, 0.75),
    ]
