"""Routes support tickets to a queue. Reads one JSON ticket a line, and answers each."""

import json
import os
import re
import sys
from copy import deepcopy
from pathlib import Path

import openai
from opentelemetry import trace

QUEUES = ("delivery", "login", "malfunction", "payment", "return", "sales")
MESSAGES = json.loads((Path(__file__).parent / "prompts" / "router.json").read_text("utf-8"))
PASSING_ERRORS = (openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError)

tracer = trace.get_tracer("router")


def route(client: openai.OpenAI, ticket: str) -> str:
    """Return the queue that the model names for a ticket."""
    messages = deepcopy(MESSAGES)
    messages[-1]["content"] = messages[-1]["content"].replace("{ticket}", ticket)
    with tracer.start_as_current_span("chat") as span:
        span.set_attribute("gen_ai.request.model", os.environ["OPENAI_MODEL"])
        completion = client.chat.completions.create(
            model=os.environ["OPENAI_MODEL"],
            messages=messages,
            temperature=0,
            max_completion_tokens=12,
        )
        reply = (completion.choices[0].message.content or "").lower()
        span.set_attribute("output.value", reply)
        if usage := completion.usage:
            span.set_attribute("gen_ai.usage.input_tokens", usage.prompt_tokens)
            span.set_attribute("gen_ai.usage.output_tokens", usage.completion_tokens)
    # Models like to add words around the answer, so take the first queue that is named.
    named = re.search("|".join(QUEUES), reply)
    return named.group() if named else reply.strip()


def handle(client: openai.OpenAI, ticket_id: str, ticket: str) -> str:
    """One trace. By its session id, the ticket's score can be added later."""
    with tracer.start_as_current_span("route ticket") as span:
        span.set_attributes({"session.id": ticket_id, "input.value": ticket})
        queue = route(client, ticket)
        span.set_attribute("output.value", queue)
        span.set_status(trace.StatusCode.OK)
        return queue


def export_traces() -> None:
    """As the standard OTEL_* variables say. What is left at exit is sent then."""
    # Slow to load, and an evaluation needs none of it.
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


def main() -> None:
    """Answer each ticket on standard input."""
    if os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        export_traces()
    client = openai.OpenAI()
    for line in sys.stdin:
        ticket = json.loads(line)
        try:
            answer: dict[str, object] = {"output": handle(client, ticket["id"], ticket["input"])}
        except openai.OpenAIError as error:
            answer = {"error": str(error), "retryable": isinstance(error, PASSING_ERRORS)}
        print(json.dumps({"id": ticket["id"], **answer}), flush=True)


if __name__ == "__main__":
    main()
