import re
from datetime import timedelta

from flask import request

from app.core import clock
from tests.support.fake_providers.server import (
    CALL_COST,
    CALL_TOKENS,
    KEY,
    PROJECT,
    PROJECT_ID,
    FakeProvider,
    between,
    iso,
    only,
    refuse,
    size_of,
)

_TOTALS = ("TOTAL_COST", "TOTAL_TOKENS")


def _shared(run, step, calls):
    error = run.error if step.is_root else None
    scored = step.is_root and run.score
    return {
        "id": step.id,
        "trace_id": run.id,
        "parent_run_ids": [] if step.is_root else [step.parent],
        "name": step.name,
        "tags": [],
        "error": error,
        "inputs": {"question": run.text},
        "outputs": {"answer": "It is on its way."},
        "feedback_stats": {"quality": {"n": 1, "avg": run.score}, "tone": {"avg": None}}
        if scored
        else None,
        "prompt_tokens": 20 * calls,
        "completion_tokens": 10 * calls,
        "total_tokens": CALL_TOKENS * calls,
    }


def _v2_run(run, step):
    """A parent has no figures of its own."""
    return _shared(run, step, 0 if step.is_root else 1) | {
        "run_type": "CHAIN" if step.is_root else "LLM",
        "status": "ERROR" if step.is_root and run.error else "SUCCESS",
        "start_time": iso(step.start),
        "end_time": iso(step.end),
        "total_cost": None if step.is_root else CALL_COST,
        "is_root": step.is_root,
        "metadata": run.metadata,
        "thread_id": None,
    }


def _v1_run(run, step):
    """A parent's figures are roll-ups, and times have no zone."""
    calls = run.calls if step.is_root else 1
    return _shared(run, step, calls) | {
        "run_type": "chain" if step.is_root else "llm",
        "status": "error" if step.is_root and run.error else "success",
        "start_time": iso(step.start).removesuffix("+00:00"),
        "end_time": iso(step.end).removesuffix("+00:00"),
        "total_cost": str(CALL_COST * calls),
        "parent_run_id": step.parent,
        "dotted_order": ".".join(
            f"20260101T000000000000Z{id_}" for id_ in (step.parent, step.id) if id_
        ),
        "extra": {"metadata": run.metadata},
    }


def _selected(row, selects):
    only(selects, *(name.upper() for name in row))
    return {name.lower(): row[name.lower()] for name in selects or ["ID"]}


def _require_project(project_id):
    if project_id != PROJECT_ID:
        refuse(422, "project_id must be a project's UUID")


class FakeLangSmith(FakeProvider):
    name = "langsmith"
    workspace = None

    def is_authorised(self):
        given = request.headers.get("X-API-Key"), request.headers.get("X-Tenant-Id")
        return given == (KEY, self.workspace)

    def add_routes(self, app):
        app.get("/api/v1/sessions")(self.projects)
        app.get(f"/api/v1/sessions/{PROJECT_ID}")(lambda: {"id": PROJECT_ID, "name": PROJECT})
        if self.old:
            app.post("/api/v1/runs/query")(self.query_runs)
        else:
            app.post("/api/v2/traces/query")(self.query_traces)
            app.get("/api/v2/traces/<trace_id>/runs")(self.runs_of)

    def projects(self):
        return [{"id": PROJECT_ID, "name": PROJECT}] if request.args["name"] == PROJECT else []

    def query_traces(self):
        body = request.json
        only(
            body, "project_id", "min_start_time", "max_start_time", "selects", "page_size", "cursor"
        )
        _require_project(body.get("project_id"))
        since = body.get("min_start_time", iso(clock.now() - timedelta(days=1)))
        held = [run for run in self.runs if between(run.start, since, body.get("max_start_time"))]
        size, selects = size_of(body.get("page_size"), 20, 100), body.get("selects", [])
        shown, cursor = self.page([(run, run.steps[0]) for run in held], body.get("cursor"), size)
        items = []
        for run, root in shown:
            totals = {"total_cost": CALL_COST * run.calls, "total_tokens": CALL_TOKENS * run.calls}
            own = [name for name in selects if name not in _TOTALS]
            totals = {name: value for name, value in totals.items() if name.upper() in selects}
            items.append(
                {"root_run": _selected(_v2_run(run, root), own), "trace_aggregates": totals}
            )
        return {"items": items, "next_cursor": cursor}

    def runs_of(self, trace_id):
        query = request.args
        only(query, "project_id", "selects", "page_size", "cursor")
        _require_project(query.get("project_id"))
        pairs = [pair for pair in self.steps() if pair[0].id == trace_id] or refuse(404, "No trace")
        size, selects = size_of(query.get("page_size"), 20, 100), query.getlist("selects")
        shown, cursor = self.page(pairs, query.get("cursor"), size)
        return {
            "items": [_selected(_v2_run(*pair), selects) for pair in shown],
            "next_cursor": cursor,
        }

    def query_runs(self):
        body = request.json
        filters = ("is_root", "trace", "start_time", "filter")
        only(body, "session", "select", "order", "limit", "cursor", *filters)
        if body.get("session") != [PROJECT_ID]:
            refuse(422, "session must be a list of UUIDs")
        until = None
        if "filter" in body:
            before = re.fullmatch(r'lt\(start_time, "(.+)"\)', body["filter"])
            until = before[1] if before else refuse(501, "Use function style")
        pairs = [
            (run, step)
            for run, step in self.steps()
            if between(step.start, body.get("start_time"), until)
            and body.get("is_root", step.is_root) == step.is_root
            and body.get("trace", run.id) == run.id
        ]
        shown, cursor = self.page(pairs, body.get("cursor"), size_of(body.get("limit"), 100, 100))
        rows = [_v1_run(*pair) for pair in shown]
        for row in rows:
            only(body["select"], *row)
        selected = [{name: row[name] for name in body["select"]} for row in rows]
        return {"runs": selected, "cursors": {"next": cursor, "prev": None}}
