"""Pulls from a real Phoenix, and compares each trace with the same one pushed to Ratchet.

Usage: python -m benchmarks.phoenix_pull PATH/TO/bin/phoenix [--copies N]

The OTLP captures go to both, in N copies with new ids, so that traces and spans fill several pages.
One trace goes without its root. Phoenix runs with authentication on. Exits with 1 on a difference.
"""

import argparse
import hashlib
import math
import secrets
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from app.core import clock
from app.integrations.trace_formats.span import nanoseconds
from app.interfaces.cli.client import Client, Json
from app.interfaces.cli.following import follow
from benchmarks.phoenix_server import running_phoenix
from benchmarks.scratch import scratch_home

CAPTURES = Path(__file__).parent.parent / "tests" / "data" / "otlp"
# Phoenix discards resource attributes, so service, environment, release and revision are not here.
COMPARED = ("name", "root_span_id", "span_count", "complete", "status", "tokens", "error_spans")
COST = "query($id: String!) { getTraceByOtelId(traceId: $id) { costSummary { total { cost } } } }"
PROTOBUF = {"Content-Type": "application/x-protobuf"}
LIMIT = 130


def spans_in(request: ExportTraceServiceRequest) -> Iterator[Span]:
    for resource in request.resource_spans:
        for scope in resource.scope_spans:
            yield from scope.spans


def copy_of(file: Path, copy: int) -> ExportTraceServiceRequest:
    def renamed(old: bytes) -> bytes:
        return hashlib.sha256(old + str(copy).encode()).digest()[: len(old)]

    request = ExportTraceServiceRequest.FromString(file.read_bytes())
    for span in spans_in(request):
        span.trace_id, span.span_id = renamed(span.trace_id), renamed(span.span_id)
        span.parent_span_id = renamed(span.parent_span_id)
    return request


def requests(copies: int) -> list[ExportTraceServiceRequest]:
    files = sorted(CAPTURES.glob("*/*.pb"))
    made = [copy_of(file, copy) for copy in range(copies) for file in files]
    spans = [span for request in made for span in spans_in(request)]
    shift = nanoseconds(clock.now()) - 3600 * 10**9 - max(s.end_time_unix_nano for s in spans)
    for span in spans:
        span.start_time_unix_nano += shift
        span.end_time_unix_nano += shift
    scopes = [scope for part in made[-1].resource_spans for scope in part.scope_spans]
    scope, root = next((one, s) for one in scopes for s in one.spans if not s.parent_span_id)
    scope.spans.remove(root)
    return made


def wait_for_spans(phoenix: httpx.Client, count: int) -> None:
    query = {"query": "{ projects { edges { node { recordCount } } } }"}
    deadline = time.monotonic() + 600
    while True:
        projects = phoenix.post("/graphql", json=query).json()["data"]["projects"]["edges"]
        if sum(project["node"]["recordCount"] for project in projects) >= count:
            # Costs come from a queue of their own, which is emptied every five seconds.
            time.sleep(12)
            return
        if time.monotonic() > deadline:
            raise SystemExit("Phoenix did not store all spans.")
        time.sleep(1)


def annotate(phoenix: httpx.Client, trace: Json) -> None:
    for subject, target in (("span", trace["root_span_id"]), ("trace", trace["trace_id"])):
        note = {"name": f"{subject}_grade", "annotator_kind": "CODE", "result": {"score": 0.25}}
        body = {"data": [note | {f"{subject}_id": target}]}
        phoenix.post(f"/v1/{subject}_annotations?sync=true", json=body).raise_for_status()
        trace["scores"][note["name"]] = 0.25


def differences(phoenix: httpx.Client, pushed: Json, pulled: Json | None) -> Iterator[str]:
    if pulled is None:
        yield "it was not pulled"
        return
    reply = phoenix.post("/graphql", json={"query": COST, "variables": {"id": pushed["trace_id"]}})
    cost = reply.json()["data"]["getTraceByOtelId"]["costSummary"]["total"]["cost"] or None
    expected = {name: pushed[name] for name in (*COMPARED, "scores", "latency_ms")}
    expected |= {"cost_usd": cost, "model_cost_usd": pushed["model_cost_usd"] or cost}
    for name, value in expected.items():
        if not agree(pulled[name], value, 0.002 if name == "latency_ms" else 0):
            yield f"{name} is {pulled[name]}, not {value}"


