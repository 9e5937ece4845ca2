"""A use case: its function, its schemas and the scope that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol

from marshmallow import Schema
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.domain.access.keys import Caller
from app.domain.access.models import Scope


@dataclass(frozen=True)
class Context:
    session: Session
    caller: Caller


@dataclass(frozen=True)
class Download:
    name: str
    content: bytes


class Upload(Protocol):
    filename: str | None
    stream: BinaryIO


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    method: str
    # Each {name} in it is an id, which the function takes under that name.
    path: str
    scope: Scope
    request: type[Schema] | None
    # None for a Download.
    reply: type[Schema] | None
    status: int

    @property
    def name(self) -> str:
        return self.function.__name__

    def perform(self, caller: Caller, **arguments: Any) -> Any:
        """One transaction. Returns the reply as JSON values."""
        caller.require(self.scope)
        with transaction() as session:
            result = self.function(Context(session, caller), **arguments)
            return self.reply().dump(result) if self.reply else result


def operation(
    route: str,
    *,
    request: type[Schema] | None = None,
    reply: type[Schema] | None,
    status: int = 200,
) -> Callable[[Callable[..., Any]], Operation]:
    """Reads need the read scope, and everything else the admin scope."""
    method, path = route.split()
    scope = Scope.READ if method == "GET" else Scope.ADMIN
    return lambda function: Operation(function, method, path, scope, request, reply, status)
