"""Which file of the project an import means, in Python, TypeScript and JavaScript."""

import json
import posixpath
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from app.scanner.codebase import Codebase
from app.scanner.frameworks import framework_packages
from app.scanner.resolution.values import Document, Foreign, Namespace, Value
from app.syntax import ImportedName, Language, language_of

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_CONFIG_FILES = ("tsconfig.json", "jsconfig.json")
# One that is never closed takes the rest of the file, or it would be searched again and again.
_STRING = r'("(?:\\.|[^"\\])*"?)'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_MOST_EXTENDED = 5
# Deno and browsers import a package as npm:ai@5 or from a URL.
_REGISTRY_AND_VERSION = re.compile(r"^(npm:|jsr:|https://[^/]+/)|(?<=\w)@[^/]*")


class Imports:
    """Resolves the imports of every language, with a cache."""

    def __init__(self, codebase: Codebase) -> None:
        self.python = PythonImports(codebase)
        self._typescript = TypeScriptImports(codebase)
        self._known: dict[tuple[str, str], Value] = {}

    def module(self, imported: ImportedName) -> Value:
        """Return the project's module or file that is imported, or else a foreign name."""
        key = imported.module, imported.importer
        if key not in self._known:
            is_python = language_of(imported.importer) is Language.PYTHON
            path = (self.python if is_python else self._typescript).find(*key)
            name = _REGISTRY_AND_VERSION.sub("", imported.module)
            if path is None:
                self._known[key] = Foreign(name)
            else:
                is_code = path.endswith("/") or language_of(path)
                self._known[key] = Namespace(path, name) if is_code else Document(path)
        return self._known[key]


class PythonImports:
    """Resolves Python imports to the project's files."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._folders: dict[str, set[str]] = {}
        for folder in {posixpath.dirname(path) for path in codebase.sources}:
            while folder:
                self._folders.setdefault(posixpath.basename(folder), set()).add(folder)
                folder = posixpath.dirname(folder)

    def find(self, module: str, importer: str) -> str | None:
        """Return an import's file, or its folder if that has no __init__.py, or None."""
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
        """Return the package, module or folder at a path without a suffix."""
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


class TypeScriptImports:
    """Resolves imports through relative paths, tsconfig aliases and workspaces."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._aliases: dict[str, list[tuple[str, str]]] = {}

    def find(self, module: str, importer: str) -> str | None:
        """Return the file that an import means, or None."""
        module = module.partition("?")[0]
        folder = posixpath.dirname(importer)
        stems = (
            [posixpath.join(folder, module)] if module[:1] == "." else self._stems(module, folder)
        )
        return next(filter(None, map(self._at, stems)), None)

    def _stems(self, module: str, folder: str) -> Iterator[str]:
        above = [folder]
        while above[-1]:
            above.append(posixpath.dirname(above[-1]))
        for config in (posixpath.join(each, name) for each in above for name in _CONFIG_FILES):
            for alias, target in self._aliases_of(config):
                if alias == module or ("*" in alias and module.startswith(alias.partition("*")[0])):
                    yield target.replace("*", module[len(alias.partition("*")[0]) :])
        if module.startswith(("@/", "~/", "#/")):
            yield from (
                posixpath.join(each, src, module[2:]) for each in above for src in ("", "src")
            )
        for name, package in self._workspace.items():
            if f"{module}/".startswith(f"{name}/"):
                inner = module[len(name) + 1 :]
                yield from (posixpath.join(package, src, inner) for src in ("src", ""))

    def _at(self, stem: str) -> str | None:
        stem = posixpath.normpath(stem)
        # TypeScript is imported by the name that it has once compiled.
        bare = re.sub(r"\.[cm]?jsx?$", "", stem)
        tries = [bare + inner + suffix for inner in ("", "/index") for suffix in _SUFFIXES]
        paths = (path.removeprefix("./") for path in (stem, *tries))
        return next((path for path in paths if path in self._codebase.paths), None)

    def _aliases_of(self, config: str, depth: int = 0) -> list[tuple[str, str]]:
        if config not in self._codebase.paths or depth > _MOST_EXTENDED:
            return []
        if config not in self._aliases:
            folder, settings = posixpath.dirname(config), self._json(config)
            try:
                options = settings.get("compilerOptions", {})
                base = posixpath.join(folder, options.get("baseUrl", ""))
                paths = {
                    **options.get("paths", {}),
                    **({"*": ["*"]} if "baseUrl" in options else {}),
                }
                aliases = [
                    (alias, posixpath.join(base, target))
                    for alias, targets in paths.items()
                    for target in targets
                ]
            except (AttributeError, TypeError):
                aliases = []
            if isinstance(parent := settings.get("extends"), str):
                aliases += self._aliases_of(
                    posixpath.normpath(posixpath.join(folder, parent)), depth + 1
                )
            self._aliases[config] = aliases
        return self._aliases[config]

    @cached_property
    def _workspace(self) -> dict[str, str]:
        """The folders of the project's own packages, by name."""
        return {
            name: posixpath.dirname(path)
            for path in self._codebase.by_name.get("package.json", [])
            if isinstance(name := self._json(path).get("name"), str)
        }

    def _json(self, path: str) -> dict[str, Any]:
        """tsconfig.json may hold comments and trailing commas."""
        text = (self._codebase.read(path) or b"").decode("utf-8-sig", errors="replace")
        for noise in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
            text = noise.sub(lambda found: found[1] or "", text)
        try:
            document = json.loads(text)
        except (ValueError, RecursionError):
            return {}
        return document if isinstance(document, dict) else {}
