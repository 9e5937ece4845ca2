"""Made-up OTLP requests: traces of five spans, children first."""

import json
import random
import time
from collections.abc import Callable, Iterator
from functools import cache
from pydoc_data.topics import topics

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

# The OpenTelemetry SDK's default. Five does not divide it, so some traces span two requests.
BATCH = 512
SPANS_A_TRACE = 5
_RESOURCE = {
    "service.name": "support-agent",
    "service.version": "1.4.0",
    "deployment.environment.name": "production",
    "telemetry.sdk.language": "python",
    "telemetry.sdk.name": "opentelemetry",
}
_WORDS = [
    "order",
    "refund",
    "parcel",
    "late",
    "invoice",
    "address",
    "please",
    "thanks",
    "where",
    "when",
    "card",
    "account",
]


# Gives a text of about so many words.
TextSource = Callable[[random.Random, int], str]


def few_words(chance: random.Random, count: int) -> str:
    """Words from a list of twelve. A span of these has about 600 bytes."""
    return " ".join(chance.choices(_WORDS, k=count))


def prose(chance: random.Random, count: int) -> str:
    """A passage of the help texts that come with Python, and an order's number."""
    length = 6 * count
    start = chance.randrange(len(_help_texts()) - length)
    return f"{_help_texts()[start : start + length]} ORD-{chance.randrange(10**8):08}"


def long_prose(chance: random.Random, count: int) -> str:
    """Passages for a span of about 20 KB."""
    return " ".join(prose(chance, 8 * count) for _ in range(8))


@cache
def _help_texts() -> str:
    return " ".join(" ".join(topics.values()).split())


def requests(span_count: int, seed: int, text: TextSource = few_words) -> Iterator[bytes]:
    chance = random.Random(seed)
    for first in range(0, span_count, BATCH):
        request = ExportTraceServiceRequest()
        of_resource = request.resource_spans.add()
        of_resource.resource.attributes.extend(_pairs(_RESOURCE))
        spans = of_resource.scope_spans.add().spans
        for number in range(first, min(first + BATCH, span_count)):
            step = number % SPANS_A_TRACE
            if step == 0:
                trace_id, root_id, start = chance.randbytes(16), chance.randbytes(8), time.time_ns()
            is_root = step == SPANS_A_TRACE - 1
            kind = "AGENT" if is_root else "TOOL" if step % 2 else "LLM"
            spans.add(
                trace_id=trace_id,
                span_id=root_id if is_root else chance.randbytes(8),
                parent_span_id=b"" if is_root else root_id,
                name=kind.lower(),
                start_time_unix_nano=start + (0 if is_root else step * 10**8),
                end_time_unix_nano=start + (step + 1) * 10**8,
                attributes=_pairs(_attributes(kind, chance, text)),
            )
        yield request.SerializeToString()


def _attributes(kind: str, chance: random.Random, text: TextSource) -> dict[str, str | int]:
    own: dict[str, dict[str, str | int]] = {
        "AGENT": {"agent.name": "support", "metadata": json.dumps({"quality": chance.random()})},
        "TOOL": {"tool.name": "lookup_order", "tool.description": "Look up an order."},
        "LLM": {
            "llm.model_name": "small-model",
            "llm.token_count.prompt": chance.randrange(2000),
            "llm.token_count.completion": chance.randrange(200),
        },
    }
    return {
        "openinference.span.kind": kind,
        "session.id": f"session-{chance.randrange(10**6)}",
        "input.value": text(chance, 32),
        "output.value": text(chance, 20),
        **own[kind],
    }


def _pairs(values: dict[str, str] | dict[str, str | int]) -> list[KeyValue]:
    return [
        KeyValue(
            key=key,
            value=AnyValue(int_value=it) if isinstance(it, int) else AnyValue(string_value=it),
        )
        for key, it in values.items()
    ]
