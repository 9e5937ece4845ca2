"""What an expression can turn out to be."""

from __future__ import annotations

from dataclasses import dataclass

from app.syntax import CallExpression, Class, Expr, Function


# Compared by identity: frames share their callers, and a deep comparison would take for ever.
@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """A call that is being followed into its function."""

    function: Function | None
    call: Term | None
    receiver: Instance | None = None
    # That of the function in which this one is defined.
    outer: Frame | None = None


@dataclass(frozen=True, slots=True)
class Term:
    """An expression, with the calls that led to it. As a value: a literal, function or class."""

    expr: Expr
    frame: Frame | None = None

    def at(self, expr: Expr) -> Term:
        """Return another expression, reached through the same calls."""
        return Term(expr, self.frame)


@dataclass(frozen=True, slots=True)
class Instance:
    """An object of one of the project's classes."""

    of: Class
    made_by: Term | None = None


@dataclass(frozen=True, slots=True)
class Foreign:
    """Something from outside the project, such as openai.OpenAI().chat."""

    name: str
    # The call whose result it is, and the first of the calls that led to it.
    made_by: Term | None = None
    origin: CallExpression | None = None


@dataclass(frozen=True, slots=True)
class Namespace:
    """A module of the project, by its file, or by its folder with a slash."""

    path: str
    # A folder named like a framework does not hide the installed one.
    imported_as: str


@dataclass(frozen=True, slots=True)
class Document:
    """What was read from a file of the project, and the keys that were then looked up."""

    path: str
    keys: tuple[str, ...] = ()


Value = Term | Instance | Foreign | Namespace | Document

UNRESOLVED = "?"


def is_function(value: Value) -> bool:
    """Return whether a value is one of the project's functions."""
    return isinstance(value, Term) and isinstance(value.expr, Function)
