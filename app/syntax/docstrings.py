"""Splits a Python docstring into its description and those of its parameters.

It knows the styles of Google, NumPy and Sphinx. It reads the source and not the value, so that
each part has a place in the file.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_PARAMETERS = "args|arguments|params|parameters|keyword args|keyword arguments"
_OTHERS = "returns?|yields?|raises|examples?|notes?|warnings?|attributes|see also"
_HEADING = re.compile(
    rf"^(?P<indent>[ \t]*)(?:(?:(?P<parameters>{_PARAMETERS})|{_OTHERS})"
    r"(?::|(?P<underline>[ \t]*\r?\n[ \t]*-{3,}))[ \t]*\r?$"
    r"|:(?:param|type|returns?|rtype|raises)\b)",
    re.IGNORECASE | re.MULTILINE,
)
# Each matches up to the first character of a parameter's text.
_GOOGLE_ENTRY = re.compile(r"[ \t]*(?:- )?(\w+)[ \t]*(?:\(.*?\))?[ \t]*:\s*")
_NUMPY_ENTRY = re.compile(r"[ \t]*(\w+)[^\n]*\n\s*")
_SPHINX_ENTRY = re.compile(r"[ \t]*:param (?:[^:\n]* )?(\w+):\s*")
# A line, with the lines below it that are indented further.
_BLOCK = re.compile(r"^([ \t]*)\S[^\n]*(?:\n(?:[ \t\r]*\n)*\1[ \t]+\S[^\n]*)*", re.MULTILINE)
_CONTINUATION = "    "


@dataclass(frozen=True)
class DocstringPart:
    """A range of the text between a docstring's quotes."""

    # None for the description of the function itself.
    parameter: str | None
    start: int
    end: int
    # What each of its lines but the first starts with.
    indent: str


def split_docstring(inside: str, indent: str) -> Iterator[DocstringPart]:
    """Yield the parts that have text. `indent` is that of the docstring's first line."""
    headings = list(_HEADING.finditer(inside))
    ends = [*(heading.start() for heading in headings), len(inside)]
    description = inside[: ends[0]]
    if description.strip():
        start = len(description) - len(description.lstrip())
        yield DocstringPart(None, start, len(description.rstrip()), indent)
    for heading, end in zip(headings, ends[1:], strict=True):
        if heading["underline"] and heading["parameters"]:
            yield from _entries(inside, heading.end(), end, _NUMPY_ENTRY)
        elif heading["parameters"]:
            yield from _entries(inside, heading.end(), end, _GOOGLE_ENTRY)
        else:
            yield from _entries(inside, heading.start(), end, _SPHINX_ENTRY)


def _entries(inside: str, start: int, end: int, form: re.Pattern[str]) -> Iterator[DocstringPart]:
    for block in _BLOCK.finditer(inside, start, end):
        last = block.start() + len(block[0].rstrip())
        if (entry := form.match(inside, block.start(), last)) and entry.end() < last:
            yield DocstringPart(entry[1], entry.end(), last, block[1] + _CONTINUATION)
