"""A throwaway Ratchet home for one benchmark."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Scratch:
    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def ratchet(self, *arguments: object) -> str:
        return subprocess.run(
            [Path(sys.executable).with_name("ratchet"), *map(str, arguments)],
            env={**without_channels(), "RATCHET_HOME": str(self.home)},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def json(self, *arguments: object) -> Any:
        return json.loads(self.ratchet(*arguments, "--json"))


@contextmanager
def scratch_home() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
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
