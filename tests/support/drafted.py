"""Scans a folder, drafts the runners of its agent, and runs one of them without a stack."""

import json
import os
import shlex
import subprocess
import sys
from types import SimpleNamespace
from uuid import uuid4

from app.domain.drafting.draft import AgentSnapshot
from app.domain.drafting.runners import known_runners
from app.domain.execution.grants import TRACING_OFF
from app.integrations.runners import callable_host
from app.scanner.codebase import walk
from app.scanner.scanning import scan
from tests.support.examples import path_with_node
from tests.support.projects import write_files


def runners_in(folder, name=None):
    """Those of the agent with this name, or of the first one."""
    found = scan(folder)
    agent = next(each for each in [*found.agents, *found.teams] if name in (None, each.name))
    paths = [path for path in walk(folder) if isinstance(path, str)]
    source = SimpleNamespace(
        paths=paths, read=lambda path: (folder / path).read_bytes() if path in paths else None
    )
    subject = AgentSnapshot(
        agent.name, agent.framework, agent.path, agent.anchor, [], [agent.path], [], None
    )
    return known_runners(subject, source)


def turns(*messages):
    """The lines of a conversation, to give among the inputs. Each earlier reply stands as "ok"."""
    session, history = str(uuid4()), []
    for message in messages:
        yield _Turn(input=message, session=session, history=history)
        history = [
            *history,
            {"role": "user", "content": message},
            {"role": "assistant", "content": "ok"},
        ]


class _Turn(dict):
    pass


def replies(folder, runner, inputs, variables, python=sys.executable):
    """Each is the case's output, or else the runner's whole reply."""
    write_files(folder, runner.files)
    finished = subprocess.run(
        shlex.split(runner.run)
        if runner.run
        else [python, "-P", callable_host.__file__, runner.callable],
        input="".join(
            json.dumps({"id": "a"} | (each if isinstance(each, _Turn) else {"input": each})) + "\n"
            for each in inputs
        ),
        env={"PYTHONPATH": str(folder), "PATH": path_with_node() if runner.run else os.defpath}
        | TRACING_OFF
        | variables,
        cwd=folder,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    lines = [json.loads(line) for line in finished.stdout.splitlines() if line.startswith('{"id"')]
    return [line.get("output", line) for line in lines]
