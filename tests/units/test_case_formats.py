"""The case files of other tools, and the choice of the answer's column."""

import csv
import io
import json
from fnmatch import fnmatch
from pathlib import Path

import pytest

from app.core.errors import InvalidInput, TooLarge
from app.integrations.case_files.columns import DETAILS, AmbiguousColumns, ColumnChoice
from app.integrations.case_files.file_names import likely_case_files
from app.integrations.case_files.reader import read_case_file

SAMPLES = Path(__file__).parents[1] / "support" / "case_files"
SYSTEM = {"role": "system", "content": "Odd or even?"}


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def lines(*records):
    return "\n".join(map(json.dumps, records))


def table(*rows):
    file = io.StringIO()
    csv.writer(file).writerows(rows)
    return file.getvalue()


def read(content, name="cases", choice=None, beside=None):
    def find(pattern):
        return {path: text.encode() for path, text in beside.items() if fnmatch(path, pattern)}

    return read_case_file(content.encode(), name, choice, find if beside else None)


def cases(content, **options):
    """Return each case's fields that are set."""
    return [
        {
            key: it
            for key in ("input", "expected", *DETAILS)
            if (it := getattr(row, key)) is not None
        }
        for row in read(content, **options).rows
    ]


@pytest.mark.parametrize(
    ("name", "first", "columns"),
    [
        ("fine-tuning-messages.jsonl", "Where is parcel 0?", "messages|the last assistant message"),
        ("promptfoo-tests.yaml", "Where is my parcel?", "question|assert"),
        ("pydantic-evals.yaml", "Hello, where is my parcel?", "inputs|expected_output"),
        ("adk.evalset.json", "Where is my parcel?", "user_content|final_response"),
    ],
)
def test_a_format_is_known_by_its_content(name, first, columns):
    file = read((SAMPLES / name).read_text())
    assert (file.rows[0].input, file.rows[0].expected) == (first, "shipping")
    assert "{input}|{expected}".format(**vars(file.columns)) == columns
    assert not file.incomplete_lines


def test_a_space_after_a_quote_is_read():
    assert cases((SAMPLES / "space-after-quote.csv").read_text()) == [
        {"input": "Hello, there", "expected": "greeting"},
        {"input": "bye", "expected": "farewell"},
    ]


@pytest.mark.parametrize(
    "header",
    [
        "question,truth,answer",
        "question,reference_answer,category",
        "question,correctAnswer,output",
        "question,human_label,label",
        "question,answer,solution",
        "inputs,expectations,outputs",
        "question,expected_queue,answer",
    ],
)
def test_two_columns_that_could_be_the_answer_are_a_question(header):
    content, (asked_in, *rivals) = f"{header}\nq,first,second\n", header.split(",")
    with pytest.raises(AmbiguousColumns) as asked:
        read(content)
    assert asked.value.candidates == rivals
    file = read(content, choice=ColumnChoice(expected=rivals[0]))
    assert file.rows[0].expected == "first"
    assert vars(file.columns) == {"input": asked_in, "expected": rivals[0], "group": None}


@pytest.mark.parametrize("other", ["answer_id", "output_tokens", "is_correct", "labelled_by"])
def test_a_column_about_the_answer_is_no_rival(other):
    assert read(f"question,answer,{other}\nq,a,1\n").columns.expected == "answer"


def test_ideal_lists_accepted_answers_and_expected_is_one_answer():
    asked = [SYSTEM, user("7")]
    assert cases(
        lines(
            {"input": asked, "ideal": ["odd", "Odd"]},
            {"input": [SYSTEM, user("8")], "ideal": "even"},
            {"input": [{**SYSTEM, "content": "In German"}, user("9")], "ideal": ["ungerade"]},
        )
    ) == [
        {"input": "7", "expected": "odd", "also_accepted": ["Odd"]},
        {"input": "8", "expected": "even"},
        {"input": [{**SYSTEM, "content": "In German"}, user("9")], "expected": "ungerade"},
    ]
    assert cases(table(["input", "ideal"], ["7", '["odd"]'])) == [{"input": "7", "expected": "odd"}]
    own = {"input": asked, "expected": ["odd"]}
    assert cases(lines(own)) == [own]


