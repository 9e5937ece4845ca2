"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from app.core.errors import InvalidInput
from app.integrations.case_files.columns import is_header, recognise, unused_columns
from app.integrations.case_files.rows import Row

_SEPARATORS = ",;\t|"
# Room for a title, notes and Excel's "sep=;" above the header.
_HEADER_WITHIN = 30
_LARGEST_CELL = 2**26


def read_delimited(text: str, name: str, remarks: list[str]) -> Iterator[Row]:
    csv.field_size_limit(_LARGEST_CELL)
    lines = io.StringIO(text, newline="").readlines()
    header_index, separator, header = _find_header(lines)
    columns = recognise(header, name)
    remarks += unused_columns(header, columns, name)
    # A file written as "a, b" has padding around its cells, and any other has none to drop.
    padded = bool(re.search(re.escape(separator) + " ", lines[header_index]))
    reader = csv.reader(
        lines[header_index + 1 :], delimiter=separator, strict=True, skipinitialspace=padded
    )
    line = header_index + 2
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InvalidInput(
                    f"{name}, line {line}, has {len(cells)} cells, but the header has "
                    f"{len(header)}. Put double quotes around text that contains {separator!r}."
                )
            # Many programs write TSV without quoting, and then a stray quote swallows rows.
            if separator == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                remarks.append(
                    f"{name}, line {line}, opens a quote that joins several lines into one case."
                )
            cells = [cell.strip() for cell in cells] if padded else cells
            if any(cell.strip() for cell in cells) and [*map(str.strip, cells)] != [
                *map(str.strip, header)
            ]:
                yield Row.pick(line, cells, columns)
            line = header_index + 2 + reader.line_num
    except csv.Error:
        raise InvalidInput(
            f"{name}, line {line}, has a quote that is not closed where the cell ends. "
            'Inside a quoted cell, write a quote as "".'
        ) from None


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Failing a proper header, the widest early row, so that the error can name its columns."""
    readings = []
    for index, line in islice(
        ((index, line) for index, line in enumerate(lines) if line.strip()), _HEADER_WITHIN
    ):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if is_header(cells):
                    return index, separator, cells
                readings.append((index, separator, cells))
    return next((reading for reading in readings if len(reading[2]) > 1), (0, ",", lines[:1]))
