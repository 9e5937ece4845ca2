"""Which setting makes each instrumentation record messages."""

from collections.abc import Iterable

from app.integrations.trace_formats.span import Span

# By the start of an attribute's name or of the instrumentation's own. The first that fits counts.
_SETTINGS = (
    (
        ("ai.operationId", "ai.telemetry.", "ai.settings."),
        "In Vercel's AI SDK, leave `recordInputs` and `recordOutputs` on in the telemetry options.",
    ),
    (
        ("mastra.", "@mastra"),
        "In Mastra, leave `hideInput` and `hideOutput` off in `tracingOptions`.",
    ),
    (("litellm",), "In LiteLLM, set `turn_off_message_logging` to false."),
    (
        ("pydantic_ai.", "pydantic-ai"),
        "In Pydantic AI, set `include_content=True` in `InstrumentationSettings`.",
    ),
    (
        ("openinference.instrumentation.openai_agents",),
        "In the OpenAI Agents SDK, set `OPENAI_AGENTS_TRACE_INCLUDE_SENSITIVE_DATA=true`, and "
        "leave `OPENINFERENCE_HIDE_INPUTS` and `OPENINFERENCE_HIDE_OUTPUTS` unset.",
    ),
    (
        ("openinference.",),
        "With OpenInference, leave `OPENINFERENCE_HIDE_INPUTS` and `OPENINFERENCE_HIDE_OUTPUTS` "
        "unset.",
    ),
    (("traceloop.", "llm.request.type"), "With OpenLLMetry, set `TRACELOOP_TRACE_CONTENT=true`."),
    (
        ("langfuse.",),
        "With Langfuse, leave `capture_input` and `capture_output` on, and check its `mask`.",
    ),
    (
        ("langsmith.", "ls_"),
        "With LangSmith, leave `LANGSMITH_HIDE_INPUTS` and `LANGSMITH_HIDE_OUTPUTS` unset.",
    ),
    (
        ("gen_ai.",),
        "With OpenTelemetry's GenAI instrumentations, set "
        "`OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT` to `true`, or to `SPAN_ONLY` under "
        "the latest conventions. Where messages go out as logs, send those to `/v1/logs`. In "
        "Vercel's AI SDK 7, leave `recordInputs` and `recordOutputs` on.",
    ),
)
_OTHERWISE = "Record each run's content in the attributes `input.value` and `output.value`."


def content_setting(spans: Iterable[Span]) -> str:
    """Return a sentence that says how the instrumentation of these spans records content."""
    names: set[str] = set()
    for span in spans:
        names.update(span.attributes, span.metadata, [str(span.resource.get("otel.scope.name"))])
    fitting = (text for starts, text in _SETTINGS if any(it.startswith(starts) for it in names))
    return next(fitting, _OTHERWISE)
