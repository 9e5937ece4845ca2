"""Says how each part of a holdout from traces fared."""

from collections.abc import Sequence
from dataclasses import replace

from app.core.text import counted
from app.domain.datasets import PART_NAMES, Case, CasePart
from app.domain.improvements.verdict import HoldoutVerdict
from app.domain.search import Objective, Rollouts
from app.stats import sign_flip_p_value
from schemas.verdicts import PartResult

_ALPHA = 0.05
_MIX = (
    "The cases were chosen to hold more {name} than a random sample would, so the overall gain is "
    "not the gain on all traffic."
)


def has_focus(cases: Sequence[Case]) -> bool:
    """Return whether some cases were drawn because their runs had gone wrong."""
    return any(case.part not in (None, CasePart.ORDINARY, CasePart.RARE_KIND) for case in cases)


def with_parts(
    verdict: HoldoutVerdict,
    objective: Objective,
    cases: Sequence[Case],
    baseline: Rollouts,
    finalist: Rollouts,
) -> HoldoutVerdict:
    """Add each part's result to a verdict, and withdraw it if the ordinary runs got worse.

    Most traffic is ordinary, so a loss there can outweigh a larger gain on the focus.
    """
    parts = [part for part in CasePart if any(case.part is part for case in cases)]
    if parts in ([], [CasePart.ORDINARY]):
        return verdict
    results, sentences, harm = [], [], None
    for part in parts:
        own = [at for at, case in enumerate(cases) if case.part is part]
        sides = ([side[at] for at in own] for side in (baseline, finalist))
        pairs = objective.compare([cases[at].unit for at in own], *sides)
        if not (intervals := pairs.intervals()):
            continue
        before, after, gain = intervals
        results.append(PartResult(part.value, pairs.scored, before.estimate, after.estimate, gain))
        old, new = (objective.goal.show(side.estimate) for side in (before, after))
        change = f"stayed at {old}" if old == new else f"went from {old} to {new}"
        sentences.append(
            f"On {counted(pairs.scored, 'case')} from {PART_NAMES[part]}, {objective.goal.noun} "
            f"{change}."
        )
        losses = [-each for each in pairs.differences]
        is_large = -gain.estimate > objective.margin * pairs.scale + 1e-9
        is_shown = objective.margin < 1 and sign_flip_p_value(losses, _ALPHA) <= _ALPHA
        if part is CasePart.ORDINARY and (is_large or is_shown):
            harm = "The candidate gained on the holdout, but made ordinary runs worse."
    if CasePart.ORDINARY not in parts:
        sentences.append("No ordinary run was among the cases.")
    sentences.append(_MIX.format(name=PART_NAMES[parts[0]]))
    reason = harm if harm and verdict.verified else verdict.reason
    return replace(
        verdict,
        verified=verdict.verified and not harm,
        reason=" ".join([reason, *sentences]),
        comparison=replace(verdict.comparison, parts=results),
    )
