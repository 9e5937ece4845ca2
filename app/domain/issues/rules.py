"""The rules, which find issues without a model. A new one is a function and a row of RULES."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from statistics import median

from app.core.text import counted, shorten
from app.domain.issues.models import Severity
from app.domain.issues.runs import Run
from app.domain.issues.signatures import read_failure
from app.domain.traces import Trace, says_nothing, tool_name
from app.integrations.trace_formats import CUT_OFF, Span, SpanStatus, decoded

LATENCY, TOKENS, SCORE = "latency_outlier", "token_outlier", "low_score"

# By an issue's kind and signature.
Thresholds = Mapping[tuple[str, str], float]

_FEWEST_PEERS = 10
_LEAST_RATIO = 3
# Iglewicz and Hoaglin's modified z-score of 3.5, in median absolute deviations.
_DEVIATIONS = 3.5 / 0.6745
# Three times next to nothing is still nothing.
_LEAST_EXCESS = {LATENCY: 100, TOKENS: 100}
_LOW_ON_UNIT_SCALE = 0.5
# A root's numeric metadata are scores too. Many are counts, so they need a name that rates quality.
_RATES_QUALITY = re.compile(
    r"(?i)score|quality|rating|reward|stars|feedback|thumbs|accura|correct|helpful|relevan"
    r"|faithful|grounded|satisf|success"
)
_LOW_IS_NO_FAULT = re.compile(
    r"(?i)toxic|hallucin|harm(?!less)|bias|risk|error|fail|loss|perplex|distance|latency|duration|cost"
    r"|token|refus|frustrat|inject|violat|pii|incorrect|irrelevan"
)
_RATE_LIMIT = re.compile(
    r"(?i)\A429\b|rate[ _-]?limit|too many requests|resource[ _]?exhausted|throttl"
)
_REPEATS = 3
# It is part of an index, whose rows are limited to about 2,700 bytes.
_LONGEST_SIGNATURE = 400


def operation_of(trace: Trace) -> str:
    """Return the root's name without ids. Runs are compared with others of that name."""
    return re.sub(r"[\w-]*\d[\w-]*", "#", trace.name or "", flags=re.ASCII)


def thresholds_of(traces: Sequence[Trace], low_scores: Mapping[str, float | None]) -> Thresholds:
    """Return what counts as slow, wasteful or low among one agent's traces.

    `low_scores` holds the user's own thresholds. None there means that no score is low.
    """
    figures: dict[tuple[str, str], list[float]] = defaultdict(list)
    for trace in traces:
        for kind, value in ((LATENCY, trace.latency_ms), (TOKENS, trace.tokens)):
            if value is not None and trace.root_span_id:
                figures[kind, operation_of(trace)].append(value)
        for key, value in trace.scores.items():
            is_metadata = f"metadata.{key}" in trace.labels
            if key in low_scores or not is_metadata or _RATES_QUALITY.search(key):
                figures[SCORE, key].append(value)
    thresholds = {}
    for (kind, name), values in figures.items():
        if kind == SCORE:
            threshold = low_scores.get(name, score_floor(name, values))
        else:
            threshold = _ceiling(values, _LEAST_EXCESS[kind])
        if threshold is not None:
            thresholds[kind, name] = threshold
    return thresholds


def _ceiling(values: list[float], least_excess: float) -> float | None:
    if len(values) < _FEWEST_PEERS:
        return None
    usual = median(values)
    spread = median(abs(value - usual) for value in values)
    return max(usual * _LEAST_RATIO, usual + spread * _DEVIATIONS, usual + least_excess)


def score_floor(key: str, values: list[float]) -> float | None:
    """Return the value below which a score is low, or None if a low one is no fault."""
    if _LOW_IS_NO_FAULT.search(key):
        return None
    if all(0 <= value <= 1 for value in values):
        return _LOW_ON_UNIT_SCALE
    if all(-1 <= value <= 1 for value in values):
        return 0
    return median(values) - abs(median(values)) / 2


@dataclass(frozen=True)
class RuleMatch:
    """What a rule found in one run."""

    # Matches of one kind and signature are one issue.
    signature: str
    title: str
    # The one that says most comes first.
    spans: list[Span]
    detail: str
    threshold: float | None = None


def failed_run(run: Run, _: Thresholds) -> Iterator[RuleMatch]:
    """Find the error that ended a run."""
    if spans := run.failed_spans:
        failures = (run.failure_of(span) for span in spans)
        failure = next((each for each in failures if each.signature), run.failure_of(spans[0]))
        hidden = "" if spans[0] is run.root else " The root span does not show it."
        detail = f"{spans[0].name or 'The run'} failed: {failure.summary.rstrip('.')}.{hidden}"
        yield RuleMatch(failure.signature, f"Runs fail: {failure.summary}", spans, detail)


