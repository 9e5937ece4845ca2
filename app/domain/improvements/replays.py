"""Says how often a replay lacked a tool's result, and withdraws a gain that rests on that."""

from dataclasses import replace

from app.core.text import counted
from app.domain.execution import lacked_a_result
from app.domain.improvements.verdict import HoldoutVerdict
from app.domain.search import Objective, Rollouts

_UNFAIR = (
    "The candidate gained on the holdout, but mostly where the replay could not answer a tool call "
    "of the baseline. Only a run of the application can compare them there."
)


def with_unrecorded_calls(
    verdict: HoldoutVerdict, objective: Objective, baseline: Rollouts, finalist: Rollouts
) -> HoldoutVerdict:
    """Return the verdict, with the cases in which each side made a call that was not recorded."""
    before, after = (list(map(lacked_a_result, side)) for side in (baseline, finalist))
    if not any(before + after):
        return verdict
    gains = [objective.gain(pair) if pair else 0 for pair in objective.pairs(baseline, finalist)]
    doubtful = sum(max(gain, 0) for gain, lacked in zip(gains, before, strict=True) if lacked)
    is_unfair = verdict.verified and doubtful > sum(gains) / 2
    counts = (
        "A tool call that the recording does not hold got an error, in "
        f"{counted(sum(before), 'case')} of the baseline and {sum(after):,} of the candidate."
    )
    reason = f"{_UNFAIR if is_unfair else verdict.reason} {counts}"
    return replace(verdict, verified=verdict.verified and not is_unfair, reason=reason)
