"""Makes a drafted runner start in the folder from which the owner runs the application."""

import ast
import json
from dataclasses import replace
from urllib.parse import quote

from app.domain.drafting.runners import NODE_FILE, PYTHON_FILE, RunnerChoice

_ENTER = """
# The application is started from this folder.
import os, sys
os.chdir(os.path.join(os.path.dirname(os.path.abspath(__file__)), {folder!r}))
sys.path.insert(0, os.getcwd())
"""


def started_in(runner: RunnerChoice, folder: str) -> RunnerChoice:
    """Return the runner, changed to start in `folder`. Its file stays at the project's top."""
    if folder == ".":
        return runner
    if script := runner.files.get(NODE_FILE):
        # As the first import, it runs before the imports of the application.
        call = quote(f"process.chdir({json.dumps(folder)})", safe="()/")
        line = f'import "data:text/javascript,{call}"; // The application starts in this folder.\n'
        return replace(runner, files={**runner.files, NODE_FILE: line + script.removeprefix(line)})
    code, enter = runner.files.get(PYTHON_FILE), _ENTER.format(folder=folder)
    if code is None or enter in code:
        return runner
    lines, position = code.split("\n"), _end_of_preamble(code)
    entered = "\n".join([*lines[:position], enter, *lines[position:]])
    return replace(runner, files={**runner.files, PYTHON_FILE: entered})


def _end_of_preamble(code: str) -> int:
    """Return the last line of the docstring and of the __future__ imports, which must be first."""
    end = 0
    for statement in ast.parse(code).body:
        is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if not is_text and getattr(statement, "module", None) != "__future__":
            break
        end = statement.end_lineno or end
    return end