def test_a_recorded_chat_gives_history_a_label_and_tool_calls():
    call = {"id": "1", "function": {"name": "cancel", "arguments": '{"flight": "UA1"}'}}
    history = [user("Is UA1 late?"), assistant("Yes."), user("Then cancel it")]
    steps = [
        assistant(None, tool_calls=[call]),
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ]
    assert cases(lines({"messages": [SYSTEM, *history, *steps, assistant("Done.")]})) == [
        {
            "input": history,
            "expected": "Done.",
            "turns": ["Is UA1 late?", "Then cancel it"],
            "expected_tools": [{"name": "cancel", "arguments": {"flight": "UA1"}}],
            "tool_results": {"cancel": "ok"},
        }
    ]
    other = {"id": "2", "function": {"name": "cancel", "arguments": '{"flight": "UA2"}'}}
    steps += [
        assistant(None, tool_calls=[other]),
        {"role": "tool", "tool_call_id": "2", "content": "too late"},
    ]
    (case,) = cases(lines({"messages": [*history, *steps, assistant("Done.")]}))
    assert "tool_results" not in case
    assert [(it["arguments"]["flight"], it["result"]) for it in case["recorded_calls"]] == [
        ("UA1", "ok"),
        ("UA2", "too late"),
    ]


@pytest.mark.parametrize(
    "record",
    [
        {"prompt": "7", "completion": "odd"},
        {"messages": [user("7")], "reference_answer": "odd"},
        {"messages": [user([{"type": "text", "text": "7"}]), assistant("odd")], "tools": []},
        {
            "input": {"messages": [user("7")]},
            "preferred_output": [assistant("odd")],
            "non_preferred_output": [assistant("even")],
        },
        {"item": {"input": "7", "label": "odd"}},
        {"prompt": [user("7")], "completion": [assistant("odd")]},
        {"input": {"messages": [user("7")]}, "output": assistant("odd")},
        {"input": [user("7"), assistant("odd")]},
        {"messages": [user("7"), assistant("<think>Not even.</think>\nodd")]},
        {"messages": [user("7")], "category": "odd"},
        {"question": "7", "answers": [{"text": "odd", "answer_start": 3}]},
        {"conversations": [{"from": "human", "value": "7"}, {"from": "gpt", "value": "odd"}]},
        {
            "contents": [
                {"role": "user", "parts": [{"text": "7"}]},
                {"role": "model", "parts": [{"text": "odd"}]},
            ]
        },
        {
            "inputs": {"messages": [{"type": "human", "data": {"content": "7"}}]},
            "outputs": {"output": {"type": "ai", "data": {"content": "odd"}}},
        },
        {"input": [user("7")], "expectedOutput": assistant("odd"), "status": "ACTIVE"},
    ],
)
def test_the_shapes_of_one_question_and_answer(record):
    assert cases(lines(record)) == [{"input": "7", "expected": "odd"}]


def test_a_reply_of_weight_zero_is_no_label():
    good, bad = ({"messages": [user("7"), assistant("odd", weight=it)]} for it in (1, 0))
    assert read(lines(good, bad)).incomplete_lines == [2]


def test_turns_and_tools_under_their_own_names():
    records = [
        {"input": "Move me", "expected_tools": [{"name": "seat", "arguments": {"seat": "12A"}}]},
        {
            "turns": ["Late?", "Cancel"],
            "expected_tools": [{"name": "cancel"}],
            "tool_results": {"cancel": "Done"},
        },
        {"user": "You want a refund.", "expected_tools": [{"name": "refund"}]},
        {"input": "Hello", "expected_tools": []},
    ]
    inputs = ["Move me", ["Late?", "Cancel"], "You want a refund.", "Hello"]
    assert cases(lines(*records)) == [
        {**record, "input": given} for record, given in zip(records, inputs, strict=True)
    ]
    assert cases("input,expected,turns,user\nq,a,3,Al\n") == [{"input": "q", "expected": "a"}]


