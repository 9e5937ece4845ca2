"""What the commands tell a person who is looking around, or who mistypes."""

import pytest
from click.testing import CliRunner

from app.core.errors import InvalidInput
from app.interfaces.cli.lookups import full_id
from app.interfaces.cli.main import ratchet
from app.interfaces.cli.reports import contrast
from app.interfaces.presentation import measure_of


def test_the_help_begins_with_optimize_and_has_each_command_once_and_uncut():
    text = CliRunner().invoke(ratchet, ["--help"]).output.partition("Improve an agent:\n")[2]
    rows = [line for line in text.splitlines() if line.startswith("  ") and line[2] != " "]
    names = [row.split()[0] for row in rows]
    assert names[0] == "optimize"
    assert sorted(names) == ratchet.list_commands(None)
    assert "..." not in text


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("go .", "`ratchet optimize`"),
        ("stop", "`ratchet down`"),
        ("optimise", "'optimize'"),
        ("improvements c725d374", "`ratchet improvements show c725d374`"),
        ("improvements selct", "'select'"),
    ],
)
def test_a_wrong_command_names_the_right_one(typed, advice):
    finished = CliRunner().invoke(ratchet, typed)
    assert finished.exit_code == 2
    assert advice in finished.output


def test_an_id_that_is_too_short_says_where_ids_are_listed():
    with pytest.raises(InvalidInput, match=r"the improvement's id\. `ratchet improvements` lists"):
        full_id("c7", "improvement", [])


@pytest.mark.parametrize(
    ("answer", "expected_tools", "shown"),
    [
        ("Sorry.", None, ["Sorry.", "Done."]),
        ("Done.", None, ["Said: no", "Called refund()"]),
        ("Sorry.", [{"name": "refund"}], ["Said: no", "Called refund()"]),
    ],
)
def test_a_won_case_shows_what_decided_it(answer, expected_tools, shown):
    case = {
        "expected_tools": expected_tools,
        "baseline": {"output": answer},
        "candidate": {"output": "Done."},
        "first_difference": {
            "baseline": {"text": "Said: no"},
            "candidate": {"text": "Called refund()"},
        },
    }
    assert contrast(case, measure_of("quality")) == shown
