"""The findings that need no model. A new one is a function in `signs` and a row here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from app.core.text import shorten
from app.domain.issues import signs
from app.domain.issues.models import Severity
from app.domain.issues.norms import LATENCY, SCORE, TOKENS, Thresholds
from app.domain.issues.runs import Run
from app.domain.issues.signs import Sign

# It is part of an index, whose rows are limited to about 2,700 bytes.
_LONGEST_SIGNATURE = 400


class Remedy(StrEnum):
    """Fix, or Go with one of these goals."""

    FIX = "fix"
    QUALITY = "quality"
    RELIABILITY = "reliability"
    LATENCY = "latency"
    COST = "cost"


@dataclass(frozen=True)
class Rule:
    find: Callable[[Run, Thresholds], Iterator[Sign]]
    severity: Severity
    # None where the agent's behaviour is not at fault.
    remedy: Remedy | None
    advice: str
    # Whether a whole trace records enough to say that an issue of this signature is absent.
    can_clear: Callable[[Run, str], bool] = lambda *_: True

    def signs_in(self, run: Run, thresholds: Thresholds) -> list[Sign]:
        """One for each signature, with the spans of all."""
        found: dict[str, Sign] = {}
        for sign in self.find(run, thresholds):
            signature = shorten(sign.signature, _LONGEST_SIGNATURE)
            first = found.setdefault(signature, replace(sign, signature=signature, spans=[]))
            first.spans.extend(sign.spans)
        return list(found.values())


RULES = {
    "failed_run": Rule(
        signs.failed_run,
        Severity.HIGH,
        Remedy.FIX,
        "Reproduce the error with the input of a cited trace, then remove or handle its cause.",
    ),
    "tool_error": Rule(
        signs.tool_error,
        Severity.MEDIUM,
        Remedy.FIX,
        "Check the arguments that the model chose, and how the tool describes and handles them.",
    ),
    "repeated_tool_call": Rule(
        signs.repeated_tool_call,
        Severity.MEDIUM,
        Remedy.FIX,
        "Check that the tool's result reaches the model, and answers what it asked.",
        lambda run, _: all(span.input is not None for span in run.tool_calls),
    ),
    "cut_off_output": Rule(
        signs.cut_off_output,
        Severity.MEDIUM,
        Remedy.FIX,
        "Raise the limit on output tokens, or ask for shorter replies.",
        lambda run, _: any(span.finish_reason for span in run.spans),
    ),
    "empty_output": Rule(
        signs.empty_output,
        Severity.HIGH,
        Remedy.FIX,
        "Check the last model call, and the code that turns its reply into the answer.",
        lambda run, _: signs.answering_span(run) is not None,
    ),
    "rate_limit": Rule(
        signs.rate_limit,
        Severity.MEDIUM,
        Remedy.FIX,
        "Retry with a growing pause, make fewer calls at once, or raise the quota.",
    ),
    "missing_root": Rule(
        signs.missing_root,
        Severity.LOW,
        None,
        "Wrap each run in one span, and flush the exporter before the process ends. Without a "
        "root, a trace has no status or latency.",
    ),
    LATENCY: Rule(
        signs.latency_outlier,
        Severity.LOW,
        Remedy.LATENCY,
        "Start with the cited step, which took longest.",
        lambda run, _: run.trace.latency_ms is not None,
    ),
    TOKENS: Rule(
        signs.token_outlier,
        Severity.LOW,
        Remedy.COST,
        "Start with the cited model call, which used most.",
        lambda run, _: run.trace.tokens is not None,
    ),
    SCORE: Rule(
        signs.low_score,
        Severity.MEDIUM,
        Remedy.QUALITY,
        "Add the inputs of the cited traces to the agent's cases, with the right answers.",
        lambda run, key: key in run.trace.scores,
    ),
}
