"""What an edit of files must pass before anything is spent on it."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath

from app.core.text import MASK
from app.domain.regressions import CHECK_PREFIX
from app.domain.search.code import Code
from app.domain.search.gates import CandidateRefused
from app.domain.search.parsing import why_unparsable
from app.domain.search.protocols import Files
from app.integrations.editors import LARGEST_FILE, MOST_FILES
from app.syntax import import_name, language_of

# With the spellings that some file systems take for `.git`, or for another file's name.
_UNSAFE_PART = re.compile(r"|\.git|git~\d|.*[. ]|.*[\\:].*", re.IGNORECASE)
_LONGEST_PART_BYTES = 255
_LONGEST_PATH = 500


def require_allowed(code: Code, files: Files) -> None:
    """Raises Refused, with the reason."""
    if len(files) > MOST_FILES:
        raise CandidateRefused(f"It changes over {MOST_FILES} files.")
    for path in files:
        _require_plain(path)
        if role := code.role_of(path):
            raise CandidateRefused(f"It touches {path}, which is {role}.")
        if not code.owns(path):
            owned = ", ".join(code.owned_paths)
            raise CandidateRefused(
                f"It touches {path}, which is outside the agent's own paths ({owned})."
            )
    _require_room(code, files)
    _require_no_shadow(code, files)
    for path, content in files.items():
        if content is not None:
            _require_sound(path, code.read(path), content)


def _require_plain(path: str) -> None:
    parts = path.split("/")
    if (
        not path.isprintable()
        or len(path) > _LONGEST_PATH
        or any(_UNSAFE_PART.fullmatch(part) for part in parts)
        or any(len(part.encode()) > _LONGEST_PART_BYTES for part in parts)
    ):
        raise CandidateRefused(
            f"It touches {path[:200]!r}, which is not a plain path inside the project."
        )


def _require_room(code: Code, files: Files) -> None:
    """Git would let a file take the place of a folder, and a folder that of a link."""
    barriers = {*code.source.links, *code.source.nested_repositories}
    taken = {*code.paths, *files}
    folders = _folders(taken | barriers)
    spellings: dict[str, set[str]] = {}
    for name in taken | folders | barriers:
        spellings.setdefault(_folded(name), set()).add(name)
    for path in files:
        above = _folders([path])
        for name in sorted({path, *above}):
            if name in barriers:
                raise CandidateRefused(
                    f"It writes through {name}, a link or a repository of its own."
                )
            if others := spellings[_folded(name)] - {name}:
                raise CandidateRefused(f"Some file systems cannot tell {name} from {min(others)}.")
        if path in folders or above & taken:
            raise CandidateRefused(f"With {path}, one name would be both a file and a folder.")


def _require_no_shadow(code: Code, files: Files) -> None:
    """A new stubs/__init__.py would be imported in place of stubs.py, and x.ts in place of x.js."""
    harness = {_module_name(path): path for path in code.harness.roles if language_of(path)}
    for path in files.keys() - set(code.paths):
        if language_of(path) and (hidden := harness.get(_module_name(path))):
            raise CandidateRefused(f"It adds {path}, which could be imported in place of {hidden}.")


def _module_name(path: str) -> str:
    return import_name(path).casefold()


def _require_sound(path: str, old: bytes | None, new: bytes) -> None:
    if len(new) > max(LARGEST_FILE, len(old or b"")):
        raise CandidateRefused(f"It makes {path} larger than 1 MiB.")
    if _times(MASK, new) > _times(MASK, old):
        raise CandidateRefused(f"It writes {MASK} into {path}, which stood for a hidden value.")
    if _times(CHECK_PREFIX, new) > _times(CHECK_PREFIX, old):
        raise CandidateRefused(
            f"It makes {path} name the regression check, which no agent has cause to do."
        )
    if problem := why_unparsable(path, old, new):
        raise CandidateRefused(f"{path} would not parse: {problem.rstrip('.')}.")


def _times(word: str, content: bytes | None) -> int:
    return (content or b"").lower().count(word.encode())


def _folders(paths: Iterable[str]) -> set[str]:
    return {str(parent) for path in paths for parent in PurePosixPath(path).parents} - {"."}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
