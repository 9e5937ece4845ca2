"""What holds for any file of traces or of cases."""

import gzip
import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import example, given, settings, strategies as st

from app.core.errors import InvalidInput
from app.core.nesting import DEEPEST, check_depth
from app.core.text import storable
from app.domain.traces.packing import Rejected, pack
from app.integrations.case_files.reader import read_case_file
from app.integrations.case_files.writers import WRITERS
from tests.support import trace_files as samples
from tests.support.damage import damaged, misshapen
from tests.support.trace_files import lines, read, table

CASES = [
    {"input": "Où est ma carte?", "expected": "=1+1", "group": "a", "origin": "mail"},
    {"input": {"chat": ["Hi", 2]}, "expected": 3, "group": None, "origin": "mail"},
]
CASE_FILES = {ending: write(CASES) for ending, write in WRITERS.items()}
# By format: a row, and the keys of its id, its input and its output.
ROWS = {
    "plain": (samples.PLAIN, "run_id", "input", "output"),
    "langfuse": (samples.LANGFUSE, "id", "input", "output"),
    "langsmith": (samples.LANGSMITH, "id", "inputs", "outputs"),
    "braintrust": (samples.BRAINTRUST, "span_id", "input", "output"),
    "phoenix": (samples.PHOENIX, "span_id", "attributes.input.value", "attributes.output.value"),
}
# Between letters, so that no reader takes it for padding, JSON or a word for nothing.
texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8).map(
    "x{}x".format
)
marked = st.builds(
    bytes.__add__,
    st.sampled_from([b"", b"\xff\xfe", b"\xff\xfe\0\0", b"\x1f\x8b\x08", b"PK\x03\x04", b"{"]),
    st.binary(),
)


def rows_of(name, pairs):
    row, id_key, input_key, output_key = ROWS[name]
    for number, (given_input, output) in enumerate(pairs, 1):
        own = {id_key: f"{number:016x}"}
        own = {"context": row["context"] | own} if name == "phoenix" else own
        yield row | own | {input_key: given_input, output_key: output}


@pytest.mark.parametrize("name", ROWS)
@settings(max_examples=12)
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4), st.randoms())
def test_every_run_of_a_trace_file_is_kept_in_any_order_and_shape(name, pairs, chance):
    rows = list(rows_of(name, pairs))
    chance.shuffle(rows)
    for content in (lines(*rows), json.dumps(rows, indent=1).encode("utf-16"), table(*rows)):
        spans, report = read(content)
        assert (report.format, report.reasons) == (name, [])
        spans.sort(key=lambda span: (span.trace_id, span.span_id))
        assert [(span.input, span.output) for span in spans] == pairs


@settings(max_examples=150)
@given(
    marked
    | damaged(gzip.compress(lines(samples.PLAIN).encode(), mtime=0))
    | st.one_of(misshapen(row) for row, *_ in ROWS.values()).flatmap(
        lambda row: st.sampled_from([lines(row), table(row)])
    )
)
def test_any_trace_file_is_read_or_refused(content):
    with suppress(InvalidInput):
        spans, report = read(content if isinstance(content, bytes) else storable(content))
        assert report.traces > 0
        for span in spans:
            with suppress(Rejected):
                pack(span)


@st.composite
def damaged_workbooks(draw):
    """Damage to the packed file would seldom get past its checksums."""
    original, file = zipfile.ZipFile(io.BytesIO(CASE_FILES["xlsx"])), io.BytesIO()
    spoiled = draw(
        st.sampled_from(["xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"])
    )
    with zipfile.ZipFile(file, "w") as archive:
        for name in original.namelist():
            content = original.read(name)
            archive.writestr(name, draw(damaged(content)) if name == spoiled else content)
    return file.getvalue()


@settings(max_examples=250)
@given(
    st.one_of(
        marked,
        *(damaged(CASE_FILES[ending]) for ending in ("csv", "tsv", "json", "jsonl")),
        misshapen({"cases": [case | {"stored_as": ""} for case in CASES]})
        .map(json.dumps)
        .map(str.encode),
        damaged_workbooks(),
    )
)
@example(b"input,expected,stored_as\n1e999,a,input:json\n")
@example(b"input,expected,stored_as\n" + b"[" * 500 + b"]" * 500 + b",a,input:json\n")
def test_any_case_file_is_read_or_refused(content):
    with suppress(InvalidInput):
        rows = read_case_file(content, "cases").rows
        assert rows
        assert all(row.input is not None for row in rows)
        assert len({row.expected is None for row in rows}) == 1
        check_depth([row.input for row in rows], DEEPEST + 1)
        # Postgres takes no NaN or infinity in JSON.
        json.dumps([(row.input, row.expected, row.exported) for row in rows], allow_nan=False)


@pytest.mark.parametrize("ending", WRITERS)
@settings(max_examples=8)
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4), st.permutations(range(2)))
def test_the_order_of_columns_and_rows_changes_no_case(ending, pairs, order):
    names = ("input", "expected")
    cases = [{names[index]: pair[index] for index in order} for pair in reversed(pairs)]
    rows = read_case_file(WRITERS[ending](cases), "cases").rows
    assert [(row.input, row.expected) for row in reversed(rows)] == pairs
