"""Which file of the project a Python import means."""

import posixpath
import sys

from app.scanner.codebase import Codebase
from app.scanner.frameworks import framework_packages


class PythonImports:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._folders: dict[str, set[str]] = {}
        for folder in {posixpath.dirname(path) for path in codebase.sources}:
            while folder:
                self._folders.setdefault(posixpath.basename(folder), set()).add(folder)
                folder = posixpath.dirname(folder)

    def find(self, module: str, importer: str) -> str | None:
        """A file, or a folder that has no __init__.py."""
        tail = module.lstrip(".").replace(".", "/")
        if level := len(module) - len(module.lstrip(".")):
            folders = importer.split("/")[:-level]
            return self.at("/".join([*folders, tail]).strip("/"))
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names:
            return None
        for root in self._roots(importer):
            if (found := self.at(root + tail)) and found != importer:
                return found
        if module in framework_packages():
            return None
        # From a root that only the project's own set-up knows, as in a monorepo.
        for ending in (f"{tail}.py", f"{tail}/__init__.py"):
            for path in self._codebase.ending_in(ending, importer):
                if f"{path.removesuffix(ending)}__init__.py" not in self._codebase.paths:
                    return None if path == importer else path
        # The scanned folder may be the package itself, or lie within it.
        inner = module.partition(f"{self._codebase.name}.")[2]
        return self.at(inner.replace(".", "/")) if inner else None

    def at(self, stem: str) -> str | None:
        for path in (f"{stem}/__init__.py".lstrip("/"), f"{stem}.py"):
            if path in self._codebase.paths:
                return path
        is_folder = not stem or stem in self._folders.get(posixpath.basename(stem), ())
        return f"{stem}/" if is_folder else None

    @staticmethod
    def _roots(importer: str) -> list[str]:
        folders = importer.split("/")[:-1]
        above = [
            "".join(f"{name}/" for name in folders[:depth]) for depth in range(len(folders) + 1)
        ]
        return [root + inner for root in reversed(above) for inner in ("", "src/")]
