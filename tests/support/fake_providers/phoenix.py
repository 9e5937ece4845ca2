import re

from flask import request

from tests.support.fake_providers.server import (
    CALL_COST,
    PROJECT,
    FakeProvider,
    between,
    iso,
    refuse,
    size_of,
)

_PROJECT_PATH = "/v1/projects/UHJvamVjdDoy"


def _span(run, step):
    failed = step.is_root and run.error
    attributes = {f"metadata.{key}": value for key, value in run.metadata.items()}
    if not step.is_root:
        attributes = {"llm.token_count.prompt": 20, "llm.token_count.completion": 10}
    return {
        "id": f"Span:{step.id}",
        "name": step.name,
        "context": {"trace_id": run.id, "span_id": step.id},
        "span_kind": "AGENT" if step.is_root else "LLM",
        "parent_id": step.parent,
        "start_time": iso(step.start),
        "end_time": iso(step.end),
        "status_code": "ERROR" if failed else "OK",
        "status_message": failed or "",
        "attributes": attributes | {"input.value": run.text},
        "events": [],
    }


def _cost(amount):
    return {"costSummary": amount and {"total": {"cost": amount}}}


class FakePhoenix(FakeProvider):
    """Like the real one, it ignores parameters that it does not know."""

    name = "phoenix"

    def add_routes(self, app):
        app.get("/v1/projects")(self.projects)
        app.get(f"{_PROJECT_PATH}/spans")(self.spans)
        app.get(f"{_PROJECT_PATH}/span_annotations")(self.span_annotations)
        app.post("/graphql")(self.graphql)
        app.get("/<path:_>")(lambda _: "<!DOCTYPE html><title>Phoenix</title>")
        if not self.old:
            app.get(f"{_PROJECT_PATH}/traces")(self.traces)
            app.get(f"{_PROJECT_PATH}/trace_annotations")(self.trace_annotations)

    def projects(self):
        held = [{"id": "UHJvamVjdDox", "name": "default"}, {"id": "UHJvamVjdDoy", "name": PROJECT}]
        return {"data": held, "next_cursor": None}

    def traces(self):
        def summary(run, _):
            return {"id": f"Trace:{run.id}", "trace_id": run.id, "start_time": iso(run.start)}

        return self._reply([(run, run.steps[0]) for run in self.runs], summary)

    def spans(self):
        pairs, query = self.steps(), request.args
        if not self.old and "trace_id" in query:
            pairs = [pair for pair in pairs if pair[0].id in query.getlist("trace_id")]
        return self._reply(pairs, _span)

    def span_annotations(self):
        return self._annotations("span", "quality", lambda run: run.score)

    def trace_annotations(self):
        return self._annotations("trace", "tone", lambda _: None)

    def graphql(self):
        query, variables = request.json["query"], request.json["variables"]
        asked = re.findall(r"(\w+): getTraceByOtelId\(traceId: \$(\w+)\)", query)
        if len(asked) > 50:
            return {"data": None, "errors": [{"message": "Too many aliases"}]}
        data = {}
        for alias, variable in asked:
            run = next(run for run in self.runs if run.id == variables[variable])
            edges = [
                {"node": {"spanId": step.id, **_cost(None if step.is_root else CALL_COST)}}
                for step in run.steps[: variables["spans"]]
            ]
            data[alias] = {**_cost(CALL_COST * run.calls), "spans": {"edges": edges}}
        return {"data": data}

    def _annotations(self, subject, name, score_of):
        ids = request.args.getlist(f"{subject}_ids")
        if not 1 <= len(ids) <= 1000:
            refuse(422, f"Give 1 to 1000 {subject}_ids")

        def annotation(run, _):
            result = {"label": "fine", "score": score_of(run)}
            about = {"id": f"{name}:{run.id}", "name": name, "annotator_kind": "CODE"}
            return about | {"result": result, f"{subject}_id": run.id}

        pairs = [(run, run.steps[0]) for run in self.runs if run.id in ids]
        return self._reply(pairs, annotation, default=10, most=10_000)

    def _reply(self, pairs, as_row, default=100, most=1000):
        query = request.args
        times, size = (query.get("start_time"), query.get("end_time")), query.get("limit")
        pairs = [pair for pair in pairs if between(pair[1].start, *times)]
        shown, cursor = self.page(pairs, query.get("cursor"), size_of(size, default, most))
        return {"data": [as_row(*pair) for pair in shown], "next_cursor": cursor}
