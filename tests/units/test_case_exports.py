import csv
import io
import zipfile
from datetime import datetime

import pytest
from hypothesis import example, given, settings, strategies as st
from openpyxl import Workbook, load_workbook

from app.core.errors import InvalidInput, TooLarge
from app.integrations.case_files.reader import read_case_file
from app.integrations.case_files.writers import WRITERS

texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")).filter(str.strip)
values = (
    texts | st.integers() | st.booleans() | st.dictionaries(texts, texts | st.none(), max_size=2)
)
FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", " =cmd|' /C calc'!A0", "\t=1", "'=1", -3]


def pairs(content):
    return [(row.input, row.expected) for row in read_case_file(content, "cases").rows]


def export(ending, rows):
    return WRITERS[ending]([{"input": text, "expected": label} for text, label in rows])


def workbook(*rows, formats=(), before=()):
    book, file = Workbook(), io.BytesIO()
    for row in before:
        book.active.append(row)
    sheet = book.create_sheet("Cases")
    for row in rows:
        sheet.append(row)
    for cell, number_format in dict(formats).items():
        sheet[cell].number_format = number_format
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("ending", WRITERS)
@settings(max_examples=25)
@given(st.lists(st.tuples(values, values), min_size=1, max_size=4))
@example([("我的卡\n在哪里", "卡片"), ("a\r\nb", "007"), ("_x000D_", "#N/A"), ("3", 3)])
@example([(each, each) for each in FORMULAS])
def test_an_export_reads_back_without_loss(ending, rows):
    assert repr(pairs(export(ending, rows))) == repr(rows)


def test_no_exported_cell_is_a_formula_in_a_spreadsheet():
    rows = [(each, each) for each in FORMULAS]
    table = csv.reader(io.StringIO(export("csv", rows).decode("utf-8-sig")))
    assert [cell for row in table for cell in row if cell.lstrip()[:1] in set("=+-@")] == []
    sheet = load_workbook(io.BytesIO(export("xlsx", rows))).active
    assert {cell.data_type for row in sheet.iter_rows(max_col=2) for cell in row} == {"s"}
    assert sheet["A2"].value == "=1+1"


def test_an_apostrophe_in_anyone_else_s_file_stays():
    assert pairs(b"input,expected\n'=1,'a\n") == [("'=1", "'a")]


def test_a_case_too_long_for_a_cell_is_refused_and_not_cut():
    with pytest.raises(InvalidInput, match="JSONL or CSV"):
        export("xlsx", [("x" * 40_000, "a")])


def test_a_workbook_s_cells_read_as_they_were_typed():
    content = workbook(
        ["Support cases, March"],
        [],
        [None, "Text ", "LABEL"],
        [None, 7, 1.5],
        [],
        [None, 0.15, True],
        [None, datetime(2026, 3, 31), 0.1 + 0.2],  # noqa: DTZ001
        [None, 1.567, 12345678901234],
        [None, "no answer", "#N/A"],
        formats={"B4": "000", "C4": "0.00", "B6": "0%", "B8": "0.00"},
        before=[["Read me first"]],
    )
    assert pairs(content) == [
        ("007", "1.50"),
        ("15%", "TRUE"),
        ("2026-03-31", "0.3"),
        ("1.567", "12345678901234"),
    ]
    file = read_case_file(content, "cases")
    assert (file.counted_in, file.incomplete_lines) == ("row", [9])
    assert "dates" in file.remarks[0]


def test_a_second_sheet_of_cases_is_pointed_out():
    rows = [["input", "expected"], ["a", "b"]]
    assert "and not Cases" in read_case_file(workbook(*rows, before=rows), "cases").remarks[0]


def test_a_workbook_that_is_empty_cut_or_inflates_is_refused():
    with pytest.raises(InvalidInput, match="is empty"):
        pairs(workbook())
    with pytest.raises(InvalidInput, match="damaged"):
        pairs(workbook(["input", "expected"], ["a", "b"])[:-200])
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = 2**30
    with pytest.raises(TooLarge, match="unpacks"):
        pairs(file.getvalue())
