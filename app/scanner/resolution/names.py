"""Which assignments and imports a name can stand for."""

import re
import sys

from app.scanner.codebase import Codebase
from app.scanner.resolution.python_imports import PythonImports
from app.scanner.resolution.typescript_imports import TypeScriptImports
from app.scanner.resolution.values import Document, Foreign, Namespace, Value
from app.syntax import Class, Expr, ImportedName, Language, LexicalScope, Name, Reach, language_of

# Deno and browsers import a package as npm:ai@5 or from a URL.
_REGISTRY_AND_VERSION = re.compile(r"^(npm:|jsr:|https://[^/]+/)|(?<=\w)@[^/]*")


def assignments(name: Name) -> list[Expr]:
    """The values that can reach this use, the latest first."""
    found: list[Expr] = []
    scope: LexicalScope | None = name.scope
    while scope:
        # A method does not see its class's variables.
        if scope is name.scope or not isinstance(scope.owner, Class):
            values, is_own = _in_scope(scope, name)
            found += values
            if is_own:
                return found
        scope = scope.parent
    stars = name.scope.module.star_imports
    return found + [ImportedName(star.importer, star.module, name.name) for star in stars]


def final_values(scope: LexicalScope, name: str) -> list[Expr]:
    """What a module or class holds under a name once it has run."""
    return _in_scope(scope, Name(name, scope, sys.maxsize - 1))[0]


def _in_scope(scope: LexicalScope, name: Name) -> tuple[list[Expr], bool]:
    values, is_own = [], False
    for binding in reversed(scope.bindings.get(name.name, [])):
        # An inner function runs later, so it also sees what is assigned below it.
        if scope is name.scope and binding.position > name.position:
            continue
        is_in_block = name.position < binding.block_end
        if binding.reach is Reach.DECLARED and not is_in_block:
            continue
        values.append(binding.value)
        is_own |= binding.reach is not Reach.ADDED
        if is_in_block and binding.reach is not Reach.ADDED and binding.position <= name.position:
            break
    return values, is_own


class Imports:
    def __init__(self, codebase: Codebase) -> None:
        self.python = PythonImports(codebase)
        self._typescript = TypeScriptImports(codebase)
        self._known: dict[tuple[str, str], Value] = {}

    def module(self, imported: ImportedName) -> Value:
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