def tool_error(run: Run, _: Thresholds) -> Iterator[RuleMatch]:
    """Find the tool calls that failed."""
    for span in run.tool_calls:
        if span.status is SpanStatus.ERROR:
            name, failure = tool_name(span), run.failure_of(span)
            after = " The run went on." if run.is_recovered(span) else ""
            title = f"The tool {name} fails: {failure.summary}"
            detail = f"{failure.summary.rstrip('.')}.{after}"
            yield RuleMatch(f"{name} {failure.signature}", title, [span], detail)
    # Without a span of its own, a call's failure shows only in what the model was told.
    for call in run.conversation.tool_calls:
        if call.is_error and not call.has_span:
            failure = read_failure(run.masker.excerpt(call.result or "", 2000))
            title = f"The tool {call.name} fails: {failure.summary}"
            steps = [span for span in run.model_calls if span.span_id == call.span_id]
            yield RuleMatch(f"{call.name} {failure.signature}", title, steps, failure.summary)


def repeated_tool_call(run: Run, _: Thresholds) -> Iterator[RuleMatch]:
    """Find tools that were called again with the same arguments, to no gain."""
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
            yield RuleMatch(name, title, calls, f"{len(calls)} identical calls.")


def _canonical(arguments: str) -> str:
    try:
        return json.dumps(decoded(arguments), sort_keys=True)
    except RecursionError:
        return arguments


def cut_off_output(run: Run, _: Thresholds) -> Iterator[RuleMatch]:
    """Find replies that stopped at the token limit."""
    cut_off = {step.span_id for step in run.conversation.steps if step.reply.is_cut_off}
    for span in run.spans:
        if span.span_id in cut_off or (span.finish_reason or "").lower() in CUT_OFF:
            reason = f"with the reason {span.finish_reason}" if span.finish_reason else "early"
            detail = f"{span.model or 'The model'} stopped {reason}."
            yield RuleMatch("", "Replies are cut off at the token limit", [span], detail)


def empty_output(run: Run, _: Thresholds) -> Iterator[RuleMatch]:
    """Find a blank answer of a run that did not fail."""
    answer = answering_span(run)
    if answer is None or run.failed_spans or run.is_paused:
        return
    step = next((it for it in run.conversation.steps if it.span_id == answer.span_id), None)
    reply = step and step.reply.message
    if says_nothing(answer.output) and not (reply and reply.tool_calls):
        yield RuleMatch(
            "", "Runs end with an empty answer", [answer], "The recorded output is blank."
        )


def answering_span(run: Run) -> Span | None:
    """Return the span that holds the run's answer, if one was recorded."""
    if run.root and decoded(run.root.output) is not None:
        return run.root
    last = run.model_calls[-1] if run.trace.complete and run.model_calls else None
    return last if last and last.output is not None else None


def rate_limit(run: Run, _: Thresholds) -> Iterator[RuleMatch]:
    """Find the calls that were rate limited."""
    refused = [span for span in run.errors if _is_rate_limited(run, span)]
    # An error travels up through its parents, which were not refused themselves.
    parents = {span.parent_id for span in refused}
    for span in refused:
        if span.span_id not in parents:
            tool = span if span.tool else run.tool_above(span)
            callee = tool_name(tool) if tool else span.model
            title = f"Calls to {callee} are rate limited" if callee else "Calls are rate limited"
            yield RuleMatch(callee or "", title, [span], run.failure_of(span).summary)


def _is_rate_limited(run: Run, span: Span) -> bool:
    codes = [span.attributes.get(f"http.{key}") for key in ("response.status_code", "status_code")]
    texts = (run.failure_of(span).signature, (span.error or "")[:500])
    return 429 in codes or any(_RATE_LIMIT.search(text) for text in texts)


def missing_root(run: Run, _: Thresholds) -> Iterator[RuleMatch]:
    """Find a trace without its root span."""
    if run.root is None:
        detail = f"{counted(len(run.spans), 'span')} arrived, and none is the root."
        yield RuleMatch("", "Traces arrive without their root span", run.spans[:1], detail)


def latency_outlier(run: Run, thresholds: Thresholds) -> Iterator[RuleMatch]:
    """Find a run that was far slower than the others."""
    name, latency = operation_of(run.trace), run.trace.latency_ms
    limit = thresholds.get((LATENCY, name))
    if run.root and limit is not None and latency is not None and latency > limit:
        steps = sorted(run.model_calls + run.tool_calls, key=lambda span: -(span.latency_ms or 0))
        detail = f"It took {latency:,.0f} ms; the threshold is {limit:,.0f}."
        title = f"Some runs of {name or 'the agent'} are far slower than the rest"
        yield RuleMatch(name, title, [run.root, *steps[:1]], detail, limit)


