"""Finds paths and names of this machine in a stored state, however they are packed."""

import getpass
import gzip
import re
import socket
import subprocess
import sys
from pathlib import Path

from app.core.account import ROOT_STORAGE
from app.core.settings import settings
from app.stack import postgres
from tests.compat.opening import ANSWERS, BACKUP, FILES, NOTES

CIPHERTEXT = r"gAAAAA[\w-]+=*"
# Words that any state holds, and that say nothing about a machine.
_ORDINARY = {"root", "user", "admin", "agent", "runner", "test", "ratchet", "localhost", "/"}


def marks_of_this_machine(state, unpacked):
    folders = (Path(__file__).parents[2], Path.home(), settings().cache, ROOT_STORAGE)
    marks = {*map(str, folders), sys.prefix, sys.base_prefix}
    marks |= {socket.gethostname(), getpass.getuser()}
    words = "|".join(map(re.escape, marks - _ORDINARY))
    pattern = re.compile(rf"(?<![\w-])(?:{words})(?![\w-])")
    return [
        f"{name}: …{content[max(found.start() - 60, 0) : found.end() + 60]!r}…"
        for name, content in _contents(state, unpacked)
        for found in pattern.finditer(content)
    ][:20]


def sql_of(state):
    return _output(postgres.postgres_programs() / "pg_restore", "--file=-", state / BACKUP)


def _contents(state, unpacked):
    yield NOTES, (state / NOTES).read_text()
    # Spans are compressed in the database, and plain in the answers.
    yield ANSWERS, gzip.decompress((state / ANSWERS).read_bytes()).decode()
    yield BACKUP, re.sub(CIPHERTEXT, "", sql := sql_of(state))
    yield BACKUP, _output(postgres.postgres_programs() / "pg_restore", "--list", state / BACKUP)
    for digits in re.findall(r"\\\\x((?:[0-9a-f]{2})+)", sql):
        yield BACKUP, _readable(bytes.fromhex(digits))
    yield FILES, _readable(gzip.decompress((state / FILES).read_bytes()))
    for repository in (*unpacked.glob("projects/*/.git"), *unpacked.glob("home/mirrors/*.git")):
        objects = ("cat-file", "--batch", "--batch-all-objects")
        yield FILES, _readable(subprocess.check_output(["git", "--git-dir", repository, *objects]))


def _output(*command):
    return subprocess.check_output(command).decode()


def _readable(content):
    """Without the short runs of letters that compressed bytes hold by chance."""
    return b"\n".join(re.findall(rb"[ -~]{16,}", content)).decode()
