"""Any text, in any kind of slot. Python, json, PyYAML and tomllib say what the file then holds."""

import json
import tomllib
import warnings

import pytest
import yaml
from hypothesis import example, given, settings, strategies as st

from app.core.errors import InvalidInput
from app.slots.slot import Slot

PIECES = [
    *"'\"`\\{}$%#:-&*|>\n\r\t \0\x0c\x85\u2028\ufeffé漢😀anxuN0",
    *["'''", '"""', "\r\n", "${", "{{", "}}", "\\n", "\\\n", "{x}", "${x}", "\n\n", "  ", ": "],
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(
    st.characters(exclude_categories=["Cs"]), max_size=20
)


def run_python(source):
    variables = {"name": "<name>", "user": {"id": "<id>"}}
    with warnings.catch_warnings(action="error"):
        exec(source, variables)
    return variables["P"]


def run_notebook(source):
    return run_python("".join(json.loads(source)["cells"][1]["source"]))


def python(literal):
    return "a.py#P", "# é\nA = 'one'\nP = (", literal, ")  # end\nZ = 'two'\n", run_python


def script(literal, path="a.ts"):
    return f"{path}#p", "// é\nexport const p = ", literal, ";\nconst z = 'two';\n", None


def in_yaml(value):
    before, after = "# top\nfirst: 1\na:\n  p: ", "\n\n  # next\n  q: x\n"
    return "a.yaml#a.p", before, value, after, lambda source: yaml.safe_load(source)["a"]["p"]


def in_toml(value):
    before, after = "p = 'old' # \"old\"\n[a]\n'old' = 1\np = ", " # end\nq = 'old'\n"
    return "a.toml#a.p", before, value, after, lambda source: tomllib.loads(source)["a"]["p"]


def in_notebook(source):
    before = '{"cells": [\n {"cell_type": "code", "source": ["!pip install é"]},\n'
    before += ' {"cell_type": "code", "source": '
    return "a.ipynb#P", before, source, '}\n], "nbformat": 4}\n', run_notebook


PLAIN = [
    *map(python, ["'old'", '"old"', "'''\nold\n'''", 'r"\\d old"', 'R"""\\w"""', 'f"{{old}}"']),
    python('"one "\n    # why\n    "two"'),
    python("'one' \"two\""),
    *map(script, ["'old'", '"old"', "`old\n`"]),
    script("'old'", "a.jsx"),
    *map(in_yaml, ["old", "'old'", '"old"', "|\n    old", ">-\n     old\n     text"]),
    *map(in_toml, ["'old'", '"old"', "'''\nold'''", '"""old"""']),
    *map(in_notebook, ['[\n  "x = 1\\n",\n  "P = \'old\'"\n ]', "\"P = 'old'\""]),
    (
        "a.json#a.0",
        '{"p": "old", "a": [',
        '"old"',
        ", 1]}\n",
        lambda text: json.loads(text)["a"][0],
    ),
    ("a.md", "", "old\n", "", None),
]
WITH_VARIABLES = [
    (python('f"Hi {name}!"'), "{name}", "<name>"),
    (python("f'''{name!s:>3}\n'''"), "{name!s:>3}", "<name>"),
    (python("'Hi ' f\"{user['id']}\""), "{user['id']}", "<id>"),
    (python('rf"\\d {name}"'), "{name}", "<name>"),
    (script("`Hi ${user[`id`]}!`"), "${user[`id`]}", None),
]


def written(kind, newline, text):
    address, *pieces, _ = kind
    before, value, after = (piece.replace("\n", newline).encode() for piece in pieces)
    content = Slot(address, before + value + after).write(text)
    assert content.startswith(before)
    assert content.endswith(after)
    return content, Slot(address, content).prompt


@pytest.mark.parametrize("kind", PLAIN, ids=lambda kind: f"{kind[0]} {kind[2]!r}")
@settings(max_examples=30)
@example("\n", "Say \"{a}\" or '${b}' `c` \\n\r\n\\")
@example("\r\n", '  indented\n\n"""\n\n')
@given(st.sampled_from(["\n", "\r\n"]), texts)
def test_any_text_reads_back_equal_and_the_rest_of_the_file_stays(kind, newline, text):
    content, read_back = written(kind, newline, text)
    assert read_back == text
    if independent_reader := kind[-1]:
        assert independent_reader(content.decode()) == text


@pytest.mark.parametrize(("kind", "variable", "value"), WITH_VARIABLES)
@settings(max_examples=30)
@given(st.sampled_from(["\n", "\r\n"]), texts, texts)
def test_variables_stay_variables_and_all_else_stays_text(
    kind, variable, value, newline, left, right
):
    content, read_back = written(kind, newline, left + variable + right)
    assert read_back == left + variable + right
    if value:
        assert run_python(content.decode()) == left + value + right


def test_a_text_without_the_variable_is_refused():
    with pytest.raises(InvalidInput, match=r"drops the variable \{len\(x\)\}"):
        Slot("a.py#P", b'P = f"{len(x)} items"').write("Some items")


def test_a_variable_is_told_from_plain_text_that_looks_like_it():
    slot = Slot("a.py#P", b'P = f"{{name}} is {name}"')
    assert slot.prompt == "{name} is {name }"
    assert slot.write("{name }: {name}") == b'P = f"{name}: {{name}}"'


@pytest.mark.parametrize(
    ("address", "old", "text", "new"),
    [
        ("a.py#P", 'P = "a"', "one\ntwo", 'P = """one\ntwo"""'),
        ("a.py#P", 'P = (\n  "a "\n  "b"\n)', "one\ntwo", 'P = (\n  "one\\n"\n  "two"\n)'),
        ("a.py#P", 'P = r"\\d"', "\\w+", 'P = r"\\w+"'),
        ("a.py#S.__doc__", 'class S:\n  """a"""', "b", 'class S:\n  """b"""'),
        ("a.ts#p", "p = 'a'", "`${b}`\n\\", "p = `\\`\\${b}\\`\n\\\\`"),
        ("a.yml#p", "p: > # why\n  a\nq: 1", "b c\n", "p: > # why\n  b c\nq: 1"),
        ("a.yml#p", "p: a\nq: 1", "b\nc", "p: |-\n  b\n  c\nq: 1"),
        ("a.yml#q.p", "b: &b\n  p: &t a\nq: {<<: *b}", "c", 'b: &b\n  p: &t "c"\nq: {<<: *b}'),
        ("a.json#a\\.b", '{"a.b": "x"}', "é", '{"a.b": "é"}'),
    ],
)
def test_a_new_text_keeps_the_form_of_the_old(address, old, text, new):
    assert Slot(address, old.encode()).write(text).decode() == new


def test_a_source_file_keeps_its_encoding_and_escapes_what_that_lacks():
    source = "# coding: latin-1\nP = 'café'\n"
    content = Slot("a.py#P", source.encode("latin-1")).write("thé 漢")
    assert content == source.replace("café", "thé \\u6f22").encode("latin-1")


def test_lines_like_magics_can_be_written_into_a_cell_that_has_one():
    address, before, source, after, _ = in_notebook("\"%time 1\\nP = 'old'\"")
    text = "Mind:\n!important\n% of it"
    assert (
        Slot(address, Slot(address, (before + source + after).encode()).write(text)).prompt == text
    )
