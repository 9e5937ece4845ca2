"""Scans of small projects that a test writes."""

import textwrap

from app.scanner.scanning import scan
from app.slots.slot import Slot
from tests.support.projects import write_files


def scan_files(folder, files):
    dedented = {
        path: textwrap.dedent(text).lstrip("\n") if isinstance(text, str) else text
        for path, text in files.items()
    }
    return scan(write_files(folder, dedented))


def prompts_of(folder, agent):
    """Read through their slots, which shows that each address leads to the prompt."""
    return [Slot(site.slot, (folder / site.path).read_bytes()).plain for site in agent.prompts]
