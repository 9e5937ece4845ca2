"""Runs a command to its end, such as a project's setup or one of its checks."""

import time

from app.core.processes import Processes
from app.integrations.runners.pipes import Command, OutputCapReached, Pipes

_SECONDS = 1800
_OUTPUT_CAP = 256 * 2**20


def failure_of(command: Command, processes: Processes) -> str | None:
    """None when it succeeds. Otherwise how it ended, and the end of its output."""
    pipes = Pipes(command, processes, _OUTPUT_CAP)
    pipes.close_input()
    deadline = time.monotonic() + _SECONDS
    try:
        while (line := pipes.read_line(deadline)) is not None:
            pipes.keep_in_log(line + b"\n")
    except OutputCapReached:
        return "printed without end"
    finally:
        pipes.close()
    if pipes.exit_code == 0:
        return None
    late = pipes.exit_code is None
    ending = (
        f"ran for over {_SECONDS // 60} minutes" if late else f"exited with code {pipes.exit_code}"
    )
    last_lines = "\n".join(pipes.log.splitlines()[-8:])
    return f"{ending}:\n{last_lines}" if last_lines else ending
