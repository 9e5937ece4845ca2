"""Which language a file is in."""

from enum import StrEnum


class Language(StrEnum):
    PYTHON = "python"
    TYPESCRIPT = "typescript"


_LANGUAGES = {
    **dict.fromkeys((".py", ".ipynb"), Language.PYTHON),
    **dict.fromkeys(
        (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"), Language.TYPESCRIPT
    ),
}


def language_of(path: str) -> Language | None:
    return _LANGUAGES.get(path[path.rfind(".") :].lower())
