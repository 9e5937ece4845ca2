"""Runs a shell command: line by line through its pipes, or to its end."""

import fcntl
import os
import selectors
import subprocess
import sys
import termios
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from app.core.processes import Processes
from app.integrations.sandbox import Confinement, sandboxed

_LOG_BYTES = 4000
_POLL_SECONDS = 0.2
_START_POLL_SECONDS = 0.002
_SETUP_SECONDS = 1800
_SETUP_OUTPUT_CAP = 256 * 2**20
_TRANSCRIPT_CAP = 32 * 2**20


class OutputCapReached(Exception):
    """A command has printed more than it may."""


@dataclass(frozen=True)
class Command:
    """A shell command, with all that it starts with."""

    line: str
    folder: Path
    variables: Mapping[str, str]
    confinement: Confinement | None = None


class Pipes:
    """A running command's three pipes, served without ever blocking past a deadline."""

    def __init__(self, command: Command, processes: Processes, output_cap: int) -> None:
        shell = ["/bin/sh", "-c", command.line]
        arguments, variables = sandboxed(shell, command.variables, command.confinement)
        reading, writing = os.pipe()
        # This end is never read. It shows when the command has started up and takes its input.
        self._unread = os.fdopen(reading, "rb", buffering=0)
        self._stdin = os.fdopen(writing, "wb", buffering=0)
        self._group = processes.start(
            arguments,
            cwd=command.folder,
            env=variables,
            stdin=self._unread,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )
        process = self._group.process
        assert process.stdout
        assert process.stderr
        self._stdout, self._stderr = process.stdout, process.stderr
        os.set_blocking(self._stdin.fileno(), False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._stdout, selectors.EVENT_READ)
        self._selector.register(self._stderr, selectors.EVENT_READ)
        self._output_cap = self._allowance = output_cap
        self._unsent = b""
        self._last_input = False
        self._partial_line = bytearray()
        self._lines: deque[bytes] = deque()
        self._log = b""
        self.exit_code: int | None = None
        self.has_printed = False
        self._written = 0
        self._sent_at = time.monotonic()
        self._is_starting = True

    @property
    def seconds_at_work(self) -> float:
        """The time since the last send, or since it first read its input if that was later."""
        return time.monotonic() - self._sent_at

    @property
    def pid(self) -> int:
        """The id of its process."""
        return self._group.process.pid

    @property
    def has_taken_input(self) -> bool:
        """Whether it has started up and read from its input, as far as `read_line` has seen."""
        return not self._is_starting

    @property
    def log(self) -> str:
        """The end of what it has printed since the last send, apart from answers."""
        text = (self._log + self._partial_line)[-_LOG_BYTES:]
        return text.decode(errors="replace").strip()

    @property
    def input_open(self) -> bool:
        """Whether more can be sent."""
        return not self._last_input

    def keep_in_log(self, output: bytes) -> None:
        """Add output to the log."""
        self._log = (self._log + output)[-_LOG_BYTES:]

    def send(self, line: bytes) -> None:
        """Queue a line for its input, and reset the log and the cap on output."""
        self._allowance, self._log = self._output_cap, b""
        self._sent_at = time.monotonic()
        if not self._unsent:
            self._selector.register(self._stdin, selectors.EVENT_WRITE)
        self._unsent += line
        self._write()

    def close_input(self) -> None:
        """Close its input once all has been written."""
        self._last_input = True
        if not self._unsent:
            self._stdin.close()

    def read_line(self, deadline: float) -> bytes | None:
        """Return its next line, or None at the deadline or once `exit_code` is set."""
        while not self._lines and self.exit_code is None:
            left = deadline - time.monotonic()
            if left <= 0:
                return None
            # A child in the background can hold the pipes open, so watch the process too.
            exited = not self._group.running
            wait = _POLL_SECONDS if self._selector.get_map() else 0.005
            if self._is_starting and self._written:
                wait = _START_POLL_SECONDS
                self._note_start()
            events = self._selector.select(0 if exited else min(left, wait))
            for key, _ in events:
                self._write() if key.fileobj is self._stdin else self._read(key)
            if exited and not events:
                self._lines.append(bytes(self._partial_line))
                self._partial_line.clear()
                self.exit_code = self._group.process.returncode
        return self._lines.popleft() if self._lines else None

    def close(self, grace_seconds: float = 0) -> None:
        """End the command and its children, and close the pipes."""
        self._selector.close()
        self._stdin.close()
        self._group.end(grace_seconds)
        for pipe in (self._unread, self._stdout, self._stderr):
            pipe.close()

    def kill(self) -> None:
        """End the command. It is safe while another thread reads, which then sees the end."""
        self._group.end()

    def _note_start(self) -> None:
        count = fcntl.ioctl(self._unread, termios.FIONREAD, bytes(4))
        if int.from_bytes(count, sys.byteorder) < self._written:
            self._is_starting = False
        else:
            self._sent_at = time.monotonic()

    def _write(self) -> None:
        try:
            written = os.write(self._stdin.fileno(), self._unsent)
        except BlockingIOError:
            return
        self._written += written
        self._unsent = self._unsent[written:]
        if not self._unsent:
            self._selector.unregister(self._stdin)
            if self._last_input:
                self._stdin.close()

    def _read(self, key: selectors.SelectorKey) -> None:
        chunk = os.read(key.fd, 65536)
        self._allowance -= len(chunk)
        if not chunk:
            self._selector.unregister(key.fileobj)
        elif key.fileobj is self._stderr:
            self.keep_in_log(chunk)
        else:
            self.has_printed = True
            self._partial_line += chunk
            if b"\n" in chunk:
                *lines, self._partial_line = self._partial_line.split(b"\n")
                self._lines.extend(map(bytes, lines))
        if self._allowance < 0:
            raise OutputCapReached


def failure_of(command: Command, processes: Processes) -> str | None:
    """Run a command. Return None if it succeeds, and else how it ended with its last output."""
    pipes = Pipes(command, processes, _SETUP_OUTPUT_CAP)
    pipes.close_input()
    deadline = time.monotonic() + _SETUP_SECONDS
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
        f"ran for over {_SETUP_SECONDS // 60} minutes"
        if late
        else f"exited with code {pipes.exit_code}"
    )
    last_lines = "\n".join(pipes.log.splitlines()[-8:])
    return f"{ending}:\n{last_lines}" if last_lines else ending


@dataclass(frozen=True)
class Transcript:
    """How a command ended, and what it printed."""

    # None when it was stopped.
    exit_code: int | None
    ending: str
    lines: list[str]
    # The end of its standard error.
    log: str

    def tail(self, count: int) -> str:
        """Return its last lines that are not empty."""
        lines = [line for line in (*self.lines, *self.log.splitlines()) if line.strip()]
        return "\n".join(lines[-count:])


def transcribe(
    command: Command, processes: Processes, seconds: float, stdin: bytes = b""
) -> Transcript:
    """Run a command to its end or for so many seconds, and keep what it printed."""
    pipes = Pipes(command, processes, _TRANSCRIPT_CAP)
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