def agree(one: Any, other: Any, tolerance: float) -> bool:
    """Phoenix keeps times to the microsecond."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, abs_tol=tolerance)
    return bool(one == other)


def pull_all(ratchet: Client, path: str, **window: str) -> list[Json]:
    pulls: list[Json] = []
    while not pulls or pulls[-1]["stop"] == "limit":
        task = follow(ratchet, ratchet.post(f"{path}/pull", {"max_traces": LIMIT, **window}))
        if task["state"] != "succeeded":
            raise SystemExit(task["error"] or task["question"]["text"])
        pulls.append(task["result"]["acquisition"])
    return pulls


def compare(ratchet: Client, url: str, key: str, phoenix: httpx.Client, copies: int) -> bool:
    direct, indirect = (ratchet.post("/api/projects", {"name": name})["id"] for name in "ab")
    sent = requests(copies)
    to_ratchet = {**PROTOBUF, "X-Ratchet-Project": direct, "X-Loop-Key": key}
    for body in (request.SerializeToString() for request in sent):
        phoenix.post("/v1/traces", content=body, headers=PROTOBUF).raise_for_status()
        httpx.post(
            f"{ratchet.url}/v1/traces", content=body, headers=to_ratchet, trust_env=False
        ).raise_for_status()
    pushed = ratchet.all(f"/api/projects/{direct}/traces")
    wait_for_spans(phoenix, sum(trace["span_count"] for trace in pushed))
    annotate(phoenix, next(trace for trace in pushed if trace["complete"]))

    account = {"provider": "phoenix", "url": url, "source_project": "default"}
    path = (
        f"/api/connections/{ratchet.post(f'/api/projects/{indirect}/connections', account)['id']}"
    )
    keyless = ratchet.post(f"{path}/test")
    ratchet.post(path, {"credentials": {"api_key": phoenix.headers["Authorization"].split()[1]}})
    trial, pulls = ratchet.post(f"{path}/test"), pull_all(ratchet, path)
    again = pull_all(ratchet, path, since=pulls[0]["since"], until=pulls[0]["until"])
    pulled = {one["trace_id"]: one for one in ratchet.all(f"/api/projects/{indirect}/traces")}

    found = [
        f"{trace['trace_id']}: {difference}"
        for trace in pushed
        for difference in differences(phoenix, trace, pulled.get(trace["trace_id"]))
    ]
    added = sum(pull["new_spans"] for pull in again)
    print(f"Phoenix {phoenix.get('/arize_phoenix_version').text}, API: {trial['api']}")
    print(f"Without a key: {keyless['message']}")
    print(f"Pushed {len(pushed)} traces, {sum(one['span_count'] for one in pushed)} spans")
    print(f"Pulled {len(pulled)} traces, {sum(pull['new_spans'] for pull in pulls)} spans")
    print(f"Acquisitions of up to {LIMIT} traces: {', '.join(pull['state'] for pull in pulls)}")
    print(
        f"With a cost from Phoenix: {sum(one['cost_usd'] is not None for one in pulled.values())}"
    )
    print(f"Spans added by pulling again: {added}")
    print("\n".join([*pulls[-1]["notes"], f"Differences: {len(found)}", *found[:20]]))
    return not (found or added or keyless["ok"] or pulls[-1]["stop"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phoenix", type=Path)
    parser.add_argument("--copies", type=int, default=12)
    options = parser.parse_args()
    token, secret = (f"a1{secrets.token_hex(24)}" for _ in range(2))
    auth = {"PHOENIX_ENABLE_AUTH": "true", "PHOENIX_SECRET": secret, "PHOENIX_ADMIN_SECRET": token}
    with running_phoenix(options.phoenix, **auth) as url, scratch_home() as scratch:
        ratchet_url, key = (
            scratch.json("up")["url"],
            (scratch.home / "loop.key").read_text().strip(),
        )
        headers = {"Authorization": f"Bearer {token}"}
        phoenix = httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120)
        is_alike = compare(Client(ratchet_url, key, 30), url, key, phoenix, options.copies)
    sys.exit(0 if is_alike else 1)


if __name__ == "__main__":
    main()
