"""The form in which a chat model writes edits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from app.integrations.editors.edit import BadEdit

FORMAT = """\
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
    path: str
    # None for the whole file.
    old: list[str] | None
    # None to delete it.
    new: list[str] | None


def read_blocks(reply: str) -> list[Block]:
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
