import pytest

from app.config.reading import AgentConfig, parse_config
from app.core.errors import InvalidInput
from app.domain.datasets.models import Case
from app.domain.evaluation.scorers import comparisons
from app.domain.evaluation.scorers.catalogue import pin_scorer
from app.domain.execution.prompt_filling import messages_for
from app.domain.execution.rollouts import Ending, Rollout
from app.slots.template import Template


@pytest.mark.parametrize(
    ("scorer", "keys", "output", "expected", "score", "feedback"),
    [
        (comparisons.contains, {}, "It is  New\nYORK.", "new york", 1, "Correct"),
        (comparisons.contains, {}, "red and blue", ["red", "green"], 0.5, "Lacks 'green'"),
        (comparisons.contains, {}, "anything", " ", None, "empty"),
        (comparisons.matches, {}, "order 123", r"\d{3}", 1, "Correct"),
        (comparisons.matches, {}, "x", "(", None, "no regular expression"),
        (
            comparisons.matches,
            {"pattern": r"^A: (?P<answer>\w+)"},
            "A: no",
            "yes",
            0,
            "'no', but 'yes'",
        ),
        (comparisons.matches, {"pattern": "(a|aa)+$"}, "a" * 80 + "b", None, None, "took over"),
        (
            comparisons.json_fields,
            {},
            '```json\n{"a": {"b": 1.0}, "c": 2}\n```',
            {"a": {"b": 1}},
            1,
            "Correct",
        ),
        (comparisons.json_fields, {}, {"a": 1}, '{"a": 1, "b": null}', 0.5, "b is missing"),
        (comparisons.json_fields, {}, {"a": 1}, {"a": True}, 0, "should be 'true'"),
        (
            comparisons.json_fields,
            {"fields": ["team"]},
            {"team": "tax", "why": "…"},
            "tax",
            1,
            "Correct",
        ),
        (comparisons.json_fields, {}, "Sure!", {"a": 1}, 0, "JSON object with a"),
        (comparisons.json_fields, {}, {"a": 1}, "tax", None, "no JSON object"),
        (
            comparisons.numeric,
            {"tolerance": 0.1},
            "2 halves and a bit make 1.1.",
            "1.0",
            1,
            "Correct",
        ),
        (comparisons.numeric, {"relative_tolerance": 0.01}, "-$1,205", -1200, 1, "Correct"),
        (comparisons.numeric, {}, "pages 3-5", "-5", 0, "'5', '3'"),
        (comparisons.numeric, {}, float("nan"), "1", 0, "no number"),
        (comparisons.numeric, {}, "1", "many", None, "holds no number"),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_a_scorer_scores_and_says_why(monkeypatch, scorer, keys, output, expected, score, feedback):
    monkeypatch.setattr(comparisons, "REGEX_SECONDS", 0.1)
    grade = scorer(
        Case(input="input", expected=expected),
        Rollout(Ending.ANSWERED, output=output),
        AgentConfig(**keys),
    )
    assert grade.score == score
    assert feedback in grade.feedback


def pinned(table, is_labelled=True, brain=None):
    return pin_scorer(parse_config(f"[agents.a]\n{table}".encode())["a"], None, is_labelled, brain)


def test_a_scorer_that_is_not_named_follows_from_the_keys_and_the_labels():
    assert pinned("").scorer == "exact"
    assert pinned("", is_labelled=False).scorer == "none"
    assert pinned('fields = ["a"]').scorer == "json"
    judged = pinned('rubric = "Is polite"', is_labelled=False, brain="openai:big")
    assert (judged.scorer, judged.judge) == ("judge", "openai:big")


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('scorer = "fuzzy"', "Use one of: exact, contains"),
        ('scorer = "judge"', "needs `rubric`"),
        ('scorer = "contains"', "needs expected answers"),
        ('pattern = "("', "`pattern` is no regular expression"),
        ("repeats = 1.5", "`repeats` must be a whole number"),
        ("tolerance = -1", "`tolerance` must be a number, 0 or more"),
        ('callable = "agent.py"', "must name a module and its function"),
        ('run = "a"\ncallable = "a:b"', "cannot stand beside `run`"),
        ('swaps = { agent.py = ["a"] }', "must give each address, in quotes"),
        ('owns = [".git/hooks"]', "`owns` must be a path inside the project"),
    ],
)
def test_a_wrong_key_is_named(table, problem):
    with pytest.raises(InvalidInput, match=problem):
        pinned(table, is_labelled=False)


@pytest.mark.parametrize(
    ("prompt", "case_input", "messages"),
    [
        ("Be brief.", "Hi", [("system", "Be brief."), ("user", "Hi")]),
        ('Answer {q} as {"a":1}', "{q} {{x}}", [("user", 'Answer {q} {{x}} as {"a":1}')]),
        ('{a} or {b}? {{"x": 1}}', {"a": "{b}", "b": 2}, [("user", '{b} or 2? {"x": 1}')]),
        ("As {{ who }}.", {"who": "Al", "q": "?"}, [("system", "As Al."), ("user", '{"q": "?"}')]),
        ("{shop}: {message}", "Hi", [("user", "Acme: Hi")]),
        ("Name the colour of {fruit}.", "lime", [("user", "Name the colour of lime.")]),
        ("You work at {shop}.", "Hi", [("system", "You work at Acme."), ("user", "Hi")]),
        ("Hi.", [{"role": "user", "content": "a"}], [("system", "Hi."), ("user", "a")]),
    ],
)
def test_a_case_fills_a_prompt_and_stays_text(prompt, case_input, messages):
    filled = messages_for(
        [(prompt, Template(prompt))], case_input, {"shop": "Acme", "fruit": "{input}"}
    )
    assert [(message["role"], message["content"]) for message in filled] == messages


@pytest.mark.parametrize(
    ("prompt", "case_input", "lacking"),
    [
        ("{a} {b}", {"a": 1}, "b"),
        ("System time: {system_time}", "Hi", "system_time"),
        ("Use {context}. {question}", "Hi", "context"),
        ("You serve {{ user_name }}.", {"q": "Hi"}, "user_name"),
    ],
)
def test_no_variable_is_filled_by_guess(prompt, case_input, lacking):
    with pytest.raises(InvalidInput, match=f"needs {lacking},"):
        messages_for([(prompt, Template(prompt))], case_input)
