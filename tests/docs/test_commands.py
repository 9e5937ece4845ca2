"""The manual's shell blocks, run as they are written. Agents and models are scripted."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import pytest

from app.core.programs import installed
from tests.docs import warm_command
from tests.docs.pages import PAGES, ROOT
from tests.docs.reader import Reader
from tests.docs.reference import commands

# test_pages.py checks their paths, modules and make targets, and a test below their options.
NOT_RUN = {
    r"(\S+=\S+ )*make ": "It runs the demo, the benchmarks or this suite.",
    r"(pip|uv tool) install ": "It needs the network, and would change this environment.",
    r"docker |cp \.env\.example": "There is no Docker engine. See test_compose.py.",
    r"ratchet up --workers": "The stack of these tests would keep the number.",
    r"celery |ratchet worker": "One more worker would take other tests' tasks.",
    r"ratchet improvements pull-request": "It needs a host. See test_pull_requests.py.",
    r"ratchet improvements review ": "It asks a person. See test_judges.py.",
    r"ratchet optimize --issue ": "It needs many traces and a judge. See test_whole_way.py.",
    r"\S*python -m (benchmarks|tests)\.": "It takes minutes, or rewrites files of this repository.",
    r"\S*ratchet demo": "It needs a real model. See test_real_model.py and test_demo.py.",
    r"\S*ratchet down": "It would stop the shared stack. See test_stack.py.",
    r"ratchet service ": "It would change this machine's services. See test_kept_settings.py.",
    r"\S+ ratchet restore ": "It needs a second Postgres. See test_operating.py.",
}
# They exit with 1 for a fault anywhere in the install, and other tests leave some there.
JUDGE_THE_INSTALL = ("ratchet doctor", "ratchet cycle")
# Exit code 0 alone would not show that these did what the page says.
PRINTS = {
    "ratchet optimize": "Verified",
    "ratchet fix": "Verified",
    "ratchet checks": "The bug stays away",
    "ratchet doctor": "claude-haiku-4-5",
    "ratchet traces list": "error",
    "ratchet connections pull": "3 traces",
}


def is_run(command):
    return not any(re.match(pattern, command) for pattern in NOT_RUN)


@pytest.fixture(scope="module")
def programs():
    """A folder for PATH. It is short, as a socket's path must be."""
    with tempfile.TemporaryDirectory() as name:
        folder, address = Path(name), f"{name}/socket"
        call = [sys.executable, "-IS", warm_command.__file__, "call", address]
        for program, words in {"ratchet": call, "python": [sys.executable]}.items():
            (folder / program).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
            (folder / program).chmod(0o755)
        if not shutil.which("curl"):
            (folder / "curl").symlink_to(installed("curl", "8") / "curl")
        serve = [sys.executable, "-m", warm_command.__name__, "serve", address]
        with subprocess.Popen(serve, cwd=ROOT, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                yield folder
            finally:
                server.kill()


@pytest.mark.parametrize(
    "name", [name for name, page in PAGES.items() if any(map(is_run, page.commands))]
)
def test_a_page_works_as_written(name, ratchet, folder, model, programs):
    with ExitStack() as cleanup:
        reader = Reader(ratchet, PAGES[name], folder, model, programs, cleanup)
        for command in filter(is_run, PAGES[name].commands):
            finished = reader.type(command)
            said = f"$ {command}\n{finished.stdout}{finished.stderr}"
            print(said)
            found_a_fault = command in JUDGE_THE_INSTALL and "Error: " not in said
            assert finished.returncode in ((0, 1) if found_a_fault else (0,)), said
            for start, text in PRINTS.items():
                assert not command.startswith(start) or text in finished.stdout, said


def test_commands_that_are_not_run_still_parse():
    left_out = [each for page in PAGES.values() for each in page.commands if not is_run(each)]
    assert [it for it in NOT_RUN if not any(re.match(it, each) for each in left_out)] == []
    known = commands()
    for line in left_out:
        if found := re.search(r"(?:^|[ /])ratchet ([a-z]+)(.*)", line):
            command, words = known["ratchet", found[1]], shlex.split(found[2])
            if isinstance(command, click.Group) and words:
                command = known["ratchet", found[1], words.pop(0)]
            parser = command.make_parser(command.context_class(command))
            _, surplus, _ = parser.parse_args(words)
            assert surplus == [], line
