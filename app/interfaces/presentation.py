"""How the command line and the web admin write values: money, times, goals and verdicts.

Each function takes plain values and returns plain text. Colour and markup are the caller's.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal

from app.core import clock
from app.core.short_ids import FULL_HASH
from app.core.text import counted

Tone = Literal["good", "bad", "warn", "busy", "plain"]

_WORDS = {
    "needs_input": "Needs an answer",
    "optimize": "Go",
    "observe": "Production check",
    "detect": "Detect agents",
    "model_test": "Model test",
    "pull_request": "Pull request",
    "proposal_trial": "Test of a proposal",
    "notify": "Send alerts",
    "draft_cases": "Write cases",
    "score_production": "Scoring by a judge",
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
_STATES_BY_TONE: dict[Tone, str] = {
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
_TONES = {state: tone for tone, states in _STATES_BY_TONE.items() for state in states.split()}
_AGES = ((86_400, "day"), (3600, "hour"), (60, "minute"))


def number(value: float) -> str:
    """Write a number with three significant digits, or whole from 100 on."""
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def percent(share: float, digits: int = 1) -> str:
    """Write a share with fixed decimals, as in 50.0%."""
    return f"{share:.{digits}%}"


def short_percent(share: float) -> str:
    """Write a share without a needless decimal, as in 50% or 50.5%."""
    return percent(share).replace(".0%", "%")


def points(change: float) -> str:
    """Write the change of a share in percentage points, as in +5.0."""
    return f"{100 * change:+.1f}"


def short_points(change: float) -> str:
    """Write the change of a share without a needless decimal, as in +5 or 0."""
    return points(change).removesuffix(".0") if change else "0"


def usd(amount: float) -> str:
    """Write dollars in cents, or below $0.10 with four significant digits and no exponent."""
    # Rounding drops the noise of floating point, which would print as a tiny amount.
    value = round(abs(amount), 12)
    digits = f"{value:,.2f}" if value >= 0.1 else f"{Decimal(f'{value:.4g}'):f}"
    return f"{'-' if amount < 0 and value else ''}${digits}"


def fixed_usd(amount: float) -> str:
    """Write dollars with fixed decimals, so that a column of them lines up."""
    return f"${amount:,.{2 if amount >= 1 else 6}f}"


def duration(milliseconds: float) -> str:
    """Write a duration in the unit that suits it, from ms to h."""
    units = ((3_600_000, "h"), (120_000, "min"), (1000, "s"))
    least, unit = next((each for each in units if abs(milliseconds) >= each[0]), (1, "ms"))
    return f"{number(milliseconds / (60_000 if unit == 'min' else least))} {unit}"


def fixed_duration(milliseconds: float) -> str:
    """Write a duration with fixed decimals, so that a column of them lines up."""
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:,.2f} s"


def issue_share(counts: Mapping[str, Any]) -> str:
    """Return the share of traces that show an issue, as "12%" or "about 12%"."""
    return ("about " if counts["basis"] == "estimated" else "") + short_percent(counts["share"])


def issue_size(counts: Mapping[str, Any]) -> str:
    """Return a sentence on how many traces show an issue, and how that is known."""
    among = f"{counts['count']:,} of {counted(counts['traces'], 'trace')}"
    among += f" ({short_percent(counts['share'])})"
    reviewed = f"{counts['reviewed']:,}"
    if counts["basis"] == "estimated":
        return (
            f"About {among}, estimated from the model's review of a random {reviewed}. The 95% "
            f"interval is {counts['low']:,} to {counts['high']:,}, if its reviews are right."
        )
    how = {
        "rule": "counted by a rule",
        "pattern": f"counted by the model's pattern, which its review of {reviewed} bore out",
        "reviewed": "by the model's review of each",
    }
    return f"{among}, {how[counts['basis']]}."


def size(byte_count: float) -> str:
    """Write a size in the unit that suits it, from bytes to GiB."""
    units = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"))
    step, unit = next((each for each in units if byte_count >= each[0]), (1, "bytes"))
    return f"{number(byte_count / step)} {unit}"


def quantity(value: float, unit: str) -> str:
    """Write the value of a production metric with its unit."""
    if unit == "USD" and 1e-4 <= abs(value) < 1e9:
        return usd(value)
    scaled = value * 100 if unit == "%" else value
    shown = f"{scaled:,.0f}" if 10_000 <= abs(scaled) < 1e9 else f"{scaled:,.4g}"
    return f"{shown} {unit}".replace(" %", "%").rstrip()


def local_time(moment: str) -> str:
    """Write an ISO 8601 time in this machine's zone."""
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"


def utc_time(moment: str) -> str:
    """Write an ISO 8601 time in UTC, for a reader whose zone is unknown."""
    return f"{datetime.fromisoformat(moment).astimezone(UTC):%-d %b %Y, %H:%M} UTC"


def relative_time(moment: str) -> str:
    """Write how far an ISO 8601 time is from now, as in "3 hours ago"."""
    seconds = (clock.now() - datetime.fromisoformat(moment)).total_seconds()
    ages = (counted(int(abs(seconds) / step), unit) for step, unit in _AGES if abs(seconds) >= step)
    age = next(ages, None)
    return "just now" if age is None else f"{age} ago" if seconds > 0 else f"in {age}"


def short_id(record_id: str) -> str:
    """Return the start of an id, which commands accept in its place."""
    return record_id[:8]


def short_revision(revision: str, beside: Iterable[str] = ()) -> str:
    """Return the start of a commit's hash, unless a revision shown `beside` it starts alike.

    Any other name of a revision stays whole.
    """
    start = revision[:8]
    # Seven digits, since git's short hashes have no more.
    has_twin = any(other != revision and other[:7] == start[:7] for other in beside)
    return start if FULL_HASH.fullmatch(revision) and not has_twin else revision


def task_state(task: Mapping[str, Any]) -> str:
    """Return a task's state, or "partial" if it ended with a part of its work undone."""
    return "partial" if task["partial_reason"] else str(task["state"])


def words(name: str) -> str:
    """Return the label of a state or a field, such as "Needs an answer" for `needs_input`."""
    text = " ".join(_SHORT_FORMS.get(part, part) for part in re.split(r"[_.]", name))
    return _WORDS.get(name) or text[:1].upper() + text[1:]


def spaced(name: str) -> str:
    """Return the API's name of a state with spaces, for use inside a sentence."""
    return name.replace("_", " ")


def verdict(is_verified: bool) -> str:
    """Return the verdict on a change."""
    return "Verified" if is_verified else "Not verified"


def tone(state: str) -> Tone:
    """Return what kind of news a state or a verdict is, which decides its colour."""
    return _TONES.get(state, "plain")


@dataclass(frozen=True)
class Measure:
    """The field of a result by which a goal is shown."""

    field: str
    name: str
    # A time or a price, of which less is better. The others are shares.
    is_amount: bool = False


_SCORE = Measure("score", "Score")
_MEASURES = {
    "reliability": Measure("reliability", "Answered"),
    "latency": Measure("latency_ms", "Latency", is_amount=True),
    "cost": Measure("cost_usd", "Cost per case", is_amount=True),
}


def measure_of(goal: str | None) -> Measure:
    """Return the measure of a goal."""
    return _MEASURES.get(goal or "", _SCORE)
