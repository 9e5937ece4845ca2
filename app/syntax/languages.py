"""Which language a file is in."""

from enum import StrEnum


class Language(StrEnum):
    """A language that Ratchet reads. JavaScript counts as TypeScript."""

    PYTHON = "python"
    TYPESCRIPT = "typescript"


_LANGUAGES = {
    **dict.fromkeys((".py", ".ipynb"), Language.PYTHON),
    **dict.fromkeys(
        (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"), Language.TYPESCRIPT
    ),
}


def language_of(path: str) -> Language | None:
    """Return a file's language by its suffix, or None if it is not code."""
    return _LANGUAGES.get(path[path.rfind(".") :].lower())
