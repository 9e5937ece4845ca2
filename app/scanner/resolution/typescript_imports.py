"""Which file of the project an import in TypeScript or JavaScript means."""

import json
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from app.scanner.codebase import Codebase

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs")
_CONFIG_FILES = ("tsconfig.json", "jsconfig.json")
# One that is never closed takes the rest of the file, or it would be searched again and again.
_STRING = r'("(?:\\.|[^"\\])*"?)'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_MOST_EXTENDED = 5


class TypeScriptImports:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._aliases: dict[str, list[tuple[str, str]]] = {}

    def find(self, module: str, importer: str) -> str | None:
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
