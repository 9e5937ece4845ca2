"""A use case: its function, its schemas and the scope that it needs."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from marshmallow import Schema
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import RatchetError
from app.core.text import digest
from app.domain.access import AuditEntry, Caller, Scope, perform_once
from app.domain.agents import current_agent_id

PATH_TYPES: dict[str, type] = {
    "trace_id": str,
    "agent": str,
    "key": str,
    "name": str,
    "version": int,
}


@dataclass(frozen=True)
class Context:
    """What an operation works with: its transaction and its caller."""

    session: Session
    caller: Caller
    # The project that the request names apart from its arguments, by id or name.
    named_project: str | None = None
    on_refusal: list[Callable[[Session], object]] = field(default_factory=list)

    def if_refused(self, work: Callable[[Session], object]) -> None:
        """Register work to run in a new transaction if the operation fails."""
        self.on_refusal.append(work)


@dataclass(frozen=True)
class File:
    """A file that is uploaded or downloaded."""

    name: str
    content: bytes


@dataclass(frozen=True)
class Operation:
    """One use case, which is served as a REST route and an MCP tool."""

    function: Callable[..., Any]
    method: str
    # The function takes each {name} in it under that name. It is a UUID, unless in PATH_TYPES.
    path: str
    scope: Scope
    request: type[Schema] | None
    # None for a File.
    reply: type[Schema] | None
    status: int
    # False for evidence that agents send with every run. It is no one's decision.
    is_audited: bool
    # A second scope that may call it.
    also: Scope | None
    has_etag: bool

    @property
    def name(self) -> str:
        """The function's name, which is also that of the MCP tool."""
        return self.function.__name__

    @property
    def writes(self) -> bool:
        """Whether it may change something."""
        return self.method != "GET"

    def is_open_to(self, caller: Caller) -> bool:
        """Return whether the caller's scope allows it."""
        return any(caller.may(scope) for scope in (self.scope, self.also) if scope)

    def admit(self, caller: Caller, ids: dict[str, Any]) -> None:
        """Raise unless the caller may perform it, on the project that `ids` names."""
        if not self.is_open_to(caller):
            raise caller.refusal(self.scope)
        if "project_id" in ids:
            caller.require_project(ids["project_id"])

    def perform(
        self,
        caller: Caller,
        arguments: dict[str, Any],
        idempotency_key: str | None = None,
        named_project: str | None = None,
    ) -> Any:
        """Run it in one transaction with its audit entry, and return the reply as JSON."""
        self.admit(caller, arguments)
        on_refusal: list[Callable[[Session], object]] = []
        try:
            with transaction() as session:
                context = Context(session, caller, named_project, on_refusal)
                return self._reply_once(context, arguments, idempotency_key)
        except RatchetError:
            for work in on_refusal:
                with suppress(RatchetError), transaction() as session:
                    work(session)
            raise

    def _reply_once(self, context: Context, arguments: dict[str, Any], key: str | None) -> Any:
        if not (self.writes and key):
            return self._reply(context, arguments)
        request = json.dumps(arguments, sort_keys=True, default=_hashable)
        return perform_once(
            context.session,
            context.caller,
            key,
            digest([self.name, request, context.named_project]),
            lambda: self._reply(context, arguments),
        )

    def _reply(self, context: Context, arguments: dict[str, Any]) -> Any:
        if agent_id := arguments.get("agent_id"):
            # Running agents and pipelines may hold the id of one that was joined to another.
            arguments = arguments | {"agent_id": current_agent_id(context.session, agent_id)}
        result = self.function(context, **arguments)
        reply = self.reply().dump(result) if self.reply else result
        if self.writes and self.is_audited:
            ids = {
                name: str(value) for name, value in arguments.items() if f"{{{name}}}" in self.path
            }
            if "id" in reply and reply["id"] not in ids.values():
                ids["result_id"] = reply["id"]
            caller = context.caller
            context.session.add(
                AuditEntry(actor=caller.name, key_id=caller.key_id, action=self.name, subjects=ids)
            )
        return reply


def operation(
    route: str,
    *,
    request: type[Schema] | None = None,
    reply: type[Schema] | None,
    status: int = 200,
    scope: Scope | None = None,
    is_audited: bool = True,
    also: Scope | None = None,
    has_etag: bool = False,
) -> Callable[[Callable[..., Any]], Operation]:
    """Make a function an operation. By default a GET needs the read scope, others admin."""
    method, path = route.split()
    needed = scope or (Scope.READ if method == "GET" else Scope.ADMIN)
    return lambda function: Operation(
        function, method, path, needed, request, reply, status, is_audited, also, has_etag
    )


def _hashable(value: object) -> str:
    return hashlib.sha256(value.content).hexdigest() if isinstance(value, File) else str(value)
