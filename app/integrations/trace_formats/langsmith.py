"""LangSmith's runs and feedback: from either API, its CLI, or the records that its SDK sends."""

from collections.abc import Iterator
from typing import Any

from app.integrations.trace_formats.attributes import kind_named, label, score
from app.integrations.trace_formats.conventions import apply_conventions
from app.integrations.trace_formats.row import (
    BadRow,
    Item,
    TraceRow,
    non_empty,
    read_rows,
    required,
)
from app.integrations.trace_formats.span import Score, Span, SpanStatus

_STATUSES = {"success": SpanStatus.OK, "error": SpanStatus.ERROR}
_ENDED = ("success", "error", "interrupted", "cancelled")
# Where a model's reply holds its usage, before LangSmith has added it up.
_USAGE_IN_OUTPUTS = (
    ("usage_metadata",),
    ("generations", 0, 0, "message", "kwargs", "usage_metadata"),
    ("llm_output", "token_usage"),
)


def recognises(row: TraceRow) -> bool:
    """Return whether a row is one of LangSmith's."""
    is_run = row.has_any("run_type", "dotted_order", "parent_run_id", "parent_run_ids")
    return (
        (is_run and row.has_any("id", "run_id") and row.has_any("trace_id", "inputs", "outputs"))
        or row.has("root_run")
        or (_is_feedback(row) and row.has_any("feedback_source", "session_id"))
        or bool(row.items("post") or row.items("patch"))
    )


def read_langsmith(row: TraceRow) -> Iterator[Item]:
    """Yield the spans and scores of a run, a listed trace, feedback, or a `{post, patch}`."""
    if row.has("root_run"):
        totals = row.child("trace_aggregates")
        for item in _run(row.child("root_run"), is_root=True):
            if isinstance(item, Span) and item.is_root:
                item.trace_cost_usd = totals.cost("total_cost")
                item.trace_tokens = totals.tokens("total_tokens")
            yield item
    elif _is_feedback(row):
        yield _feedback(row)
    elif row.has_any("post", "patch"):
        yield from read_rows(row.items("post"), _run, row)
        yield from read_rows(row.items("patch"), lambda patch: _run(patch, is_patch=True), row)
    else:
        yield from _run(row)


def _is_feedback(row: TraceRow) -> bool:
    return row.has("key", "run_id", "score")


def _run(row: TraceRow, *, is_root: bool = False, is_patch: bool = False) -> Iterator[Item]:
    run_id = required(row, "id", "run_id")
    trace_id, parent_id = _place(row, run_id)
    extra, status = row.child("extra"), (row.text("status") or "").lower()
    error, end = row.message("error"), row.time("end_time")
    if not status and (error or (end and row.has("error"))):
        status = "error" if error else "success"
    metadata = extra.mapping("metadata") | row.mapping("metadata", "custom_metadata")
    own = {
        "tags": list(row.items("tags")),
        # A run's `session_id` is its project, and no conversation.
        "langsmith.project": row.text("session_name", "project_id", "session_id"),
        "langsmith.status": None if status in _STATUSES or status not in _ENDED else status,
    }
    span = Span(
        trace_id,
        run_id,
        parent_id,
        name=row.text("name"),
        is_root=is_root or run_id == trace_id or row.flag("is_root"),
        start_ns=row.time("start_time"),
        end_ns=end,
        finished=end is None and status in _ENDED,
        version=int(is_patch or row.text("operation") == "patch"),
        status=_STATUSES.get(status, SpanStatus.UNSET),
        error=error or None,
        kind=kind_named(row.text("run_type")),
        model=label(metadata.get("ls_model_name")) if _is_model_call(row) else None,
        input=row.get("inputs") or None,
        output=row.get("outputs") or None,
        session_id=row.text("thread_id"),
        metadata=metadata,
        attributes=non_empty(own),
    )
    if not (span.start_ns or span.end_ns or span.version):
        raise BadRow("it has no `start_time`")
    _read_usage(span, row)
    yield apply_conventions(span)
    for key, stats in row.mapping("feedback_stats").items():
        if (mean := score(_at(stats, ("avg",)))) is not None:
            yield Score(trace_id, key, mean, run_id)
    yield from read_rows(row.items("child_runs"), _run, row)


def _place(row: TraceRow, run_id: str) -> tuple[str, str | None]:
    """Return the ids of a run's trace and of its parent."""
    # Each step of `dotted_order` is a time, a Z and a run's id, from the root down.
    path = [step.partition("Z")[2] for step in (row.text("dotted_order") or "").split(".")]
    ancestors = [label(run) for run in row.items("parent_run_ids")] or [*path[:-1]]
    parent_id = row.text("parent_run_id") or (ancestors[-1] if ancestors else None) or None
    trace_id = row.text("trace_id") or (ancestors[0] if ancestors else None)
    if not trace_id and parent_id is None:
        return run_id, None
    return trace_id or required(row, "trace_id"), parent_id


def _is_model_call(row: TraceRow) -> bool:
    return (row.text("run_type") or "").lower() in ("llm", "embedding")


def _read_usage(span: Span, row: TraceRow) -> None:
    """Fill in tokens and cost as reported. A parent's figures include its children's."""
    sources = [row, row.child("token_usage"), row.child("costs")]
    if _is_model_call(row) or not row.has("run_type"):
        outputs = row.mapping("outputs")
        usages = [
            span.metadata.get("usage_metadata"),
            *(_at(outputs, at) for at in _USAGE_IN_OUTPUTS),
        ]
        sources += [TraceRow(usage) for usage in usages if isinstance(usage, dict)]
        reason = _at(outputs, ("generations", 0, 0, "generation_info", "finish_reason"))
        span.finish_reason = label(reason)
    for source in sources:
        span.input_tokens = span.input_tokens or source.tokens("prompt_tokens", "input_tokens")
        span.output_tokens = span.output_tokens or source.tokens(
            "completion_tokens", "output_tokens"
        )
        span.total_tokens = span.total_tokens or source.tokens("total_tokens")
        if span.cost_usd is None:
            span.cost_usd = source.cost("total_cost")


def _feedback(row: TraceRow) -> Score:
    run_id, value = required(row, "run_id"), row.score("score")
    trace_id, version = row.text("trace_id") or run_id, row.time("modified_at") or 0
    return Score(trace_id, required(row, "key"), value, run_id, row.text("id"), version)


def _at(value: Any, path: tuple[str | int, ...]) -> Any:
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value
