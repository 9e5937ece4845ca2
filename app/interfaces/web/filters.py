"""The templates' filters. What is unknown is shown as such, never as zero."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from flask import g
from markupsafe import Markup

from app.core.database import Json
from app.core.diffs import diff_lines
from app.core.short_ids import FULL_HASH
from app.core.text import as_text, counted, shorten
from app.core.typed_json import from_json
from app.domain.production import METRIC_SPECS, MeasurementDefinition, Metric
from app.interfaces import presentation
from app.interfaces.web.messages import marked, prose

UNKNOWN = Markup('<span class="unknown" title="Unknown">\N{EN DASH}</span>')
# As the forms label them.
_SETTINGS = {
    "current_hours": "the window",
    "reference_hours": "the reference period",
    "min_samples": "the fewest traces",
    "min_coverage": "the least coverage",
    "settle_minutes": "the settling time",
    "max_traces": "pull limit",
    "catch_up_days": "the days to catch up",
    "unset_is_ok": "“A run without a status succeeded”",
    "allow_brain_reviews": "“Count the model's reviews”",
    "model_cost_usd": "the model cost",
}
_SETTING_OR_CODE = re.compile(rf"`[^`]*`|\(next:[^)]*\)|\b({'|'.join(_SETTINGS)})\b")
_HASH = re.compile(r"\b[0-9a-f]{7,64}\b(?![-+.]dirty)")


def sections(text: str) -> list[tuple[list[tuple[str, str]], str]]:
    """Split a message into plain passages and runs of "- Name: text" lines, with their pairs."""
    row = r"^- (\w+): (.*)"
    parts = re.split(r"((?:^- \w+: .*\n?)+)", marked(text), flags=re.MULTILINE)
    return [(re.findall(row, part, re.MULTILINE), part.strip()) for part in parts if part.strip()]


def when(moment: str) -> Markup:
    """Return a time that the page's script rewrites in the viewer's zone."""
    shown = presentation.utc_time(moment)
    return Markup('<time datetime="{}" data-local>{}</time>').format(moment, shown)


def ago(moment: str) -> Markup:
    """Return how far a time is from now, with the time itself as a tooltip."""
    shown = presentation.relative_time(moment)
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(moment, shown)


def measured(record: Json) -> str:
    """Return the title of a stored measurement, or of a definition."""
    if title := record.get("title"):
        return str(title)
    named = ("metric", "aggregation", "score_key", "rubric_id")
    given = {name: record[name] for name in named if record.get(name)}
    return from_json(given, MeasurementDefinition).heading


def unit(metric: str) -> str:
    """Return a metric's unit."""
    return METRIC_SPECS[Metric(metric)].unit


def amount(value: float, metric: str) -> str:
    """Write a metric's value with its unit."""
    return presentation.quantity(value, unit(metric))


def interval(side: Json, metric: str) -> str:
    """Write the interval of one side of a comparison."""
    low, high = (side[end] is not None and amount(side[end], metric) for end in ("low", "high"))
    if low and high:
        return f"{low} to {high}"
    return f"at least {low}" if low else f"at most {high}" if high else "no bounds yet"


def is_past_a_change(comparison: Json, deployment: Json) -> bool:
    """Return whether the reference lies after the deployment, as it does after a change."""
    times = (
        deployment["deployed_at"],
        comparison["reference"]["until"],
        comparison["current"]["since"],
    )
    if not all(times):
        return False
    deployed, reference_ends, current_starts = map(datetime.fromisoformat, times)
    return deployed < reference_ends <= current_starts


def revision(name: str) -> str:
    """Return a revision in short, unless another on the page starts alike."""
    g.setdefault("revisions", set()).add(name)
    return presentation.short_revision(name, g.revisions)


def has_alike_revisions() -> bool:
    """Return whether the page, as rendered so far, shows two revisions that start alike."""
    shown = g.get("revisions", ())
    return any(
        presentation.short_revision(it, shown) != presentation.short_revision(it) for it in shown
    )


def _as_code(word: str) -> str:
    shown = revision(word)
    return f"`{shown}`" if FULL_HASH.fullmatch(word) else word


def plainly(text: str) -> str:
    """Rewrite a verdict's text with the forms' labels for settings, and with short hashes."""
    text = marked(text)
    text = _HASH.sub(lambda found: _as_code(found[0]), text) if "`" not in text else text
    return _SETTING_OR_CODE.sub(lambda found: _SETTINGS.get(found[0], found[0]), text)


def _if_known(write: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *options: UNKNOWN if value is None else write(value, *options)


FILTERS: dict[str, Callable[..., Any]] = {
    "ago": _if_known(ago),
    "amount": _if_known(amount),
    "counted": counted,
    "diff_lines": diff_lines,
    "duration": _if_known(presentation.duration),
    "interval": interval,
    "known": _if_known(as_text),
    "measured": measured,
    "number": _if_known(presentation.number),
    "issue_share": _if_known(presentation.issue_share),
    "issue_size": presentation.issue_size,
    "percent": _if_known(presentation.short_percent),
    "plainly": plainly,
    "points": presentation.short_points,
    "prose": prose,
    "revision": _if_known(revision),
    "sections": sections,
    "shorten": _if_known(lambda value, limit: shorten(as_text(value), limit)),
    "size": _if_known(presentation.size),
    "task_state": presentation.task_state,
    "tone": presentation.tone,
    "unit": unit,
    "usd": _if_known(presentation.usd),
    "verdict": presentation.verdict,
    "when": _if_known(when),
    "words": _if_known(presentation.words),
}
