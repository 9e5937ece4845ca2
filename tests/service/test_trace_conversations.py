"""OTLP logs, traces of an earlier release, and the assessment of many conversations."""

import json
import re
from itertools import permutations

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from app.core.database import transaction
from app.domain.traces import conversation_of, reread_some_traces
from app.domain.traces.models import Rereading
from tests.support.assessing import Assessed, trace_id
from tests.support.traces import any_value, new_project, otlp_span, span, store, stored_trace

CHAT = otlp_span(attributes={"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"})


def logs(*events):
    records = [
        {"traceId": trace_id(1), "spanId": f"{1:016x}", "timeUnixNano": str(time)}
        | {"eventName": name, "body": any_value(body)}
        for time, name, body in events
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def as_protobuf(request):
    message = ParseDict(request, ExportLogsServiceRequest())
    for record in message.resource_logs[0].scope_logs[0].log_records:
        record.trace_id, record.span_id = (1).to_bytes(16), (1).to_bytes(8)
    return message.SerializeToString()


def upload(project, content):
    reply = project.ratchet.api.post(
        f"{project.path}/traces/import", files={"file": ("f", content)}
    )
    assert reply.is_success, reply.text
    return reply.json()


def test_logs_join_their_span_in_any_order_and_any_number_of_times(ratchet):
    result = {"gen_ai.evaluation.name": "helpful", "gen_ai.evaluation.score.value": 0.25}
    first = logs((1, "gen_ai.system.message", {"content": "Be brief."}), (2, "app.started", "Up"))
    second = logs(
        (3, "gen_ai.user.message", {"content": "Rain?"}),
        (4, "gen_ai.choice", {"index": 0, "finish_reason": "length", "message": {"content": "It"}}),
        (5, "gen_ai.evaluation.result", result),
    )

    def send(project, part):
        headers = {"X-Ratchet-Project": project.id}
        if part == "span":
            project.push([CHAT])
        elif part == "json":
            assert ratchet.api.post("/v1/logs", json=first, headers=headers).json() == {}
        else:
            headers["Content-Type"] = "application/x-protobuf"
            body = as_protobuf(second)
            assert ratchet.api.post("/v1/logs", content=body, headers=headers).is_success

    projects = []
    for order in permutations(["span", "json", "protobuf"]):
        projects.append(project := Assessed(ratchet))
        for part in (order[0], *order, *order):
            send(project, part)
    projects.append(project := Assessed(ratchet))
    assert upload(project, as_protobuf(second))["logs"]["stored"] == 2
    assert upload(project.push([CHAT]), json.dumps(first).encode())["logs"]["stored"] == 1
    outcomes = set()
    for project in projects:
        messages = project.all(f"trace-messages/{trace_id(1)}")
        assert [each["text"] for each in messages] == ["Be brief.", "Rain?", "It"]
        trace = ratchet.get(f"{project.path}/traces/{trace_id(1)}")
        assert (trace["scores"], trace["spans"][0]["finish_reason"]) == (
            {"helpful": 0.25},
            "length",
        )
        outcomes.add((trace["digest"], ratchet.get(f"{project.path}/evidence")["used_bytes"]))
    assert len(outcomes) == 1


def test_a_trace_of_an_earlier_release_gains_what_its_attributes_hold(database):
    project_id = new_project()
    attributes = {"ai.operationId": "ai.generateText", "ai.prompt": '{"prompt": "Rain?"}'}
    attributes |= {"ai.telemetry.metadata.sessionId": "chat-7", "gen_ai.cost.total_cost": 0.004}
    store(project_id, span(attributes=attributes))
    before = stored_trace(project_id)
    with transaction() as session:
        session.add(Rereading(project_id=project_id, through_key=before.key))
    reread_some_traces()
    reread_some_traces()
    after = stored_trace(project_id)
    assert (before.session_id, after.session_id, after.cost_usd) == (None, "chat-7", 0.004)
    assert after.digest == before.digest
    with transaction() as session:
        assert conversation_of(session, after).user_turns == ["Rain?"]
        assert session.get(Rereading, project_id) is None


def test_a_tool_within_another_agents_trace_is_put_to_its_caller(ratchet):
    def step(number, parent, kind, name, **more):
        attributes = {"openinference.span.kind": kind}
        return otlp_span(number, parent, name=name, attributes=attributes, **more)

    project = Assessed(ratchet).push(
        [
            step(1, None, "CHAIN", "run"),
            step(2, 1, "AGENT", "triage"),
            step(3, 2, "LLM", "chat"),
            step(4, 2, "TOOL", "handoff to billing"),
            step(5, 1, "AGENT", "billing"),
            step(6, 5, "LLM", "chat"),
            step(7, 5, "TOOL", "refund", status={"code": 2, "message": "declined"}),
        ]
    )
    assert "OPENINFERENCE_HIDE_INPUTS" in project.assess()["notes"][0]
    assert project.issue("tool_error")["agent_name"] == "billing"
    tools = {agent["name"]: agent["tools"] for agent in project.all("agents")}
    assert tools == {"triage": [], "billing": ["refund"]}


def test_an_assessment_finds_and_sizes_faults_that_no_rule_sees(ratchet, model):
    def row(n):
        asked = f"Please refund my broken order A{n}" if n % 4 == 0 else f"Where is parcel {n}?"
        reply = "Refunded!" if n % 8 == 0 else "Go away." if n % 10 == 1 else "Let me check."
        messages = [{"role": "user", "content": asked}, {"role": "assistant", "content": reply}]
        return json.dumps({"id": f"c{n}", "messages": messages, "reward": float(n % 50 > 0)})

    faults = {"Refunded!": "Invents a refund", "Go away.": "Is rude"}

    def brain(messages):
        prompt = messages[0]["content"]
        labels = {
            title: label for label, title in re.findall(r'"(K\d+)", "title": "(.*?)"', prompt)
        }
        traces = re.findall(r'^\{"trace": "(\w+)".*?"assistant": "(.*?)"', prompt, re.M | re.S)
        if '"shows"' in prompt:
            shown = {it: [labels[faults[said]]] if said in faults else [] for it, said in traces}
            return json.dumps({"reviews": [{"trace": it, "shows": shown[it]} for it in shown]})
        findings = [
            {
                "title": faults[said],
                "cause": f"Asked 'please refund my broken order A{trace[1:]}', it agrees.",
                "spans": [{"trace": trace, "span": "00001"}],
                "pattern": {"assistant_says": ["refunded" if "Ref" in said else "e"]},
            }
            for trace, said in traces
            if said in faults
        ]
        return json.dumps({"findings": findings})

    model.script = brain
    project = Assessed(ratchet)
    upload(project, "\n".join(map(row, range(400))).encode())
    assert project.assess(brain=model.as_brain)["traces"] == 400

    issues = {issue["title"]: issue for issue in project.all("issues")}
    low, refund, rude = (issues[it] for it in ("Runs score low on reward", *faults.values()))
    assert low["size"].items() >= {"basis": "rule", "count": 8, "share": 0.02}.items()
    assert (refund["size"]["basis"], refund["size"]["count"]) == ("pattern", 50)
    assert refund["occurrence_count"] == 50
    assert "broken order" not in json.dumps(refund["diagnosis"])
    # Its pattern fits the wrong traces, so it is not used.
    assert rude["size"]["basis"] == "estimated"
    assert rude["size"]["low"] <= 40 <= rude["size"]["high"]
    assert 15 <= rude["occurrence_count"] <= 40
    assert len(model.requests) <= 20
