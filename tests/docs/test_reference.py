"""The reference names everything that there is, and nothing else."""

import re

import pytest

from app.config.keys import AgentTable
from app.core.settings import Settings
from app.integrations.notifiers.catalogue import NOTIFIERS
from tests.docs.pages import PAGES, ROOT
from tests.docs.reference import MARK, TABLES

_, SETTINGS, TOML_KEYS, _ = PAGES["configuration"].path.read_text("utf-8").split("\n## ")


def first_column(text):
    cells = re.findall(r"^\| (.+?) \|", text, re.MULTILINE)
    return set(re.findall(r"`(\w+)`", " ".join(cells)))


def test_it_has_every_setting():
    variables = {
        *(
            field.validation_alias or f"RATCHET_{name.upper()}"
            for name, field in Settings.model_fields.items()
        ),
        *(field.variable for notifier in NOTIFIERS.values() for field in notifier.fields),
        *re.findall(r"\$\{(\w+)", (ROOT / "docker-compose.yml").read_text()),
    }
    assert variables - set(re.findall(r"`(\w+)`", SETTINGS)) == set()
    assert first_column(SETTINGS) - variables == set()


def test_it_has_every_key_of_ratchet_toml():
    keys = {field.data_key or name for name, field in AgentTable().fields.items()}
    assert first_column(TOML_KEYS) == keys


@pytest.mark.parametrize("page", TABLES)
def test_it_has_every_command_option_route_tool_and_field(page):
    def names(table):
        return [re.findall(r"`([^`]+)`", row) for row in table.strip().splitlines()]

    written = PAGES[page].path.read_text("utf-8").partition(MARK)[2]
    assert names(written) == names(TABLES[page]()), "Run: python -m tests.docs.reference"
