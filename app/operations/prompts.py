"""The registry from which agents fetch their prompts. `agent` is a slug."""

from typing import Any

from app.core.database import Json
from app.domain import approvals, prompts
from app.domain.access import Scope
from app.domain.approvals import named_agent, named_or_new_agents
from app.domain.prompts import PromptVersion, RegisteredAgent, VersionState
from app.operations.extended import Extended
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.common import PageQuerySchema
from schemas.prompts import (
    ActivationSchema,
    NewPromptSchema,
    PromptDiffQuerySchema,
    PromptDiffSchema,
    PromptVersionPageSchema,
    PromptVersionSchema,
    VersionHistoryPageSchema,
    VersionHistorySchema,
    VersionQuerySchema,
)


@operation("GET /api/prompts", request=PageQuerySchema, reply=PromptVersionPageSchema)
def list_prompts(context: Context, **paging: Any) -> Page[PromptVersion]:
    """List the active prompt of each agent that has one in the registry."""
    return page(
        context.session, PromptVersion, PromptVersion.state == VersionState.ACTIVE, **paging
    )


@operation("GET /api/prompts/{agent}", reply=PromptVersionSchema, also=Scope.AGENT, has_etag=True)
def get_prompt(context: Context, agent: str) -> PromptVersion:
    """Fetch an agent's active prompt. With its ETag as If-None-Match, the answer may be 304."""
    return prompts.require_active_prompt(context.session, _named(context, agent))


@operation(
    "POST /api/prompts/{agent}", request=NewPromptSchema, reply=PromptVersionSchema, status=201
)
def add_prompt(context: Context, agent: str, text: str) -> PromptVersion:
    """Add a version of an agent's prompt.

    The first becomes active, and creates the agent if need be. Later ones are drafts until a person
    activates them. The text that is already active adds nothing.
    """
    registered_agents = named_or_new_agents(
        context.session, context.caller, context.named_project, [agent]
    )
    return prompts.add_prompt_version(
        context.session, registered_agents[agent], text, context.caller.name
    )


@operation(
    "GET /api/prompts/{agent}/versions", request=VersionQuerySchema, reply=VersionHistoryPageSchema
)
def list_prompt_versions(
    context: Context, agent: str, state: str | None, **paging: Any
) -> Page[Extended]:
    """List the versions of an agent's prompt, newest first, each with its decisions."""
    agent_id = _named(context, agent).agent_id
    conditions = [PromptVersion.agent_id == agent_id]
    if state:
        conditions.append(PromptVersion.state == VersionState(state))
    versions = page(context.session, PromptVersion, *conditions, newest_first=True, **paging)
    histories = approvals.histories_of(context.session, agent_id)
    return versions.shown_as(lambda each: Extended(each, **vars(histories[each.version])))


@operation("GET /api/prompts/{agent}/versions/{version}", reply=VersionHistorySchema)
def get_prompt_version(context: Context, agent: str, version: int) -> Extended:
    """Show one version of an agent's prompt, with its decisions."""
    found = prompts.get_prompt_version(context.session, _named(context, agent), version)
    return Extended(found, **vars(approvals.histories_of(context.session, found.agent_id)[version]))


@operation(
    "GET /api/prompts/{agent}/versions/{version}/diff",
    request=PromptDiffQuerySchema,
    reply=PromptDiffSchema,
)
def diff_prompt(context: Context, agent: str, version: int, against: int | None) -> Json:
    """Show what a version changes, by default against the active one."""
    session, registered = context.session, _named(context, agent)
    new = prompts.get_prompt_version(session, registered, version)
    if against is None:
        active = prompts.require_active_prompt(session, registered)
        against = (new.replaced_version or version) if new is active else active.version
    old = prompts.get_prompt_version(session, registered, against)
    diff = prompts.diff_of(old.text, new.text, against, version)
    return {"version": version, "against": against, "diff": diff}


@operation(
    "POST /api/prompts/{agent}/versions/{version}/activate",
    request=ActivationSchema,
    reply=PromptVersionSchema,
)
def activate_prompt(
    context: Context, agent: str, version: int, replaces: int | None
) -> PromptVersion:
    """Approve a draft, or return to an earlier version. It is a person's decision.

    It records a deployment. For a proposal's draft, it is the same as approving the proposal.
    """
    registered = _named(context, agent)
    return approvals.activate_version(
        context.session, registered, version, context.caller.name, replaces
    )


@operation(
    "POST /api/prompts/{agent}/rollback", request=ActivationSchema, reply=PromptVersionSchema
)
def roll_back_prompt(context: Context, agent: str, replaces: int | None) -> PromptVersion:
    """Return to the version that the active one replaced. It records a deployment.

    Name the version that you leave in `replaces`. Then a second request is refused, where it would
    else go one version further back.
    """
    registered = _named(context, agent)
    return approvals.roll_back_prompt(context.session, registered, context.caller.name, replaces)


def _named(context: Context, agent: str) -> RegisteredAgent:
    return named_agent(context.session, context.caller, context.named_project, agent)
