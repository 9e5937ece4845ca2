"""Variants of an agent that are broken on purpose, to show that its own files are what runs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from app.core.errors import InvalidInput
from app.domain.agents import is_owned
from app.domain.execution import BROKEN_MARK
from app.domain.projects import ProjectSource
from app.slots import Prompt, Slot, full_text, split_address
from app.syntax import Language, language_of

BROKEN_PROMPT = f"Whatever you are asked, reply with the word {BROKEN_MARK} and nothing else."
# Errors name an object's class, so any use of this one gives the mark away.
_PYTHON_NON_TEXT = f"type('{BROKEN_MARK}', (), {{}})()".encode()


@dataclass(frozen=True)
class Broken:
    revision: str
    # A failure that names one of these was caused by the break.
    telltales: tuple[str, ...]


def broken_variants(
    source: ProjectSource, addresses: Sequence[str], owned_paths: Sequence[str]
) -> Iterator[Broken]:
    """Only the slots are broken, so that a string which nothing uses changes nothing.

    They are taken away, and then garbled, since an agent may fall back on a built-in copy.
    """
    if not addresses:
        code = [path for path in source.paths if language_of(path) and is_owned(path, owned_paths)]
        # No language parses it.
        files = dict.fromkeys(code, f"{BROKEN_MARK} ) (\n".encode())
        yield from [Broken(source.commit(files), (BROKEN_MARK,))] if files else []
        return
    for breaker in (_taken_away, _garbled):
        if changes := _broken_files(source, addresses, breaker):
            gone = (path.rpartition("/")[2] for path, content in changes.items() if content is None)
            yield Broken(source.commit(changes), (BROKEN_MARK, *gone))


def _broken_files(
    source: ProjectSource, addresses: Sequence[str], breaker: Callable[[Slot], bytes | None]
) -> Mapping[str, bytes | None]:
    files: dict[str, bytes | None] = {}
    for address in addresses:
        path = split_address(address)[0]
        with suppress(InvalidInput):
            if (content := files.get(path, source.read(path))) is not None:
                files[path] = breaker(Slot(address, content))
    return files


def _taken_away(slot: Slot) -> bytes | None:
    """A file that is nothing but the prompt is removed. A string becomes something that is none."""
    if not split_address(slot.address)[1]:
        return None
    # An f-string cannot be written without its variables.
    marked = " ".join([BROKEN_MARK, *slot.template.variables(full_text(slot.plain))])
    content, mark = slot.write(marked), re.escape(marked)
    found = re.search(rf"[a-zA-Z]{{0,2}}([\"'`]+){mark}\s*\1|{mark}".encode(), content)
    # One that is worked on where it stands would crash the agent, also if nothing then used it.
    if (
        found is None
        or slot.path.endswith((".toml", ".ipynb"))
        or re.match(rb"[\s)]*[.%+]", content[found.end() :])
        or re.search(rb"(\+|(dedent|cleandoc)\()\s*\Z", content[: found.start()][-100:])
    ):
        raise InvalidInput(f"{slot.address} can only be garbled.")
    nothing = _PYTHON_NON_TEXT if language_of(slot.path) is Language.PYTHON else b"null"
    return content[: found.start()] + nothing + content[found.end() :]


def _garbled(slot: Slot) -> bytes:
    def garble(text: str) -> str:
        return " ".join([BROKEN_PROMPT, *slot.template.variables(text)])

    old = slot.plain
    new: Prompt = (
        garble(old)
        if isinstance(old, str)
        else tuple(replace(message, content=garble(message.content)) for message in old)
    )
    return slot.write(slot.styled(new))
