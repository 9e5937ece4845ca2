"""A project on the shared stack, with scripted traces to assess."""

import time
from uuid import uuid4

from tests.support.traces import capture, otlp_span, push


def run(trace, *, agent="support", error=None, tool_error=None, text="Hello", now=False, **root):
    """The OTLP spans of an agent's run: its root (1), a model call (2) and a tool call (3)."""

    def step(number, attributes, failure=None):
        status = {"status": {"code": 2, "message": failure}} if failure else {}
        began = time.time_ns()
        times = {"startTimeUnixNano": str(began), "endTimeUnixNano": str(began + 1)} if now else {}
        parent = 1 if number > 1 else None
        return otlp_span(number, parent, trace=trace, attributes=attributes, **status, **times)

    acting = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
    return [
        step(1, {**acting, "input.value": text, **root}, error),
        step(2, {"gen_ai.request.model": "small-1"}),
        step(3, {"gen_ai.tool.name": "lookup"}, tool_error),
    ]


def trace_id(number):
    return f"{number:032x}"


def cited(trace, span):
    return {"trace": trace_id(trace), "span": f"{span:016x}"}


class Assessed:
    def __init__(self, ratchet, folder=None, **body):
        self.ratchet = ratchet
        body = {"path": str(folder)} if folder else body or {"name": f"assessed-{uuid4().hex[:8]}"}
        project = ratchet.post("/api/projects", body)
        self.id, self.name = project["id"], project["name"]
        self.path = f"/api/projects/{self.id}"

    def push(self, *runs, **options):
        spans = [span for spans in runs for span in spans]
        assert push(self.ratchet.api, self.id, *spans, **options).status_code == 200
        return self

    def push_capture(self, name):
        expected, bodies = capture(name)
        headers = {"Content-Type": "application/x-protobuf", "X-Ratchet-Project": self.id}
        for body in bodies:
            assert self.ratchet.api.post("/v1/traces", content=body, headers=headers).is_success
        return expected["traces"]

    def start(self, **body):
        return self.ratchet.post(f"{self.path}/assess", body or None)

    def assess(self, **body):
        task = self.ratchet.finish(self.start(**body))
        assert task["state"] == "succeeded", task["error"]
        return task["result"]

    def all(self, what, **query):
        return self.ratchet.get(f"{self.path}/{what}", **query)["items"]

    def issue(self, kind):
        (only,) = self.all("issues", kind=kind)
        return only

    def below(self, issue, what):
        return self.ratchet.get(f"/api/issues/{issue['id']}/{what}")["items"]

    def act(self, issue, action, **body):
        return self.ratchet.post(f"/api/issues/{issue['id']}/{action}", body)