def test_promptfoo_s_table():
    content = table(
        ["number", "__expected1", "__expected2", "__description"],
        ["7", "icontains: odd", "not-contains-any: even, ten", "first"],
        ["8", "even", "", ""],
        ["9", "Note: odd", "grade: Is polite", ""],
    )
    assert [(row.input, row.expected, row.assertions) for row in read(content).rows] == [
        (
            "7",
            None,
            [
                {"type": "icontains", "value": "odd"},
                {"type": "not-contains-any", "value": ["even", "ten"]},
            ],
        ),
        ("8", "even", [{"type": "equals", "value": "even"}]),
        (
            "9",
            "Note: odd",
            [
                {"type": "equals", "value": "Note: odd"},
                {"type": "llm-rubric", "value": "Is polite"},
            ],
        ),
    ]


CONFIG = """\
prompts: ["In {{language}}: {{question}}"]
providers: [echo]
assertionTemplates:
  polite: {type: not-icontains, value: stupid}
defaultTest:
  vars: {language: English}
  assert:
    - {type: icontains, value: "{{capital}}"}
    - $ref: "#/assertionTemplates/polite"
    - {type: javascript, value: "1", weight: 0}
tests:
  - vars: {question: [France?, La France?], capital: Paris}
  - file://more/*.csv
"""


def test_promptfoo_s_config_with_defaults_lists_and_other_files():
    beside = {"evals/more/a.csv": "question,capital,language\nNorway?,Oslo,Danish\n"}
    file = read(CONFIG, "evals/promptfooconfig.yaml", beside=beside)
    assert [row.input for row in file.rows] == [
        {"language": "English", "question": "France?"},
        {"language": "English", "question": "La France?"},
        {"language": "Danish", "question": "Norway?"},
    ]
    assert file.rows[2].assertions == [
        {"type": "icontains", "value": "Oslo"},
        {"type": "not-icontains", "value": "stupid"},
    ]
    assert file.included == ["evals/more/a.csv"]
    assert "does not get `capital`" in file.remarks[0]


def test_pydantic_evals_evaluators():
    content = """\
cases:
- name: first
  inputs: {n: 7}
  expected_output: odd
  evaluators:
  - Contains: {value: ODD, case_sensitive: false}
  - LLMJudge: Is short
  - ToolCorrectness: [divide]
evaluators: [EqualsExpected, {IsInstance: str}]
"""
    assert cases(content) == [
        {
            "input": {"n": 7},
            "expected": "odd",
            "assertions": [
                {"type": "equals", "value": "odd"},
                {"type": "icontains", "value": "ODD"},
                {"type": "llm-rubric", "value": "Is short"},
            ],
            "expected_tools": [{"name": "divide"}],
        }
    ]


def said(text):
    """As ADK saves a message: with every unused field as null."""
    return {"parts": [{"text": text, "inline_data": None, "file_data": None, "thought": None}]}


