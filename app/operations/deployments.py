"""What runs in production, and what is known about an improvement."""

from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import select

from app.core.database import Json
from app.domain import production
from app.domain.agents import Agent
from app.domain.improvements import Improvement
from app.domain.production import (
    Deployment,
    DeploymentKind,
    Series,
    credited_improvement,
    revisions_of,
    series_view,
)
from app.operations.operation import Context, operation
from app.operations.paging import Page, page
from schemas.deployments import (
    DeploymentPageSchema,
    DeploymentQuerySchema,
    DeploymentSchema,
    DeploymentTimeSchema,
    FactsSchema,
    NewDeploymentSchema,
)

_OF_AGENT = "/api/agents/{agent_id}/deployments"
_ONE = "/api/deployments/{deployment_id}"


@operation(f"POST {_OF_AGENT}", request=NewDeploymentSchema, reply=DeploymentSchema, status=201)
def record_deployment(
    context: Context, agent_id: UUID, kind: str | None, **declared: Any
) -> Deployment:
    """Declare that a release or a rollback has been deployed. This deploys nothing.

    Name an improvement only if it was selected. Repeating a declaration records nothing new.
    Monitors of that environment then compare the time before it with the time after.
    """
    return production.record_deployment(
        context.session,
        Agent.get(context.session, agent_id),
        kind=DeploymentKind(kind) if kind else None,
        actor=context.caller.name,
        **declared,
    )


@operation(f"GET {_OF_AGENT}", request=DeploymentQuerySchema, reply=DeploymentPageSchema)
def list_deployments(
    context: Context, agent_id: UUID, environment: str | None = None, **paging: Any
) -> Page[Deployment]:
    """List an agent's deployments, declared or reported by traces, the last recorded first."""
    conditions = [Deployment.agent_id == Agent.get(context.session, agent_id).id]
    if environment is not None:
        conditions.append(Deployment.environment == environment)
    return page(context.session, Deployment, *conditions, newest_first=True, **paging)


@operation(f"GET {_ONE}", reply=DeploymentSchema)
def get_deployment(context: Context, deployment_id: UUID) -> Deployment:
    """Show a deployment, and whether its revision is the tested one."""
    return Deployment.get(context.session, deployment_id)


@operation(f"POST {_ONE}/time", request=DeploymentTimeSchema, reply=DeploymentSchema)
def enter_deployment_time(
    context: Context, deployment_id: UUID, deployed_at: datetime
) -> Deployment:
    """Enter the time of a deployment that only traces report. No comparison runs without it."""
    deployment = Deployment.get(context.session, deployment_id, lock=True)
    production.enter_deployment_time(context.session, deployment, deployed_at, context.caller.name)
    return deployment


@operation(f"POST {_ONE}/withdraw", reply=DeploymentSchema)
def withdraw_deployment(context: Context, deployment_id: UUID) -> Deployment:
    """Withdraw a deployment that was recorded by mistake. For a rollback, record a new one."""
    deployment = Deployment.get(context.session, deployment_id, lock=True)
    production.withdraw_deployment(context.session, deployment)
    return deployment


@operation("GET /api/improvements/{improvement_id}/facts", reply=FactsSchema)
def get_improvement_facts(context: Context, improvement_id: UUID) -> Json:
    """Show apart whether an improvement was evaluated, selected, deployed and observed."""
    session = context.session
    improvement = Improvement.get(session, improvement_id)
    its_own = Deployment.improvement_id == improvement.id, Deployment.withdrawn_at.is_(None)
    deployed = session.scalars(select(Deployment).where(*its_own))
    series = select(Series).join(Deployment).where(*its_own).order_by(Series.position)
    revisions = revisions_of(session, Agent.get(session, improvement.agent_id).project_id)
    selection = {"at": improvement.selected_at, "by": improvement.selected_by}
    return {
        "improvement_id": improvement.id,
        "evaluated": {
            "at": improvement.created_at,
            "verified": improvement.verified,
            "reason": improvement.reason,
            "revision": improvement.revision,
        },
        "selected": selection if improvement.selected_at else None,
        "deployed": sorted(deployed, key=lambda each: each.moment),
        "observed": [
            series_view(session, each)
            for each in session.scalars(series).all()
            if credited_improvement(each, revisions)
        ],
    }
