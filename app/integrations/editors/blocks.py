"""The form in which a chat model writes edits, and how they are applied.

Wrong white space is forgiven, but the place of an edit is never guessed.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from app.core.errors import InvalidInput
from app.core.text import Decoded, shorten
from app.integrations.editors.edit import BadEdit
from app.syntax import decode_source

EDIT_FORMAT = """\
Begin with one line, "SUMMARY: " and what you change. Then give each change in one of these forms.

To change part of a file, quote whole lines that occur once in it, exactly as they are:
FILE: path/of/the/file
<<<<<<< SEARCH
the old lines
=======
the new lines
>>>>>>> REPLACE

To write a whole file, new or not:
FILE: path/of/the/file
<<<<<<< WHOLE
all of its text
>>>>>>> WHOLE

To delete a file:
DELETE: path/of/the/file"""

_OPENING = re.compile(r"\s*<{5,9} *(SEARCH|WHOLE)\s*")
_DIVIDER = re.compile(r"={7}\s*")
_CLOSING = re.compile(r"\s*>{5,9} *(REPLACE|WHOLE|END)\s*")
_LABELLED = re.compile(r"(FILE|File|DELETE)\**:(.+)")
_BARE_PATH = re.compile(r"[\w./-]+\.\w+")
_DECORATION = " \t`*\"'"


@dataclass(frozen=True)
class Block:
    """One edit of one file, as a chat model wrote it."""

    path: str
    # None for the whole file.
    old: list[str] | None
    # None to delete it.
    new: list[str] | None


def read_blocks(reply: str) -> list[Block]:
    """Return the edits in a reply. Raises BadEdit."""
    blocks, path = [], None
    lines = iter(reply.replace("\r\n", "\n").split("\n"))
    for line in lines:
        text = line.strip(_DECORATION + "#")
        if opening := _OPENING.fullmatch(line):
            if path is None:
                raise BadEdit("An edit names no file.")
            body = _body(lines, path)
            blocks.append(Block(path, None, body) if opening[1] == "WHOLE" else _split(path, body))
        elif _CLOSING.fullmatch(line):
            raise BadEdit("An edit ends that never began.")
        elif labelled := _LABELLED.fullmatch(text):
            path = labelled[2].strip(_DECORATION).removeprefix("./")
            if labelled[1] == "DELETE":
                blocks.append(Block(path, None, None))
        elif _BARE_PATH.fullmatch(text.removesuffix(":")):
            path = text.removesuffix(":").removeprefix("./")
    if not blocks:
        raise BadEdit("The reply held no edit in the form that was asked for.")
    return blocks


def _body(lines: Iterator[str], path: str) -> list[str]:
    body: list[str] = []
    for line in lines:
        if _CLOSING.fullmatch(line):
            return body
        if _OPENING.fullmatch(line):
            break
        body.append(line)
    raise BadEdit(f"An edit of {path} has no end.")


def _split(path: str, body: list[str]) -> Block:
    dividers = [index for index, line in enumerate(body) if _DIVIDER.fullmatch(line)]
    if len(dividers) != 1:
        raise BadEdit(f"An edit of {path} needs exactly one line of =======.")
    return Block(path, body[: dividers[0]], body[dividers[0] + 1 :])


def apply_blocks(
    blocks: Iterable[Block], read: Callable[[str], bytes | None], mask: Callable[[str], str]
) -> dict[str, bytes | None]:
    """Return the files that the edits change. `mask` gives a file as the model saw it."""
    files: dict[str, bytes | None] = {}
    for block in blocks:
        content = files[block.path] if block.path in files else read(block.path)
        files[block.path] = None if block.new is None else _applied(block, content, mask)
    return {path: content for path, content in files.items() if content != read(path)}


def _applied(block: Block, content: bytes | None, mask: Callable[[str], str]) -> bytes:
    old, new = block.old, block.new or []
    if content is None and old and "".join(old).strip():
        raise BadEdit(f"There is no file {block.path}.")
    try:
        file = decode_source(block.path, content) if content else Decoded("", "utf-8")
    except InvalidInput as error:
        raise BadEdit(str(error)) from None
    # Split at \n alone, so that each line that is not edited keeps its own ending.
    lines = file.text.split("\n")
    shown = [line.removesuffix("\r") for line in mask(file.text).split("\n")]
    shown = shown if len(shown) == len(lines) else lines
    if old is None or not file.text.strip():
        start, end = 0, len(lines) - (lines[-1] == "")
    else:
        start, end, new = _locate(block.path, shown, old, new)
    ending = "\r" if "\r\n" in file.text else ""
    # A line that the model only repeats gets back what was masked in it.
    kept = _originals(shown, lines) | _originals(shown[start:end], lines[start:end])
    written = [kept.get(line, line) + ending for line in new]
    if end == len(lines) and written:
        written[-1] = written[-1].removesuffix("\r")
    try:
        return file.encode("\n".join([*lines[:start], *written, *lines[end:]]))
    except UnicodeEncodeError:
        raise BadEdit(f"The new text does not fit the encoding of {block.path}.") from None


def _originals(shown: list[str], lines: list[str]) -> dict[str, str]:
    found: dict[str, set[str]] = {}
    for masked, line in zip(shown, lines, strict=True):
        found.setdefault(masked, set()).add(line.removesuffix("\r"))
    return {masked: each.pop() for masked, each in found.items() if len(each) == 1}


def _locate(
    path: str, lines: list[str], old: list[str], new: list[str]
) -> tuple[int, int, list[str]]:
    """Return the start and end of the lines to replace, and the lines to put there."""
    if not "".join(old).strip():
        raise BadEdit(f"An edit of {path} quotes no lines to replace.")
    quoted = f"`{shorten(next(line for line in old if line.strip()).strip(), 80)}`"
    for tidy in (str, str.rstrip, str.strip):
        have, want = list(map(tidy, lines)), list(map(tidy, old))
        starts = [at for at in range(len(have)) if have[at : at + len(want)] == want]
        if len(starts) > 1:
            raise BadEdit(f"The lines from {quoted} occur {len(starts)} times in {path}.")
        if starts:
            start, end = starts[0], starts[0] + len(old)
            return start, end, _indented(path, lines[start:end], old, new)
    if len(old) == 1 and sum(line.count(old[0]) for line in lines) == 1:
        at = next(at for at, line in enumerate(lines) if old[0] in line)
        return at, at + 1, lines[at].replace(old[0], "\n".join(new)).split("\n")
    raise BadEdit(f"The lines from {quoted} are not in {path}.")


def _indented(path: str, found: list[str], old: list[str], new: list[str]) -> list[str]:
    """Put back the indentation that the model left out of every line."""
    missing = {
        line.rstrip().removesuffix(quoted.rstrip())
        for line, quoted in zip(found, old, strict=True)
        if line.strip()
    }
    if len(missing) > 1 or (indent := missing.pop()).strip():
        raise BadEdit(f"An edit quotes {path} with the wrong indentation.")
    return [indent + line if line.strip() else line for line in new]
