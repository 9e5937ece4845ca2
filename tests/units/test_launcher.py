"""A user's own `app`, `workers` or `schemas` hides neither the command nor its processes."""

import os
import subprocess
import sys

import pytest

from app.interfaces.cli import launcher
from tests.support.projects import write_files


@pytest.mark.parametrize("pythonpath", [None, ".", "{folder}"])
def test_a_project_hides_neither_the_command_nor_its_processes(tmp_path, pythonpath):
    own = "raise SystemExit('This is the project.')"
    write_files(tmp_path, {"app/__init__.py": own, "workers/__init__.py": own, "schemas.py": own})
    script = f"""
import runpy, subprocess, sys
sys.argv = ["ratchet", "status", "--help"]
try:
    runpy.run_path({launcher.__file__!r})["main"]()
finally:
    from app.core.processes import python_module
    for module in ("app.core.errors", "schemas.questions", "workers.__init__"):
        subprocess.run(python_module(module), check=True)
"""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if pythonpath:
        variables["PYTHONPATH"] = pythonpath.format(folder=tmp_path)
    # Like the installed script, -P leaves the working folder off the import path.
    ran = subprocess.run(
        [sys.executable, "-P", "-c", script], cwd=tmp_path, env=variables, capture_output=True
    )
    assert (ran.returncode, ran.stderr) == (0, b"")
    assert b"Usage: ratchet status" in ran.stdout
