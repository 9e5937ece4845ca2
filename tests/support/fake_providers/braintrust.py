import re

from flask import request

from tests.support.fake_providers.server import (
    CALL_COST,
    CALL_TOKENS,
    PROJECT,
    PROJECT_ID,
    FakeProvider,
    between,
    iso,
    refuse,
    size_of,
)

_TEXT = r"'(?:[^'\\]|''|\\.)*'"
_CONDITION = (
    rf"(?:(?P<roots>is_root) AND |root_span_id IN OPEN(?P<ids>{_TEXT}(?:, {_TEXT})*)CLOSE AND )?"
    r"created >= '(?P<since>[^']+)'(?: AND created < '(?P<until>[^']+)')?"
)
_SQL = re.compile(
    rf"SELECT (?P<columns>.+?) FROM project_logs\('{PROJECT_ID}', shape => 'spans'\) WHERE "
    + _CONDITION.replace("OPEN", r"\(").replace("CLOSE", r"\)")
    + r" ORDER BY _pagination_key DESC LIMIT (?P<limit>\d+)(?: OFFSET '(?P<cursor>[^']+)')?"
    + " SETTINGS preview_length = -1"
)
_PIPES = re.compile(
    rf"select: (?P<columns>.+?) \| from: project_logs\('{PROJECT_ID}'\) spans \| filter: "
    + _CONDITION.replace("OPEN", r"\[").replace("CLOSE", r"\]")
    + r" \| sort: _pagination_key DESC \| preview_length: -1"
    + r' \| limit: (?P<limit>\d+)(?: \| cursor: "(?P<cursor>[^"]+)")?'
)
_PRICED = "estimated_cost() AS estimated_cost"


class FakeBraintrust(FakeProvider):
    """It parses only queries that bound `created`, sort by page and ask for whole values."""

    name = "braintrust"

    def add_routes(self, app):
        app.get("/v1/project")(self.projects)
        app.post("/btql")(self.query)

    def projects(self):
        is_it = request.args.get("project_name") == PROJECT or request.args.get("ids") == PROJECT_ID
        return {"objects": [{"id": PROJECT_ID, "name": PROJECT}] if is_it else []}

    def query(self):
        text = request.json["query"]
        query = _PIPES.fullmatch(text) or (not self.old and _SQL.fullmatch(text))
        if not query or (self.old and _PRICED in text):
            refuse(400, "Cannot parse the query")
        ids = [
            re.sub(r"'(')|\\(.)", r"\1\2", literal[1:-1])
            for literal in re.findall(_TEXT, query["ids"] or "")
        ]
        pairs = [
            (run, step)
            for run, step in self.steps()
            if between(step.start, query["since"], query["until"])
            and (step.is_root or not query["roots"])
            and (run.id in ids or not ids)
        ]
        shown, cursor = self.page(pairs, query["cursor"], size_of(query["limit"], 0, 1000))
        rows = [self._selected(*pair, query["columns"].split(", ")) for pair in shown]
        if shown and not cursor:
            # Only an empty page tells that the end has come.
            cursor = self.cursor_after(iso(shown[-1][1].start), shown[-1][1].id)
        if self.old:
            return {"data": rows, "cursor": cursor}
        return {"data": rows}, {"x-bt-cursor": cursor} if cursor else {}

    def _selected(self, run, step, columns):
        metrics = {"start": step.start.timestamp(), "end": step.end.timestamp()}
        if not step.is_root:
            metrics |= {"prompt_tokens": 20, "completion_tokens": 10, "tokens": CALL_TOKENS}
            metrics |= {"estimated_cost": CALL_COST} if self.old else {}
        row = {
            "id": f"row-{step.id}",
            "_xact_id": "1000192656880881099",
            "created": iso(step.start),
            "root_span_id": run.id,
            "span_id": f"span-{step.id}",
            "span_parents": None if step.is_root else [f"span-{step.parent}"],
            "is_root": step.is_root,
            "span_attributes": {"name": step.name, "type": "task" if step.is_root else "llm"},
            "input": run.text,
            "output": "It is on its way.",
            "error": run.error if step.is_root else None,
            "scores": {"quality": run.score} if step.is_root else None,
            "metadata": run.metadata,
            "metrics": metrics,
        }
        priced = (
            {"estimated_cost": None if step.is_root else CALL_COST} if _PRICED in columns else {}
        )
        return {name: row[name] for name in row if name in columns or "*" in columns} | priced
