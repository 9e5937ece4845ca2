"""How pages write numbers, times and names. What is unknown is shown as such, never as zero."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape

from app.core import clock
from app.core.text import as_text, counted, shorten

UNKNOWN = Markup('<span class="unknown" title="Unknown">\N{EN DASH}</span>')
_WORDS = {
    "needs_input": "Needs an answer",
    "optimize": "Go",
    "observe": "Production check",
    "detect": "Detect agents",
    "model_test": "Model test",
    "proposal_trial": "Test of a proposal",
    "notify": "Notifications",
    "draft_cases": "Write cases",
    "insufficient_evidence": "Not enough evidence",
    "no_material_change": "No real change",
    "auto_resume": "Resume by itself",
    "limits.max_calls": "Most agent calls",
    "limits.max_seconds": "Most seconds",
    "limits.max_cost_usd": "Most spend (USD)",
    "min_effect": "Least gain that counts",
    "ok": "OK",
    "p95": "p95",
}
_SHORT_FORMS = {"usd": "(USD)", "ms": "(ms)", "url": "URL", "id": "ID", "ids": "IDs", "api": "API"}
_TONES = {
    "good": (
        "succeeded verified improved healthy ok approved successful active delivered enabled "
        "ready complete"
    ),
    "bad": "failed error regressed critical high stopped failing silent",
    "warn": (
        "needs_input interrupted underperforming pending attention medium not_comparable "
        "retrying partial"
    ),
    "busy": "running queued",
}
_TONE_OF = {name: tone for tone, names in _TONES.items() for name in names.split()}
_AGES = ((86_400, "day"), (3600, "hour"), (60, "minute"))


def words(name: str) -> str:
    """A state's or a field's name, as a person would say it."""
    text = " ".join(_SHORT_FORMS.get(part, part) for part in re.split(r"[_.]", name))
    return _WORDS.get(name) or text[:1].upper() + text[1:]


def prose(text: str | None) -> Markup:
    """Ratchet's own messages set commands in backticks."""
    parts = re.split(r"`([^`\n]+)`", text or "")
    return Markup("").join(
        Markup("<code>{}</code>").format(part) if index % 2 else escape(part)
        for index, part in enumerate(parts)
    )


def sections(text: str) -> list[tuple[list[tuple[str, str]], str]]:
    """Split a message into plain passages and runs of "- Name: text" lines, with their pairs."""
    row = r"^- (\w+): (.*)"
    parts = re.split(r"((?:^- \w+: .*\n?)+)", text, flags=re.MULTILINE)
    return [(re.findall(row, part, re.MULTILINE), part.strip()) for part in parts if part.strip()]


def when(moment: str) -> Markup:
    """The page's script rewrites it in the viewer's zone."""
    shown = f"{datetime.fromisoformat(moment).astimezone(UTC):%-d %b %Y, %H:%M} UTC"
    return Markup('<time datetime="{}" data-local>{}</time>').format(moment, shown)


def ago(moment: str) -> Markup:
    seconds = (clock.now() - datetime.fromisoformat(moment)).total_seconds()
    ages = (counted(int(abs(seconds) / size), unit) for size, unit in _AGES if abs(seconds) >= size)
    age = next(ages, None)
    shown = "just now" if age is None else f"{age} ago" if seconds > 0 else f"in {age}"
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(moment, shown)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def duration(milliseconds: float) -> str:
    units = ((3_600_000, "h"), (120_000, "min"), (1000, "s"))
    size, unit = next((each for each in units if abs(milliseconds) >= each[0]), (1, "ms"))
    return f"{number(milliseconds / (60_000 if unit == 'min' else size))} {unit}"


def usd(value: float) -> str:
    decimals = f"{abs(value):,.2f}" if abs(value) >= 0.1 else f"{abs(value):.6f}".rstrip("0")
    return f"{'-' if value < 0 else ''}${decimals.rstrip('.')}"


def size(byte_count: float) -> str:
    units = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"))
    step, unit = next((each for each in units if byte_count >= each[0]), (1, "bytes"))
    return f"{number(byte_count / step)} {unit}"


def _if_known(write: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *options: UNKNOWN if value is None else write(value, *options)


FILTERS: dict[str, Callable[..., Any]] = {
    **{each.__name__: _if_known(each) for each in (when, ago, number, duration, usd, size, words)},
    "percent": _if_known(lambda share: f"{share:.1%}".replace(".0%", "%")),
    "known": _if_known(as_text),
    "shorten": _if_known(lambda value, limit: shorten(as_text(value), limit)),
    "revision": _if_known(lambda text: text[:8] if re.fullmatch("[0-9a-f]{40}", text) else text),
    "tone": lambda name: _TONE_OF.get(name, "plain"),
    "counted": counted,
    "prose": prose,
    "sections": sections,
}
