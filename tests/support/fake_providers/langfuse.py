import json
import math

from flask import request

from tests.support.fake_providers.server import (
    CALL_COST,
    KEY,
    PROJECT_ID,
    FakeProvider,
    between,
    iso,
    only,
    refuse,
    size_of,
)

_GROUPS = {
    "core": ("id", "traceId", "startTime", "endTime", "projectId", "parentObservationId", "type"),
    "basic": ("name", "level", "statusMessage", "environment", "sessionId", "isRootObservation"),
    "time": ("updatedAt",),
    "io": ("input", "output"),
    "metadata": ("metadata",),
    "model": ("model",),
    "usage": ("usageDetails", "costDetails", "totalCost"),
    "trace_context": ("release", "traceName"),
}


def _observation(run, step):
    failed = step.is_root and run.error
    return {
        "id": step.id,
        "traceId": run.id,
        "projectId": PROJECT_ID,
        "parentObservationId": step.parent,
        "isRootObservation": step.is_root,
        "type": "AGENT" if step.is_root else "GENERATION",
        "name": step.name,
        "startTime": iso(step.start),
        "endTime": iso(step.end),
        "updatedAt": iso(step.end),
        "level": "ERROR" if failed else "DEFAULT",
        "statusMessage": failed or "",
        "environment": run.metadata.get("environment", "default"),
        "sessionId": "",
        "release": "",
        "traceName": run.name,
        "input": run.text,
        "output": "It is on its way.",
        "metadata": dict(run.metadata),
        "model": "" if step.is_root else "gpt-4o-mini",
        "usageDetails": {} if step.is_root else {"input": 20, "output": 10, "total": 30},
        "costDetails": {} if step.is_root else {"total": CALL_COST},
        "totalCost": 0 if step.is_root else CALL_COST,
    }


def _score(run):
    return {"id": f"score-{run.id}", "name": "quality", "dataType": "NUMERIC", "value": run.score}


class FakeLangfuse(FakeProvider):
    name = "langfuse"
    source_project = None
    credentials = {"public_key": "pk-fake-0123456789", "secret_key": KEY}  # noqa: RUF012

    def is_authorised(self):
        given = request.authorization
        return given and [given.username, given.password] == list(self.credentials.values())

    def add_routes(self, app):
        if self.old:
            app.get("/api/public/traces")(self.traces)
            app.get("/api/public/traces/<trace_id>")(self.trace)
        else:
            app.get("/api/public/v2/observations")(self.observations)
            app.get("/api/public/v3/scores")(self.scores)

    def observations(self):
        query = request.args
        times = query.get("fromStartTime"), query.get("toStartTime")
        paging = ("fields", "expandMetadata", "limit", "cursor")
        only(query, *paging, "isRootObservation", "fromStartTime", "toStartTime", "filter")
        groups = query.get("fields", "core,basic").split(",")
        only(groups, *_GROUPS)
        pairs = [pair for pair in self.steps() if between(pair[1].start, *times)]
        if wanted := query.get("isRootObservation"):
            pairs = [pair for pair in pairs if json.loads(wanted) is pair[1].is_root]
        for condition in json.loads(query.get("filter", "[]")):
            shape = [condition[part] for part in ("type", "column", "operator")]
            if shape != ["stringOptions", "traceId", "any of"] or not condition["value"]:
                refuse(400, "Invalid filter")
            pairs = [pair for pair in pairs if pair[0].id in condition["value"]]
        shown, cursor = self.page(pairs, query.get("cursor"), size_of(query.get("limit"), 50, 1000))
        fields = [name for group in ("core", *groups) for name in _GROUPS[group]]
        expanded, rows = query.get("expandMetadata", "").split(","), []
        for row in (_observation(*pair) for pair in shown):
            for key, value in row["metadata"].items():
                row["metadata"][key] = value if key in expanded else value[:200]
            rows.append({name: row[name] for name in fields})
        return {"data": rows, "meta": {"cursor": cursor} if cursor else {}}

    def scores(self):
        query = request.args
        only(query, "traceId", "fields", "limit", "cursor")
        ids = query["traceId"].split(",")
        pairs = [(run, run.steps[0]) for run in self.runs if run.id in ids and run.score]
        shown, cursor = self.page(pairs, query.get("cursor"), size_of(query.get("limit"), 50, 100))
        rows = []
        for run, _ in shown:
            subject = {"subject": {"kind": "trace", "id": run.id}}
            row = _score(run) | (subject if query.get("fields") == "subject" else {})
            rows += [row, row | {"id": "b", "name": "liked", "dataType": "BOOLEAN", "value": True}]
        return {"data": rows, "meta": {"cursor": cursor} if cursor else {}}

    def traces(self):
        query = request.args
        only(query, "fromTimestamp", "toTimestamp", "page", "limit", "orderBy", "fields")
        size = min(size_of(query.get("limit"), 50, 100), self.most_rows)
        times, number = (query.get("fromTimestamp"), query.get("toTimestamp")), int(query["page"])
        held = [run for run in self.runs if between(run.start, *times)]
        held.sort(key=lambda run: run.start, reverse=True)
        shown = held[(number - 1) * size : number * size]
        return {
            "data": [{"id": run.id, "timestamp": iso(run.start), "totalCost": -1} for run in shown],
            "meta": {"page": number, "totalPages": math.ceil(len(held) / size)},
        }

    def trace(self, trace_id):
        run = next((run for run in self.runs if run.id == trace_id), None) or refuse(
            404, "No trace"
        )
        observations = [_observation(run, step) for step in run.steps]
        for observation in observations:
            del observation["isRootObservation"]
        return {
            "id": run.id,
            "timestamp": iso(run.start),
            "name": run.name,
            "htmlPath": f"/project/{PROJECT_ID}/traces/{run.id}",
            "latency": 1.5,
            "totalCost": CALL_COST * run.calls,
            "observations": observations,
            "scores": [_score(run) | {"traceId": run.id}] if run.score else [],
        }
