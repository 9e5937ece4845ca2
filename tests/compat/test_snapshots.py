"""Routes, tools, commands and settings keep what was recorded."""

import shutil

import pytest
from click.testing import CliRunner

from tests.compat.snapshots import RECORDED, RENEW, breaks_since, read, renew
from tests.compat.surface import surfaces


@pytest.fixture(scope="module")
def current():
    return surfaces()


@pytest.fixture(scope="module")
def recorded():
    return read(RECORDED)


def test_nothing_breaks_a_program_written_against_a_release(recorded, current):
    assert recorded.keys() >= {"rest", "mcp", "cli", "settings", "results"}
    assert breaks_since(recorded, current) == []


def test_additions_are_recorded_so_that_they_are_kept_too(recorded, current):
    unrecorded = [
        name
        for surface, entries in current.items()
        for name, members in entries.items()
        if recorded.get(surface, {}).get(name) != members
    ]
    assert unrecorded == [], f"Record them with `{RENEW}`."


def test_renewing_refuses_a_break_unless_told_to_start_over(tmp_path, current):
    folder = shutil.copytree(RECORDED, tmp_path / "recorded")
    commands = folder / "cli.yaml"
    commands.write_text(before := commands.read_text() + "ratchet rewind: {}\n")

    refused = CliRunner().invoke(renew, ["--folder", str(folder)])
    assert (refused.exit_code, commands.read_text()) == (1, before)
    assert "ratchet rewind: removed" in refused.output

    assert CliRunner().invoke(renew, ["--folder", str(folder), "--start-over"]).exit_code == 0
    assert read(folder) == current
