"""Which of a project's files import which."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from app.scanner import Codebase, PythonImports, TypeScriptImports
from app.syntax import Language, language_of

_FROM = re.compile(r"^[ \t]*from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*|.*)", re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*import[ \t]+([\w., \t]+)", re.MULTILINE)
_BY_NAME = re.compile(r"""import_module\(\s*["']([\w.]+)""")
_SPECIFIER = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)""")


class ImportGraph:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._python, self._typescript = PythonImports(codebase), TypeScriptImports(codebase)
        self._imports: dict[str, set[str]] = {}

    def text(self, path: str) -> str:
        return (self._codebase.read(path) or b"").decode(errors="replace")

    def reached_from(self, paths: Iterable[str]) -> set[str]:
        """Return those of the files that exist, and all that they import, directly or not."""
        reached = self._codebase.paths.intersection(paths)
        waiting = list(reached)
        while waiting:
            if (path := waiting.pop()) not in self._imports:
                self._imports[path] = self._codebase.paths.intersection(self._found_in(path))
            waiting += self._imports[path] - reached
            reached |= self._imports[path]
        return reached

    def file_of(self, module: str) -> str | None:
        """Return the file of a Python module that is imported from the project's folder."""
        return self._python.find(module, "")

    def _found_in(self, path: str) -> Iterator[str | None]:
        if language_of(path) is Language.TYPESCRIPT:
            names = _SPECIFIER.findall(self.text(path))
            yield from (self._typescript.find(name, path) for name in names)
        elif language_of(path) is Language.PYTHON:
            yield from (self._python.find(name, path) for name in _modules(self.text(path)))
            yield from (str(folder / "__init__.py") for folder in PurePosixPath(path).parents)


def _modules(code: str) -> Iterator[str]:
    yield from _BY_NAME.findall(code)
    for names in _IMPORT.findall(code):
        yield from re.findall(r"[\w.]+", names)
    for package, names in _FROM.findall(code):
        yield package
        # Each imported name may be a module of that package.
        start = package if package.endswith(".") else f"{package}."
        yield from (start + name for name in re.findall(r"\w+", names))
