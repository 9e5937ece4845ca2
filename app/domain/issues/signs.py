"""What each rule looks for in one run."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from app.core.text import counted
from app.domain.issues.norms import LATENCY, SCORE, TOKENS, Thresholds, operation_of
from app.domain.issues.runs import Run, says_nothing, tool_name
from app.integrations.trace_formats import Span, SpanStatus, decoded

_RATE_LIMIT = re.compile(
    r"(?i)\A429\b|rate[ _-]?limit|too many requests|resource[ _]?exhausted|throttl"
)
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length")
_REPEATS = 3


@dataclass(frozen=True)
class Sign:
    # Signs of one kind and signature are one issue.
    signature: str
    title: str
    # The one that says most comes first.
    spans: list[Span]
    detail: str
    threshold: float | None = None


def failed_run(run: Run, _: Thresholds) -> Iterator[Sign]:
    if spans := run.failed_spans:
        failures = (run.failure_of(span) for span in spans)
        failure = next((each for each in failures if each.signature), run.failure_of(spans[0]))
        hidden = "" if spans[0] is run.root else " The root span does not show it."
        detail = f"{spans[0].name or 'The run'} failed: {failure.summary.rstrip('.')}.{hidden}"
        yield Sign(failure.signature, f"Runs fail: {failure.summary}", spans, detail)


def tool_error(run: Run, _: Thresholds) -> Iterator[Sign]:
    for span in run.tool_calls:
        if span.status is SpanStatus.ERROR:
            name, failure = tool_name(span), run.failure_of(span)
            after = " The run went on." if run.went_on(span) else ""
            title = f"The tool {name} fails: {failure.summary}"
            detail = f"{failure.summary.rstrip('.')}.{after}"
            yield Sign(f"{name} {failure.signature}", title, [span], detail)


def repeated_tool_call(run: Run, _: Thresholds) -> Iterator[Sign]:
    same: dict[tuple[str, str], list[Span]] = defaultdict(list)
    for span in run.tool_calls:
        if span.input is not None:
            same[tool_name(span), _canonical(span.input)].append(span)
    for (name, _arguments), calls in same.items():
        # A second call may be a retry, or ask for news. One that learns nothing is neither.
        results = [
            call.output for call in calls if call.output and call.status is not SpanStatus.ERROR
        ]
        if len(calls) >= _REPEATS or len(set(results)) < len(results):
            title = f"The tool {name} is called again with the same arguments"
            yield Sign(name, title, calls, f"{len(calls)} identical calls.")


def _canonical(arguments: str) -> str:
    try:
        return json.dumps(decoded(arguments), sort_keys=True)
    except RecursionError:
        return arguments


def cut_off_output(run: Run, _: Thresholds) -> Iterator[Sign]:
    for span in run.spans:
        if (span.finish_reason or "").lower() in _CUT_OFF:
            detail = f"{span.model or 'The model'} stopped with the reason {span.finish_reason}."
            yield Sign("", "Replies are cut off at the token limit", [span], detail)


def empty_output(run: Run, _: Thresholds) -> Iterator[Sign]:
    answer = answering_span(run)
    if answer and says_nothing(answer.output) and not run.failed_spans:
        yield Sign("", "Runs end with an empty answer", [answer], "The recorded output is blank.")


def answering_span(run: Run) -> Span | None:
    if run.root and decoded(run.root.output) is not None:
        return run.root
    last = run.model_calls[-1] if run.trace.complete and run.model_calls else None
    return last if last and last.output is not None else None


def rate_limit(run: Run, _: Thresholds) -> Iterator[Sign]:
    refused = [span for span in run.errors if _is_rate_limited(run, span)]
    # An error travels up through its parents, which were not refused themselves.
    parents = {span.parent_id for span in refused}
    for span in refused:
        if span.span_id not in parents:
            tool = span if span.tool else run.tool_above(span)
            callee = tool_name(tool) if tool else span.model
            title = f"Calls to {callee} are rate limited" if callee else "Calls are rate limited"
            yield Sign(callee or "", title, [span], run.failure_of(span).summary)


def _is_rate_limited(run: Run, span: Span) -> bool:
    codes = [span.attributes.get(f"http.{key}") for key in ("response.status_code", "status_code")]
    texts = (run.failure_of(span).signature, (span.error or "")[:500])
    return 429 in codes or any(_RATE_LIMIT.search(text) for text in texts)


def missing_root(run: Run, _: Thresholds) -> Iterator[Sign]:
    if run.root is None:
        detail = f"{counted(len(run.spans), 'span')} arrived, and none is the root."
        yield Sign("", "Traces arrive without their root span", run.spans[:1], detail)


def latency_outlier(run: Run, thresholds: Thresholds) -> Iterator[Sign]:
    name, latency = operation_of(run.trace), run.trace.latency_ms
    limit = thresholds.get((LATENCY, name))
    if run.root and limit is not None and latency is not None and latency > limit:
        steps = sorted(run.model_calls + run.tool_calls, key=lambda span: -(span.latency_ms or 0))
        detail = f"It took {latency:,.0f} ms; the threshold is {limit:,.0f}."
        title = f"Some runs of {name or 'the agent'} are far slower than the rest"
        yield Sign(name, title, [run.root, *steps[:1]], detail, limit)


def token_outlier(run: Run, thresholds: Thresholds) -> Iterator[Sign]:
    name, tokens = operation_of(run.trace), run.trace.tokens
    limit = thresholds.get((TOKENS, name))
    if run.root and limit is not None and tokens is not None and tokens > limit:
        calls = sorted(run.model_calls, key=lambda span: -(span.tokens or 0))
        detail = f"It used {tokens:,} tokens; the threshold is {limit:,.0f}."
        title = f"Some runs of {name or 'the agent'} use far more tokens than the rest"
        yield Sign(name, title, [run.root, *calls[:1]], detail, limit)


def low_score(run: Run, thresholds: Thresholds) -> Iterator[Sign]:
    for key, value in run.trace.scores.items():
        floor = thresholds.get((SCORE, key))
        if floor is not None and value < floor:
            detail = f"{key} is {value:g}; the threshold is {floor:g}."
            yield Sign(key, f"Runs score low on {key}", [run.root or run.spans[0]], detail, floor)
