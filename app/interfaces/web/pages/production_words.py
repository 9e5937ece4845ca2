"""How the production pages name measurements, and write their values."""

import re
from datetime import datetime

from app.core.database import Json
from app.domain.production import METRIC_SPECS, Metric
from app.interfaces.web.formats import UNKNOWN, usd
from app.interfaces.web.routing import web

# As the forms label them.
_SETTINGS = {
    "current_hours": "the window",
    "reference_hours": "the reference period",
    "min_samples": "the fewest traces",
    "min_coverage": "the least coverage",
    "settle_minutes": "the rollout time",
    "max_traces": "pull limit",
    "catch_up_days": "the days to catch up",
    "unset_is_ok": "“A run without a status succeeded”",
    "allow_brain_reviews": "“Count the model's reviews”",
    "model_cost_usd": "the model cost",
}
_SETTING_OR_CODE = re.compile(rf"`[^`]*`|\b({'|'.join(_SETTINGS)})\b")
_LONG_HASH = re.compile(r"\b([0-9a-f]{8})[0-9a-f]{32}\b")


@web.app_template_filter()
def measured(definition: Json) -> str:
    """Of a definition, or of a record that carries its measurement's name."""
    metric, aggregation = definition["metric"], definition.get("aggregation", "mean")
    usual, spec = f"{metric}:{aggregation}", METRIC_SPECS[Metric(metric)]
    name = definition.get("name") or f"{usual}:{definition.get('score_key') or ''}"
    if not f"{name}:".startswith(f"{usual}:"):
        return name
    title = spec.title if spec.is_share else f"{aggregation} {spec.title}"
    if metric == Metric.QUALITY and (score_key := name[len(usual) + 1 :]):
        title += f" ({score_key})"
    return title if aggregation == "p95" else title.capitalize()[0] + title[1:]


@web.app_template_filter()
def unit(metric: str) -> str:
    return METRIC_SPECS[Metric(metric)].unit


@web.app_template_filter()
def amount(value: float | None, metric: str) -> str:
    if value is None:
        return UNKNOWN
    if unit(metric) == "USD" and 1e-4 <= abs(value) < 1e9:
        return usd(value)
    scaled = value * 100 if unit(metric) == "%" else value
    shown = f"{scaled:,.0f}" if 10_000 <= abs(scaled) < 1e9 else f"{scaled:,.4g}"
    return f"{shown} {unit(metric)}".replace(" %", "%").rstrip()


@web.app_template_filter()
def interval(side: Json, metric: str) -> str:
    low, high = (side[end] is not None and amount(side[end], metric) for end in ("low", "high"))
    if low and high:
        return f"{low} to {high}"
    return f"at least {low}" if low else f"at most {high}" if high else "no bounds yet"


@web.app_template_test()
def past_a_change(comparison: Json, deployment: Json) -> bool:
    """Whether its reference is a window after the deployment, as it is once one has changed."""
    times = (
        deployment["deployed_at"],
        comparison["reference"]["until"],
        comparison["current"]["since"],
    )
    if not all(times):
        return False
    deployed, reference_ends, current_starts = map(datetime.fromisoformat, times)
    return deployed < reference_ends <= current_starts


@web.app_template_filter()
def plainly(text: str) -> str:
    """A verdict's text names settings as the API does, and commits in full."""
    text = _LONG_HASH.sub(r"`\1`", text) if "`" not in text else text
    return _SETTING_OR_CODE.sub(lambda found: _SETTINGS.get(found[0], found[0]), text)
