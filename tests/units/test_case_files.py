import csv
import io
import json

import pytest
from hypothesis import given, strategies as st

from app.core.errors import InvalidInput
from app.integrations.case_files.columns import AmbiguousColumns, ColumnChoice
from app.integrations.case_files.reader import read_case_file

CLEAN = 'input,expected\n"Où est ma carte, là?",carte\n007,=1+1\n'
PAIRS = [("Où est ma carte, là?", "carte"), ("007", "=1+1")]
OBJECTS = [json.dumps({"input": text, "expected": label}) for text, label in PAIRS]


def pairs(content):
    content = content.encode() if isinstance(content, str) else content
    return [(row.input, row.expected) for row in read_case_file(content, "cases").rows]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n"),
        CLEAN + "input,expected\n",
        "Support cases, March\n\n" + CLEAN,
        CLEAN.replace("input,expected", "TEXT,Label"),
        CLEAN.replace("input,expected", "Question,Expected_Output"),
        "sep=;\ninput;expected;\nOù est ma carte, là?;carte;\n007;=1+1;\n",
        "id\tlabel\ttext\n1\tcarte\tOù est ma carte, là?\n2\t=1+1\t007",
        'input, expected\n"Où est ma carte, là?", carte\n007, =1+1\n',
        "\n".join(OBJECTS),
        "\n".join(["```json", *OBJECTS, "```"]),
        ("\r\n\r\n".join(OBJECTS) + "\r\n").encode("utf-8-sig"),
        json.dumps([{"Text": text, "Label": label} for text, label in PAIRS], indent=2),
        json.dumps({"version": 2, "cases": [json.loads(each) for each in OBJECTS]}),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    assert pairs(content) == PAIRS


def test_chinese_and_a_quoted_line_break_survive():
    assert pairs('\ufeffinput,expected\r\n"我的卡\n在哪里",卡片\r\n') == [
        ("我的卡\n在哪里", "卡片")
    ]


cells = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\x1a")).filter(
    str.strip
)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_every_cell_reads_back_as_it_was_typed(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("input", "expected"), *rows])
    assert pairs(file.getvalue()) == rows


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("zapłaciłem dwa razy", "cp1250"),
        ("Я заплатил дважды за один заказ", "cp1251"),
        ("二重に支払いました。返金してください", "cp932"),
    ],
)
def test_text_in_a_windows_code_page_is_read(text, encoding):
    assert pairs(f'input,expected\n"{text}",billing\n'.encode(encoding)) == [(text, "billing")]


@pytest.mark.parametrize(
    ("rows", "cases"),
    [
        (
            '"Hello, there" ,greeting\nbye,"farewell" \n',
            [("Hello, there", "greeting"), ("bye", "farewell")],
        ),
        ('"a" ,"two\nlines" \r\nb, "c, d"', [("a", "two\nlines"), ("b", "c, d")]),
        ('"say ""a"" , b " , x', [('say "a" , b ', " x")]),
        (' "Hi" he said,x', [(' "Hi" he said', "x")]),
    ],
)
def test_spaces_around_a_quoted_cell_are_no_part_of_it(rows, cases):
    assert pairs(f"input,expected\n{rows}") == cases


def test_json_values_keep_their_types():
    assert pairs('{"input": {"b": 1, "a": [2]}, "expected": false}') == [
        ({"b": 1, "a": [2]}, False)
    ]


def test_rows_without_an_answer_are_counted_and_never_given_one():
    file = read_case_file(b'input,expected\n"a\nb",x\nno answer,\nTotal: 2\n', "cases")
    assert (len(file.rows), file.incomplete_lines) == (1, [4, 5])


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        (b"id,question,context,answer\n1,q,c,a\n", "only `question` from cases, and not context."),
        ("input,expected\npłatność,a\n".encode("cp1250"), "was read as cp1250"),
        (b'input\texpected\n"broken\ta\nmy tv is 32"\tb\n', "line 2, opens a quote"),
    ],
)
def test_a_guess_is_pointed_out(content, remark):
    assert remark in read_case_file(content, "cases").remarks[0]


@pytest.mark.parametrize(
    ("content", "role", "candidates"),
    [
        ("text,question,label\na,b,c\n", "input", ["text", "question"]),
        ("Title\n\nid;Frage;Antwort\n1;a;b\n", "input", ["Frage", "Antwort"]),
        ("text,team,agent\na,b,c\n", "expected", ["team", "agent", "none"]),
        ('{"q": "a", "label": "b"}', "input", ["q"]),
    ],
)
def test_ambiguous_columns_are_named(content, role, candidates):
    with pytest.raises(AmbiguousColumns) as asked:
        pairs(content)
    assert (asked.value.role, asked.value.candidates) == (role, candidates)


@pytest.mark.parametrize(
    ("choice", "case"),
    [
        (ColumnChoice("frage", "Antwort"), ("a", "c", None)),
        (ColumnChoice("Frage,Kontext", "Antwort"), ({"Frage": "a", "Kontext": "b"}, "c", None)),
        (ColumnChoice("Frage", "none", "Kontext"), ("a", None, "b")),
    ],
)
def test_chosen_columns_are_used(choice, case):
    (row,) = read_case_file(b"Titel, 2026\nFrage;Kontext;Antwort\na;b;c\n", "cases", choice).rows
    assert (row.input, row.expected, row.group) == case


@pytest.mark.parametrize(
    "content", ["Question\na\n", "id,input,expected\n1,a,\n", '{"input": "a"}']
)
def test_inputs_alone_are_cases_without_labels(content):
    assert pairs(content) == [("a", None)]


def test_the_proper_name_wins_over_a_synonym():
    assert pairs("input,output,expected,category\nq,what it said,right,misc\n") == [("q", "right")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("input,expected\n", "no row with both"),
        ("foo,bar\n1,2\n", "It has: foo, bar"),
        ("text,question,label\na,b,c\n", "`text` and `question`"),
        ("input,expected\nfine,a\nhello, world,b\n", "line 3, has 3 cells"),
        ('input,expected\n"open,a\nnext,b\n', "line 2, has a quote that is not closed"),
        (OBJECTS[0] + '\n{"input": "a", ', "line 2, is not valid JSON"),
        (OBJECTS[0] + "\n42", "line 2, should be an object"),
        ('{"input": ' + "[" * 5000 + "]" * 5000 + "}", "nested over 100"),
        (CLEAN.encode() + b"it\x92s,a\n", "stray byte in line 4"),
        (b"PK\x03\x04" + bytes(50), "workbook"),
        (bytes(range(256)) * 4, "not text"),
        ("input,expected\n" + "a,b\n" * 100_001, "over 100,000 cases"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_unreadable_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        pairs(content)
