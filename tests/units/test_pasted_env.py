"""A pasted .env file gives what dotenv reads from it."""

import io

import pytest
from dotenv import dotenv_values

from app.core.errors import InvalidInput
from app.domain.secrets import pasted_variables

FILE = """\
# A comment

export PLAIN=one two # trailing
SINGLE='a # b'
DOUBLE = "line\\nbreak \\"quoted\\""
PEM="-----BEGIN-----
abc==

-----END-----"
EMPTY=
HASH=a#b=c
BUILT=${PLAIN}/x
BARE
"""


@pytest.mark.parametrize("text", [FILE, FILE.replace("\n", "\r\n"), "\ufeff" + FILE])
def test_it_is_read_as_dotenv_reads_it(text):
    assert pasted_variables(text) == dotenv_values(stream=io.StringIO(FILE))
    assert pasted_variables(text)["PEM"] == "-----BEGIN-----\nabc==\n\n-----END-----"


def test_the_services_own_variables_are_not_filled_in(monkeypatch):
    monkeypatch.setenv("LOOP_KEY", "hush")
    assert pasted_variables("A=${LOOP_KEY}") == {"A": ""}


@pytest.mark.parametrize("line", ["hush-hush", "B='hush", "B hush", "b-c=hush", "hush"])
def test_a_line_that_would_be_lost_is_named_and_not_quoted(line):
    with pytest.raises(InvalidInput, match="Line 4 ") as refusal:
        pasted_variables(f"A=1\n\n\n{line}\n")
    assert "hush" not in str(refusal.value)
