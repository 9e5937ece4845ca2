"""Routes for load balancers and monitoring."""

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from app.domain.access import Scope
from app.interfaces.rest.access import current_caller
from app.interfaces.rest.errors import for_client
from app.operations.metrics import ServiceMetrics
from app.operations.service import readiness
from schemas.service import ChecksSchema

probes = Blueprint("probes", __name__)


@probes.get("/healthz")
def healthz() -> ResponseReturnValue:
    """Answer that the web process is alive. It needs no key."""
    return {"status": "ok"}


@probes.get("/readyz")
def readyz() -> ResponseReturnValue:
    """Answer 503 when a vital check fails, and with `?strict` when any does. It needs no key."""
    checks = readiness()
    ok = all(check.ok for check in checks)
    is_ready = ok if "strict" in request.args else all(it.ok for it in checks if it.is_vital)
    return for_client(ChecksSchema().dump({"ok": ok, "checks": checks})), 200 if is_ready else 503


@probes.get("/metrics")
def metrics() -> ResponseReturnValue:
    """Return the service's metrics in Prometheus's format."""
    current_caller().require(Scope.READ)
    return Response(generate_latest(ServiceMetrics()), content_type=CONTENT_TYPE_LATEST)
