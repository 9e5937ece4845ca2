"""ratchet demo: `ratchet optimize` on a copy of the bundled example."""

import json
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import click

from app.core.keys import make_home
from app.core.model_names import DEFAULT_LOCAL_MODEL, ModelName
from app.core.settings import settings
from app.core.text import digest
from app.interfaces.cli.optimize import Job, run_job
from app.interfaces.cli.terminal import err, json_option, out, plain
from app.scanner.config import CONFIG_FILE

_BUNDLED = Path(__file__).parent / "example"
_MAX_CALLS = 650


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Improve the bundled support-ticket router, on a local model unless one is configured."""
    model = ModelName.parse(settings().model or DEFAULT_LOCAL_MODEL)
    folder = _copy_example(model)
    err.print(plain(f"Improving the support-ticket router in {folder}"))
    err.print(plain(f"It runs on {model}. Its 240 tickets are model-written and model-labelled."))
    # The example needs the OpenAI SDK that Ratchet has, and not whichever the shell may have.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    run_job(Job(folder, path, wishes={"limits": {"max_calls": _MAX_CALLS}}), as_json)
    console = err if as_json else out
    console.print("\nTo do this on your own agent:", style="bold")
    console.print(plain(_next_steps()))


def _next_steps() -> str:
    ratchet = "ratchet" if shutil.which("ratchet") else shlex.quote(sys.argv[0])
    return f"""\
  1. Run: {ratchet} optimize path/to/your/project
     It finds the agent, drafts a runner and a scorer, and asks when it is stuck.
  2. Give it real cases: 100 or more in a CSV with `input` and `expected`.
  3. To decide these things yourself, `{ratchet} init` writes a commented {CONFIG_FILE}.

Ratchet keeps running until you run: {ratchet} down"""


def _copy_example(model: ModelName) -> Path:
    """The same example and model give the same project, so its holdout's uses are counted."""
    files = {
        file.relative_to(_BUNDLED).as_posix(): file.read_text("utf-8")
        for file in sorted(_BUNDLED.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    }
    named = json.dumps(str(model), ensure_ascii=False)
    files[CONFIG_FILE] = files[CONFIG_FILE].replace(f'"{DEFAULT_LOCAL_MODEL}"', named)
    make_home()
    folder = settings().home / "demo" / f"router-{digest(files)[:6]}"
    for name, text in files.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
    return folder
