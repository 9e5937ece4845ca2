"""Which assignments a name can stand for."""

import sys

from app.syntax import Class, Expr, ImportedName, LexicalScope, Name, Reach


def assignments(name: Name) -> list[Expr]:
    """Return the values that can reach this use of a name, the latest first."""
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
    """Return what a module or class holds under a name once it has run."""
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
