"""Restricts itself with Landlock and becomes a command: landlock_script.py RULE... -- COMMAND...

A rule is read:PATH, write:PATH or hidden:PATH, and the deepest one applies. The script runs before
every sandboxed command, so it imports little. The numbers are those of <linux/landlock.h>.
"""

import ctypes
import os
import signal
import struct
import sys
from contextlib import suppress
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE, _CONNECT_TO_SOCKET = 1 << 14, 1 << 16
_SCOPE_SIGNALS = 2
# Before version 3 (Linux 6.2), any file could be truncated.
_LEAST_VERSION, _SIGNALS_VERSION, _SOCKETS_VERSION = 3, 6, 9
_ALL_OF_VERSION_3 = (1 << 15) - 1
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _CONNECT_TO_SOCKET
_RIGHTS = {
    "hidden": 0,
    "read": _EXECUTE | _READ_FILE | _CONNECT_TO_SOCKET,
    "write": (_ALL_OF_VERSION_3 & ~_MAKE_DEVICES) | _CONNECT_TO_SOCKET,
}
_NO_NEW_PRIVILEGES = 38
_CAPABILITIES_VERSION, _DAC_OVERRIDE = 0x20080522, 1 << 1

_libc = ctypes.CDLL(None, use_errno=True)


def restrict(rules: dict[Path, int]) -> None:
    """Restrict this process and its children to these rights."""
    version = _system_call(_CREATE_RULESET, 0, 0, _ASK_VERSION)
    if version < _LEAST_VERSION:
        raise OSError("it needs Linux 6.2 or later")
    handled = _ALL_OF_VERSION_3 | (_CONNECT_TO_SOCKET if version >= _SOCKETS_VERSION else 0)
    scope = _SCOPE_SIGNALS if version >= _SIGNALS_VERSION else 0
    attributes = struct.pack("QQQ", handled, 0, scope)
    ruleset = _system_call(_CREATE_RULESET, attributes, len(attributes), 0)
    # Python must list a folder to import from it, also when one file in it is hidden.
    _allow(ruleset, Path("/"), _READ_DIR)
    for path, rights in rules.items():
        inside = {other: rules[other] & handled for other in rules if path in other.parents}
        _allow_around(ruleset, path, rights & handled, inside)
    _checked(_libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _drop_capabilities()
    _system_call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow_around(ruleset: int, path: Path, rights: int, inside: dict[Path, int]) -> None:
    """Landlock can only allow. So to leave a path out, allow each of its neighbours."""
    stricter = {other: theirs for other, theirs in inside.items() if rights & ~theirs}
    if not stricter:
        _allow(ruleset, path, rights)
        return
    common = rights
    beneath: dict[str, dict[Path, int]] = {}
    for other, theirs in stricter.items():
        common &= theirs
        beneath.setdefault(other.parts[len(path.parts)], {})[other] = theirs
    _allow(ruleset, path, common)
    names = set(beneath)
    with suppress(OSError):
        names.update(child.name for child in path.iterdir())
    for name in names:
        if path / name not in stricter:
            _allow_around(ruleset, path / name, rights, beneath.get(name, {}))


def _allow(ruleset: int, path: Path, rights: int) -> None:
    """A link is not followed: the rule for its target applies."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            if rights := rights if path.is_dir() else rights & _FOR_FILES:
                rule = struct.pack("=Qi", rights, descriptor)
                _system_call(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        finally:
            os.close(descriptor)


def _drop_capabilities() -> None:
    """Root keeps only the capability to open other accounts' files, which Landlock overrules."""
    header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITIES_VERSION, 0))
    held = ctypes.create_string_buffer(24)
    _checked(_libc.capget(header, held))
    kept = struct.unpack_from("I", held)[0] & _DAC_OVERRIDE
    _checked(_libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)))


def _system_call(*arguments: int | bytes) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    return _checked(_libc.syscall(*words))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(os.strerror(ctypes.get_errno()))
    return result


def main() -> None:
    """Apply the rules in the arguments, and become the command."""
    end = sys.argv.index("--")
    rules = (rule.split(":", 1) for rule in sys.argv[1:end])
    try:
        restrict({Path(path): _RIGHTS[access] for access, path in rules})
    except OSError as error:
        sys.exit(str(error))
    # Python ignores these signals, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(sys.argv[end + 1], sys.argv[end + 1 :])


if __name__ == "__main__":
    main()
