"""The attributes of a trace that selectors can see."""

from typing import Any

from app.integrations.trace_formats import Span

LONGEST_LABEL = 200
_MOST_LABELS = 200
# They tell no agent from another, and would double the size of a summary.
_NOISE = ("telemetry.", "llm.input_messages.", "llm.output_messages.", "llm.tools.", "logfire.")


def labels_of(span: Span) -> dict[str, str]:
    labels: dict[str, str] = {}
    _collect(labels, "metadata.", span.metadata)
    _collect(labels, "", span.attributes)
    _collect(labels, "", span.resource)
    return labels


def _collect(labels: dict[str, str], prefix: str, values: dict[str, Any]) -> None:
    for key in sorted(values):
        name, value = prefix + key, values[key]
        if len(labels) >= _MOST_LABELS or len(name) > LONGEST_LABEL or name.startswith(_NOISE):
            continue
        if isinstance(value, str):
            if 0 < len(value) <= LONGEST_LABEL:
                labels.setdefault(name, value)
        elif isinstance(value, int | float):
            labels.setdefault(name, str(value).lower())
        elif isinstance(value, dict):
            _collect(labels, f"{name}.", value)
