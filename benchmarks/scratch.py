"""A throwaway Ratchet home for one benchmark."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Scratch:
    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def ratchet(self, *arguments: object) -> str:
        command = [str(Path(sys.executable).with_name("ratchet"))]
        # The installed command would take another checkout off the import path.
        if "PYTHONPATH" in self.variables:
            command = [sys.executable, "-Pc", "from app.interfaces.cli.main import main; main()"]
        return subprocess.run(
            [*command, *map(str, arguments)],
            env={**without_channels(), **self.variables, "RATCHET_HOME": str(self.home)},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def json(self, *arguments: object) -> Any:
        return json.loads(self.ratchet(*arguments, "--json"))


@contextmanager
def scratch_home(**variables: str) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder), variables)
        try:
            yield scratch
        finally:
            scratch.ratchet("down")
            # As root, the database lies outside the home.
            shutil.rmtree((scratch.home / "postgres").resolve(), ignore_errors=True)


def without_channels() -> dict[str, str]:
    """A developer's own chat must get no alert from a benchmark, nor their registry a prompt."""
    channels = ("TELEGRAM_", "SLACK_", "RELAY_", "TRACE_", "LEARN_", "NEXUS_", "PROMPTS_")
    return {name: value for name, value in os.environ.items() if not name.startswith(channels)}
