import gzip
import json
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from uuid import uuid4

import psycopg
import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from app.core.database import transaction
from app.domain.traces.reading import find_traces
from app.integrations.trace_formats.otlp_protobuf import read_protobuf
from tests.support.installs import wait_until
from tests.support.traces import (
    CAPTURE_NAMES,
    CAPTURES,
    capture,
    new_project,
    otlp_request,
    otlp_span,
    push,
    store,
)

PROTOBUF, JSON = "application/x-protobuf", "application/json"
FIRST = f"{1:032x}"
EXPORTING_AGENT = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("shop")
try:
    with tracer.start_as_current_span("answer", attributes={"ratchet.score.helpful": 0.5}):
        with tracer.start_as_current_span("chat", attributes={"gen_ai.usage.input_tokens": 7}):
            raise KeyError("no such order")
except KeyError:
    pass
"""


@pytest.fixture
def project(ratchet):
    return ratchet.post("/api/projects", {"name": f"Läden {uuid4().hex}"})


def send(ratchet, project, body, content_type=PROTOBUF, encoding="", path="/v1/traces"):
    headers = {
        "Content-Type": content_type,
        "Content-Encoding": encoding,
        "X-Ratchet-Project": project["id"],
    }
    return ratchet.api.post(path, content=body, headers=headers)


def traces(ratchet, project):
    return ratchet.get(f"/api/projects/{project['id']}/traces")["items"]


def first_trace(ratchet, project):
    return ratchet.get(f"/api/projects/{project['id']}/traces/{FIRST}")


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_a_capture_gives_its_expected_traces_in_both_encodings(ratchet, name):
    expected, _ = capture(name)
    results = []
    for suffix, content_type, order in ((".pb", PROTOBUF, 1), (".json", JSON, -1)):
        project = ratchet.post("/api/projects", {"name": name})
        for request in expected["requests"][::order]:
            body = (CAPTURES / name / request["file"]).with_suffix(suffix).read_bytes()
            encoding = "gzip" if request["sent_gzipped"] else ""
            body = gzip.compress(body) if encoding else body
            response = send(ratchet, project, body, content_type, encoding, request["path"])
            assert (response.status_code, response.headers["Content-Type"]) == (200, content_type)
            assert response.content in (b"", b"{}")
        results.append({trace["trace_id"]: trace for trace in traces(ratchet, project)})
    assert results[0] == results[1]
    assert len(results[0]) == expected["trace_count"]
    for wanted in expected["traces"]:
        trace, score = results[0][wanted["trace_id"]], wanted["quality_score"]
        assert trace == trace | {
            "span_count": wanted["span_count"],
            "complete": True,
            "root_span_id": wanted["root_span_id"],
            "name": wanted["root_name"],
            "latency_ms": wanted["root_latency_ms"],
            "status": wanted["root_status"],
            "service": "support-agent",
            "environment": wanted["environment"],
            "release": wanted["version"],
            "revision": wanted["revision"],
            "cost_usd": wanted["root_cost"],
            "model_cost_usd": pytest.approx(wanted["child_cost_sum"]),
            "scores": {} if score is None else {"quality_score": score},
            "error_spans": wanted["non_root_error_spans"] + (wanted["root_status"] == "error"),
        }


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_a_capture_gives_the_same_traces_in_every_request_order(database, name):
    results = []
    for order in permutations([read_protobuf(body).spans for body in capture(name)[1]]):
        project = new_project()
        for spans in order:
            store(project, *spans)
        with transaction() as session:
            found = find_traces(session, project, limit=100).traces
        results.append(
            [
                (it.digest, it.complete, it.latency_ms, it.tokens, it.scores, it.labels)
                for it in found
            ]
        )
    assert results[0]
    assert all(result == results[0] for result in results)


def test_the_real_sdk_exports_with_the_variables_that_status_prints(ratchet, project):
    printed = ratchet.run("status").stdout
    assert ratchet.api.headers["X-Loop-Key"] not in printed
    exports = [line for line in printed.splitlines() if line.strip().startswith("export ")]
    exports.append(f"OTEL_EXPORTER_OTLP_TRACES_HEADERS+=,X-Ratchet-Project={project['id']}")
    subprocess.run(
        ["bash", "-c", "\n".join([*exports, '"$0" -c "$1"']), sys.executable, EXPORTING_AGENT],
        env={"OTEL_SERVICE_NAME": "shop", "OTEL_EXPORTER_OTLP_COMPRESSION": "deflate"},
        check=True,
    )
    [trace] = traces(ratchet, project)
    assert trace == trace | {"name": "answer", "service": "shop", "status": "error", "tokens": 7}
    assert (trace["complete"], trace["scores"]) == (True, {"helpful": 0.5})


def test_a_nul_is_stored_as_a_replacement_character(ratchet, project):
    marred = otlp_span(name="a\0b", attributes={"k\0": 1, "nested": {"list": ["\0", "\ud800"]}})
    assert push(ratchet.api, project["id"], marred, otlp_span(2, 1)).json() == {}
    root, _ = first_trace(ratchet, project)["spans"]
    assert root["name"] == "a\ufffdb"
    assert root["attributes"] == {"k\ufffd": 1, "nested": {"list": ["\ufffd", "\ufffd"]}}


def test_bad_spans_are_counted_and_their_neighbours_stored(ratchet, project):
    bad = [
        otlp_span(2, traceId="xyz"),
        otlp_span(3, spanId="abcd"),
        otlp_span(0),
        otlp_span(4, startTimeUnixNano=str(2**64 - 1)),
        otlp_span(5, events=7),
        "a span",
    ]
    partial = push(ratchet.api, project["id"], *bad, otlp_span()).json()["partialSuccess"]
    assert partial["rejectedSpans"] == "6"
    for cause in ("not hexadecimal", "not 8 bytes", "no span id", "its time", "2 spans rejected"):
        assert cause in partial["errorMessage"]
    assert first_trace(ratchet, project)["span_count"] == 1


def test_text_that_is_not_utf8_costs_only_its_protobuf_span(ratchet, project):
    request = ExportTraceServiceRequest()
    spans = request.resource_spans.add().scope_spans.add().spans
    for number, name in enumerate(("sound", "marred"), 1):
        spans.add(trace_id=bytes.fromhex(FIRST), span_id=number.to_bytes(8), name=name)
    body = request.SerializeToString().replace(b"marred", b"marr\xff\xfe")
    reply = ExportTraceServiceResponse.FromString(send(ratchet, project, body).content)
    assert reply.partial_success.rejected_spans == 1
    assert [span["name"] for span in first_trace(ratchet, project)["spans"]] == ["sound"]


def test_the_same_span_posted_many_times_at_once_counts_once(ratchet, project):
    root = otlp_span(attributes={"gen_ai.usage.cost": 0.25})

    def post(number):
        return push(ratchet.api, project["id"], root, otlp_span(number + 2, 1)).status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(post, range(8))) == {200}
    [trace] = traces(ratchet, project)
    assert (trace["span_count"], trace["cost_usd"], trace["complete"]) == (9, 0.25, True)


@pytest.mark.parametrize(
    ("body", "content_type", "encoding", "status", "cause"),
    [
        (b"\x0a\xff\xff", PROTOBUF, "", 400, "protobuf"),
        (b"{", JSON, "", 400, "not valid JSON"),
        (b"[1]", JSON, "", 400, "resourceSpans"),
        (b'{"resourceSpans": {}}', JSON, "", 400, "resourceSpans"),
        (b'{"x": ' + b"[" * 100 + b"]" * 100 + b"}", JSON, "", 400, "nested over 100"),
        (b"[" * 100_000, JSON, "", 400, "nested over 100"),
        (b"plain", PROTOBUF, "gzip", 400, "not gzip"),
        (gzip.compress(b"{}")[:-4], JSON, "gzip", 400, "cut off"),
        (zlib.compress(b"{}")[:-4], JSON, "deflate", 400, "cut off"),
        (b"{}", JSON, "br", 415, "gzip"),
        (b"{}", "text/plain", "", 415, "Content-Type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_body_gets_a_status_that_names_the_cause(
    ratchet, project, body, content_type, encoding, status, cause
):
    response = send(ratchet, project, body, content_type, encoding)
    assert response.status_code == status
    if content_type == PROTOBUF:
        assert cause in Status.FromString(response.content).message
    else:
        assert cause in response.json()["message"]


@pytest.mark.parametrize(("body", "content_type"), [(b"", PROTOBUF), (b"{}", JSON)])
def test_an_empty_request_succeeds(ratchet, project, body, content_type):
    assert send(ratchet, project, body, content_type).status_code == 200


@pytest.mark.parametrize(
    ("piece", "limit"),
    [(bytes(2**20), "64 MiB"), (b"\x0a\x04\x12\x02\x12\x00" * 200, "250,000 spans")],
    ids=["zeros", "empty spans"],
)
def test_a_body_that_unpacks_past_a_limit_is_refused_with_a_gap(ratchet, project, piece, limit):
    response = send(ratchet, project, gzip.compress(piece) * 2000, encoding="gzip")
    assert response.status_code == 413
    assert limit in Status.FromString(response.content).message
    [gap] = ratchet.get(f"/api/projects/{project['id']}/evidence/gaps")["items"]
    assert gap["reason"] == "too_large"


def test_a_lost_database_connection_is_retryable_and_stores_nothing(ratchet, project):
    waiting = (
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE wait_event_type = 'Lock' AND query LIKE 'COPY spans%'"
    )
    with psycopg.connect(ratchet.database_url) as blocker, ThreadPoolExecutor() as pool:
        blocker.execute("LOCK spans IN SHARE MODE")
        pushed = pool.submit(push, ratchet.api, project["id"], otlp_span())
        wait_until(lambda: ratchet.sql(waiting))
        assert (pushed.result().status_code, pushed.result().headers["Retry-After"]) == (503, "2")
    assert traces(ratchet, project) == []
    assert push(ratchet.api, project["id"], otlp_span()).status_code == 200
    assert len(traces(ratchet, project)) == 1


def test_an_agent_key_sends_to_its_own_project_only(ratchet, project):
    other = ratchet.post("/api/projects", {"name": "other"})
    key = ratchet.post("/api/keys", {"name": "k", "scope": "agent", "project_id": project["id"]})
    client = ratchet.client(key["key"])
    assert push(client, None, otlp_span()).status_code == 200
    assert push(client, project["name"], otlp_span(trace=2)).status_code == 200
    assert push(client, other["id"], otlp_span()).status_code == 403
    as_langfuse = ratchet.client().post(
        "/api/public/otel/v1/traces", json=otlp_request(otlp_span(trace=3)), auth=("pk", key["key"])
    )
    assert as_langfuse.status_code == 200
    assert (len(traces(ratchet, project)), traces(ratchet, other)) == (3, [])

    scores = {"scores": [{"trace_id": FIRST, "key": "helpful", "value": 1}]}
    assert client.post(f"/api/projects/{project['id']}/scores", json=scores).status_code == 200
    assert client.post(f"/api/projects/{other['id']}/scores", json=scores).status_code == 403


def test_sending_needs_a_key_and_a_project_that_is_clear(ratchet, project):
    ratchet.post("/api/projects", {"name": project["name"]})
    reader = ratchet.client(ratchet.post("/api/keys", {"name": "r", "scope": "read"})["key"])
    for client, named, status, cause in (
        (ratchet.client(), project["id"], 401, "needs a key"),
        (reader, project["id"], 403, "scope agent"),
        (ratchet.api, None, 400, "several projects"),
        (ratchet.api, project["name"], 400, "several projects named Läden"),
        (ratchet.api, "nowhere", 404, "no project nowhere"),
    ):
        response = push(client, named, otlp_span())
        assert response.status_code == status
        assert cause in json.loads(response.content)["message"]
    assert traces(ratchet, project) == []