def token_outlier(run: Run, thresholds: Thresholds) -> Iterator[RuleMatch]:
    """Find a run that used far more tokens than the others."""
    name, tokens = operation_of(run.trace), run.trace.tokens
    limit = thresholds.get((TOKENS, name))
    if run.root and limit is not None and tokens is not None and tokens > limit:
        calls = sorted(run.model_calls, key=lambda span: -(span.tokens or 0))
        detail = f"It used {tokens:,} tokens; the threshold is {limit:,.0f}."
        title = f"Some runs of {name or 'the agent'} use far more tokens than the rest"
        yield RuleMatch(name, title, [run.root, *calls[:1]], detail, limit)


def low_score(run: Run, thresholds: Thresholds) -> Iterator[RuleMatch]:
    """Find the scores that are below their threshold."""
    for key, value in run.trace.scores.items():
        floor = thresholds.get((SCORE, key))
        if floor is not None and value < floor:
            detail = f"{key} is {value:g}; the threshold is {floor:g}."
            yield RuleMatch(
                key, f"Runs score low on {key}", [run.root or run.spans[0]], detail, floor
            )


class Remedy(StrEnum):
    """What may remove an issue: Fix, or Go with one of these goals."""

    FIX = "fix"
    QUALITY = "quality"
    RELIABILITY = "reliability"
    LATENCY = "latency"
    COST = "cost"


@dataclass(frozen=True)
class Rule:
    """One kind of issue: how to find it, and what to do about it."""

    find: Callable[[Run, Thresholds], Iterator[RuleMatch]]
    severity: Severity
    # None where the agent's behaviour is not at fault.
    remedy: Remedy | None
    advice: str
    # Whether a whole trace records enough to say that an issue of this signature is absent.
    can_clear: Callable[[Run, str], bool] = lambda *_: True

    def matches_in(self, run: Run, thresholds: Thresholds) -> list[RuleMatch]:
        """Return one match for each signature in a run, with all of its spans."""
        found: dict[str, RuleMatch] = {}
        for match in self.find(run, thresholds):
            signature = shorten(match.signature, _LONGEST_SIGNATURE)
            first = found.setdefault(signature, replace(match, signature=signature, spans=[]))
            first.spans.extend(match.spans)
        return list(found.values())


RULES = {
    "failed_run": Rule(
        failed_run,
        Severity.HIGH,
        Remedy.FIX,
        "Reproduce the error with the input of a cited trace, then remove or handle its cause.",
    ),
    "tool_error": Rule(
        tool_error,
        Severity.MEDIUM,
        Remedy.FIX,
        "Check the arguments that the model chose, and how the tool describes and handles them.",
    ),
    "repeated_tool_call": Rule(
        repeated_tool_call,
        Severity.MEDIUM,
        Remedy.FIX,
        "Check that the tool's result reaches the model, and answers what it asked.",
        lambda run, _: all(span.input is not None for span in run.tool_calls),
    ),
    "cut_off_output": Rule(
        cut_off_output,
        Severity.MEDIUM,
        Remedy.FIX,
        "Raise the limit on output tokens, or ask for shorter replies.",
        lambda run, _: any(span.finish_reason for span in run.spans),
    ),
    "empty_output": Rule(
        empty_output,
        Severity.HIGH,
        Remedy.FIX,
        "Check the last model call, and the code that turns its reply into the answer.",
        lambda run, _: answering_span(run) is not None,
    ),
    "rate_limit": Rule(
        rate_limit,
        Severity.MEDIUM,
        Remedy.FIX,
        "Retry with a growing pause, make fewer calls at once, or raise the quota.",
    ),
    "missing_root": Rule(
        missing_root,
        Severity.LOW,
        None,
        "Wrap each run in one span, and flush the exporter before the process ends. Without a "
        "root, a trace has no status or latency.",
    ),
    LATENCY: Rule(
        latency_outlier,
        Severity.LOW,
        Remedy.LATENCY,
        "Start with the cited step, which took longest.",
        lambda run, _: run.trace.latency_ms is not None,
    ),
    TOKENS: Rule(
        token_outlier,
        Severity.LOW,
        Remedy.COST,
        "Start with the cited model call, which used most.",
        lambda run, _: run.trace.tokens is not None,
    ),
    SCORE: Rule(
        low_score,
        Severity.MEDIUM,
        Remedy.QUALITY,
        "Add the inputs of the cited traces to the agent's cases, with the right answers.",
        lambda run, key: key in run.trace.scores,
    ),
}