def test_adk_s_conversations_in_each_form():
    roll = {"name": "roll", "args": {"sides": 6}}
    events = [{"author": "bot", "content": {"parts": [{"functionCall": roll}]}}]
    first = {"user_content": said("Hi"), "final_response": said("Hello")}
    second = {"userContent": said("Roll"), "finalResponse": said("4")}
    older = [
        {"query": "Hi", "reference": "Hello", "expected_tool_use": []},
        {
            "query": "Roll",
            "reference": "4",
            "expected_tool_use": [{"tool_name": "roll", "tool_input": {"sides": 6}}],
        },
    ]
    calls = [{"name": "roll", "arguments": {"sides": 6}}]
    history = [user("Hi"), assistant("Hello"), user("Roll")]
    for document in (
        {
            "eval_cases": [
                {"conversation": [first, second | {"intermediate_data": {"tool_uses": [roll]}}]}
            ]
        },
        {
            "evalCases": [
                {
                    "conversation": [
                        first,
                        second | {"intermediateData": {"invocationEvents": events}},
                    ]
                }
            ]
        },
        [{"name": "dice", "data": older, "initial_session": {}}],
    ):
        assert cases(json.dumps(document)) == [
            {"input": history, "expected": "4", "turns": ["Hi", "Roll"], "expected_tools": calls}
        ]
    assert cases(json.dumps(older))[1] == {
        "input": "Roll",
        "expected": "4",
        "expected_tools": calls,
    }
    assert "each query" in read(json.dumps(older)).remarks[0]
    script = {"eval_cases": [{"conversation": [{"user_content": said("Hi")}, second]}]}
    assert cases(json.dumps(script)) == [
        {"input": ["Hi", "Roll"], "expected": "4", "turns": ["Hi", "Roll"]}
    ]


@pytest.mark.parametrize(
    ("content", "case"),
    [
        (
            lines({"inputs": {"question": "7"}, "outputs": {"answer": "odd"}, "metadata": {}}),
            {"input": "7", "expected": "odd", "also_accepted": [{"answer": "odd"}]},
        ),
        (
            table(["id", "input_n", "input_base", "output_answer"], ["x", "7", "ten", "odd"]),
            {"input": {"n": "7", "base": "ten"}, "expected": "odd"},
        ),
        (
            table(
                ["id", "input", "expectedOutput", "status", "sourceTraceId"],
                ["x", '{"n": 8}', '"odd"', "ARCHIVED", ""],
                ["y", '{"n": 7}', '"odd"', "ACTIVE", ""],
            ),
            {"input": {"n": 7}, "expected": "odd"},
        ),
        (
            json.dumps(
                {"data": [{"input": "7", "expectedOutput": None, "datasetName": "d"}], "meta": {}}
            ),
            {"input": "7"},
        ),
        (
            table(
                ["id", "_xact_id", "input", "expected", "tags"], ["x", "1", '"7"', '"odd"', "[]"]
            ),
            {"input": "7", "expected": "odd"},
        ),
        (
            json.dumps({"events": [{"_xact_id": "1", "input": {"n": 7}, "expected": "odd"}]}),
            {"input": {"n": 7}, "expected": "odd"},
        ),
    ],
)
def test_the_exports_of_langsmith_langfuse_and_braintrust(content, case):
    assert cases(content) == [case]


def test_choosing_langsmith_s_columns_keeps_its_objects():
    content = lines({"inputs": {"n": 7}, "outputs": {"is": "odd"}})
    choice = ColumnChoice("inputs", "outputs")
    assert cases(content, choice=choice) == [{"input": {"n": 7}, "expected": {"is": "odd"}}]


def test_yaml_keeps_text_as_it_was_typed():
    values = ["no", "007", "1.10", "12:30", "2026-03-31", "7", "0.5", "true"]
    content = "# Cases\ncases:\n" + "".join(f"  - input: q\n    expected: {it}\n" for it in values)
    assert [case["expected"] for case in cases(content)] == [*values[:5], 7, 0.5, True]


def test_a_title_with_a_colon_does_not_make_a_table_yaml():
    assert cases("Note: from March\ninput,expected\nq,a\n") == [{"input": "q", "expected": "a"}]


