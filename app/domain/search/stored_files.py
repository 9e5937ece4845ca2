"""Changed files as JSON. None is a file that was deleted."""

from base64 import b64decode, b64encode

from app.core.database import Json
from app.domain.search.protocols import Files


def packed(files: Files) -> Json:
    return {path: None if new is None else b64encode(new).decode() for path, new in files.items()}


def unpacked(stored: Json) -> dict[str, bytes | None]:
    return {path: None if text is None else b64decode(text) for path, text in stored.items()}
