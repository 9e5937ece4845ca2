"""Whether a change that aims at something else has left quality intact."""

from collections import defaultdict
from collections.abc import Sequence
from math import ceil, log
from statistics import fmean

from app.core.text import counted
from app.stats import lower_bound
from schemas.verdicts import GuardrailResult

DEFAULT_MARGIN = 0.10


def quality_guardrail(
    units: Sequence[str],
    baseline: Sequence[float | None],
    candidate: Sequence[float | None],
    margin: float = DEFAULT_MARGIN,
) -> GuardrailResult:
    """Scores run from 0 to 1. A case that is unscored only for the candidate counts as 0."""
    by_unit = defaultdict(list)
    for unit, before, after in zip(units, baseline, candidate, strict=True):
        if before is not None:
            by_unit[unit].append((after or 0.0) - before)
    changes = [change for unit in by_unit.values() for change in unit]
    if not changes:
        reason = "No case could be scored, so the change in quality is unknown."
        return GuardrailResult(margin >= 1, None, None, margin, 0, reason)
    change = fmean(changes)
    # The bound weighs units alike, so it could overlook the loss of one large group.
    bound = min(change, lower_bound([fmean(unit) for unit in by_unit.values()]))
    holds = bound > -margin or margin >= 1
    reason = (
        f"Quality changed by {100 * change:+.1f} points on {counted(len(changes), 'case')}. Its "
        f"95% lower bound is {100 * bound:+.1f}, {'and' if holds else 'but'} must be above "
        f"{-100 * margin:+.1f}."
    )
    return GuardrailResult(holds, change, bound, margin, len(changes), reason)


def fewest_units(margin: float) -> int:
    """With fewer, not even a candidate that changes no score can clear the margin."""
    return ceil(log(0.05) / log(1 - margin)) if margin < 1 else 0