ONE_TEST = "- vars: {q: a}\n  "


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (
            "q,__expected\na,javascript: output.length < 9\n",
            "line 2, has the assertion `javascript`",
        ),
        ("q,__expected\na,similar(0.8): Hello\n", "`similar`"),
        ("q,__expected\na,is-refusal\n", "`is-refusal`"),
        ("q,__expected\na,brand-new-check: x\n", "`brand-new-check`"),
        ("q,__expected\na,file://check.py\n", "`file://check.py`"),
        ("q,__expected\na,contains:\n", "`contains` assertion whose value is empty"),
        ("q,__expected\na,regex: (\n", "no pattern"),
        ("q,__expected,__prefix\na,b,Say:\n", "`prefix`"),
        (ONE_TEST + "assert: [{type: latency, threshold: 5}]", "`latency`"),
        (ONE_TEST + "assert: [{type: python, value: 'file://a.py'}]", "`python`"),
        (ONE_TEST + "assert: [{type: equals, value: b, transform: x}]", "`transform`"),
        (ONE_TEST + "assert: [{type: equals, value: '{{q | upper}}'}]", "the template"),
        (ONE_TEST + "assert: [{type: is-json, value: {type: 7}}]", "schema that is not valid"),
        (ONE_TEST + "threshold: 0.5", "`threshold`"),
        ("prompts: [a]\ntests: file://tests.csv", "an upload has no files beside it"),
        ("prompts: [a]\ntests: file://make.py:tests", "`file://make.py:tests`"),
        ("prompts: [a]\nscenarios: [{config: []}]", "`scenarios`"),
        ("cases: [{inputs: a, evaluators: [{MaxDuration: 2}]}]", "`MaxDuration`"),
        ("cases: [{inputs: a}]\nevaluators: [MyCheck]", "`MyCheck`"),
        ("cases: [{inputs: a, evaluators: [{IsInstance: Reply}]}]", "`Reply`"),
        ('{"eval_cases": [{"final_session_state": {"a": 1}}]}', "`final_session_state`"),
        ('{"messages": [{"role": "narrator", "content": "a"}]}', "known `role`"),
        ('{"input": "a", "assertions": [{"type": "bleu", "value": "b"}]}', "`bleu`"),
        ("PAR1", "Parquet"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(content, named):
    with pytest.raises(InvalidInput) as refusal:
        read(content)
    assert named in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("- input: a\n expected: b\n", "line 2, is not valid YAML"),
        (
            "- input: a\n  expected: b\n  input: c\n",
            "line 3, is not valid YAML: `input` stands twice",
        ),
        ("- vars:\n    q:\N{NO-BREAK SPACE}a\n", "item 1, should have `vars` like"),
        ("- input: !!python/name:len\n", "not valid YAML"),
        ("- &a {input: *a}\n", "nested over 100"),
        ("[" * 100_000, "nest"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)),
            "YAML values",
        ),
    ],
    ids=range(7),
)
def test_bad_yaml_is_refused_with_its_cause(content, cause):
    with pytest.raises((InvalidInput, TooLarge), match=cause):
        read(content, "cases.yaml")


def test_the_new_formats_are_found_in_a_repository_and_settings_are_not():
    found = ["a.evalset.json", "cases.yml", "evals/a.yaml", "promptfooconfig.yaml", "tests.yaml"]
    others = ["compose.yaml", "tests/cassettes/a.yaml", ".github/workflows/test.yml"]
    assert sorted(likely_case_files(found + others, "bot.py")) == found


@pytest.mark.parametrize(
    "cell", ["['odd', 'Odd']", "['odd' 'Odd']", "{'text': ['odd', 'Odd'], 'answer_start': [1, 2]}"]
)
def test_accepted_answers_as_pandas_writes_them(cell):
    assert cases(table(["input", "answers"], ["7", cell])) == [
        {"input": "7", "expected": "odd", "also_accepted": ["Odd"]}
    ]


def test_a_tag_beside_a_chat_with_a_reply_is_a_question():
    content = lines({"messages": [user("7"), assistant("odd")], "category": "maths"})
    with pytest.raises(AmbiguousColumns) as asked:
        read(content)
    chosen = [read(content, choice=ColumnChoice(expected=it)) for it in asked.value.candidates]
    assert [file.rows[0].expected for file in chosen] == ["maths", "odd"]
