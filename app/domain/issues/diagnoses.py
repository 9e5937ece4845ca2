"""Reads the brain's reply, and keeps what its citations bear out."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from app.core.database import Json
from app.core.text import one_line, storable
from app.domain.issues.briefing import Briefing
from app.domain.issues.models import Issue, Severity
from app.domain.secrets import Masker
from app.integrations.brains import BrainReply

_MOST_FINDINGS = 10
_MOST_CITATIONS = 50
_OBJECT_START = re.compile(r'\{\s*"(?:findings|reviews)"')


class UnusableDiagnosis(Exception):
    """Its text completes "The brain's reply …"."""


@dataclass(frozen=True)
class Diagnosis:
    known: Issue | None
    title: str
    cause: str | None
    suggestion: str | None
    severity: Severity
    spans: list[tuple[str, str]]
    lines: list[tuple[str, int]]


@dataclass
class DiagnosisReply:
    diagnoses: list[Diagnosis] = field(default_factory=list)
    dropped: int = 0
    # Each is an issue, a trace's id, and whether the issue shows in it.
    reviews: list[tuple[Issue, str, bool]] = field(default_factory=list)


def read_reply(reply: BrainReply, briefing: Briefing, masker: Masker) -> DiagnosisReply:
    if reply.cut_off:
        raise UnusableDiagnosis("was cut off")
    answer = _json_in(reply.answer)
    findings = _listed(answer.get("findings"))
    checked = [_diagnosis(each, briefing, masker) for each in findings[:_MOST_FINDINGS]]
    reading = DiagnosisReply([each for each in checked if each])
    reading.dropped = len(checked) - len(reading.diagnoses)
    for review in _listed(answer.get("reviews")):
        with suppress(KeyError, TypeError):
            issue, trace_id, recurs = (
                briefing.issues[review["issue"]],
                review["trace"],
                review["recurs"],
            )
            # What it did not see, it cannot clear.
            seen = briefing.traces if recurs else briefing.whole
            if isinstance(recurs, bool) and trace_id in seen:
                reading.reviews.append((issue, trace_id, recurs))
    return reading


def _json_in(answer: str) -> Json:
    """Models wrap it in a code fence, or in words."""
    if start := _OBJECT_START.search(answer):
        with suppress(ValueError, RecursionError):
            found: Json = json.JSONDecoder(strict=False).raw_decode(answer, start.start())[0]
            if isinstance(found.get("findings", []), list):
                return found
    raise UnusableDiagnosis("was not the JSON that was asked for")


def _diagnosis(finding: Any, briefing: Briefing, masker: Masker) -> Diagnosis | None:
    def text(key: str, limit: int) -> str | None:
        value = finding.get(key)
        return masker.excerpt(storable(value.strip()), limit) if isinstance(value, str) else None

    try:
        spans = [(str(each["trace"]), str(each["span"])) for each in _listed(finding.get("spans"))]
        lines = [(str(each["path"]), int(each["line"])) for each in _listed(finding.get("code"))]
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        return None
    title = one_line(text("title", 200) or "")
    exist = briefing.spans.issuperset(spans) and briefing.lines.keys() >= set(lines)
    if not (title and (spans or lines) and exist):
        return None
    severity = (text("severity", 10) or "").lower()
    return Diagnosis(
        briefing.issues.get(text("issue", 10) or ""),
        title,
        text("cause", 2000),
        text("suggestion", 2000),
        Severity(severity) if severity in list(Severity) else Severity.MEDIUM,
        list(dict.fromkeys(spans))[:_MOST_CITATIONS],
        list(dict.fromkeys(lines))[:_MOST_CITATIONS],
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
