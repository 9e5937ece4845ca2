"""Runs a command to its end, and keeps what it printed."""

import time
from dataclasses import dataclass

from app.core.processes import Processes
from app.integrations.runners.pipes import Command, OutputCapReached, Pipes

_OUTPUT_CAP = 32 * 2**20


@dataclass(frozen=True)
class Transcript:
    # None when it was stopped.
    exit_code: int | None
    ending: str
    lines: list[str]
    # The end of its standard error.
    log: str

    def tail(self, count: int) -> str:
        lines = [line for line in (*self.lines, *self.log.splitlines()) if line.strip()]
        return "\n".join(lines[-count:])


def transcribe(
    command: Command, processes: Processes, seconds: float, stdin: bytes = b""
) -> Transcript:
    pipes = Pipes(command, processes, _OUTPUT_CAP)
    deadline, lines = time.monotonic() + seconds, []
    try:
        if stdin:
            pipes.send(stdin)
        pipes.close_input()
        while (line := pipes.read_line(deadline)) is not None:
            lines.append(line.decode(errors="replace"))
    except OutputCapReached:
        return Transcript(None, "printed without end", [], "")
    finally:
        pipes.close()
    late = pipes.exit_code is None
    ending = (
        f"timed out after {seconds:.0f} seconds" if late else f"exited with code {pipes.exit_code}"
    )
    return Transcript(pipes.exit_code, ending, lines, pipes.log)
