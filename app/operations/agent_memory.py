"""What an agent keeps for itself."""

from typing import Any
from uuid import UUID

from app.domain.access import Scope
from app.domain.agents import Agent
from app.domain.memory import (
    MemoryItem,
    MemoryPage,
    MemoryQuery,
    forget_entry,
    record_entry,
    search_memory,
)
from app.operations.operation import Context, operation
from schemas.memory import (
    MemoryEntryPageSchema,
    MemoryEntrySchema,
    MemoryKeySchema,
    MemoryQuerySchema,
    NewMemoryEntrySchema,
)


@operation(
    "GET /api/agents/{agent_id}/memory",
    request=MemoryQuerySchema,
    reply=MemoryEntryPageSchema,
    also=Scope.AGENT,
)
def recall_memory(context: Context, agent_id: UUID, **query: Any) -> MemoryPage:
    """Search an agent's own memory with `q`, read one entry by `key`, or list all by key."""
    return search_memory(context.session, _admitted(context, agent_id), MemoryQuery(**query))


@operation(
    "POST /api/agents/{agent_id}/memory",
    request=NewMemoryEntrySchema,
    reply=MemoryEntrySchema,
    status=201,
    scope=Scope.AGENT,
    is_audited=False,
)
def record_memory(context: Context, agent_id: UUID, key: str, text: str) -> MemoryItem:
    """Store a text in an agent's own memory. It replaces what the key held."""
    return record_entry(context.session, _admitted(context, agent_id), key, text)


@operation(
    "POST /api/agents/{agent_id}/memory/forget",
    request=MemoryKeySchema,
    reply=MemoryEntrySchema,
    scope=Scope.AGENT,
)
def forget_memory(context: Context, agent_id: UUID, key: str) -> MemoryItem:
    """Remove an entry from an agent's own memory. Snapshots of earlier evaluators keep it."""
    return forget_entry(context.session, _admitted(context, agent_id), key)


def _admitted(context: Context, agent_id: UUID) -> UUID:
    context.caller.require_project(Agent.get(context.session, agent_id).project_id)
    return agent_id
