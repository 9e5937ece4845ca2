"""Says what a verdict rests on, and what else a change costs."""

from app.config import AgentConfig
from app.core.text import counted
from app.domain.changes import Means
from app.domain.datasets import Dataset, Split
from app.domain.improvements.agreement import JudgeCheck
from app.domain.search import COST, LATENCY, Goal, Plan
from schemas.verdicts import VerdictBasis

_UNCHECKED, _CHECKED = "that no person has checked", "that people have checked"
_NOT_YET_CHECKED = "that does not yet count as checked"
_LARGE_CHANGE = 0.25
# A smaller difference is the noise of starting a process or reading a pipe.
_LEAST_MILLISECONDS = 5


def basis_of(dataset: Dataset, has_judge: bool, has_scorer: bool) -> VerdictBasis:
    """Return what the scores of these cases rest on."""
    if has_judge:
        return VerdictBasis.JUDGE
    if not has_scorer:
        return VerdictBasis.NONE
    if not dataset.is_labelled:
        return VerdictBasis.RULE
    return VerdictBasis.MODEL_LABELS if dataset.model_labelled else VerdictBasis.LABELS


def describe_basis(basis: VerdictBasis, config: AgentConfig, dataset: Dataset) -> str:
    """Return sentences that name the basis, and the columns that the cases came from."""
    labels = f"the expected answers of {dataset.title}"
    if dataset.model_labelled:
        share = f"{dataset.model_labelled:,} of {dataset.case_count:,}"
        labels = f"model labels ({share} in {dataset.title})"
    against = f"against {labels}." if dataset.is_labelled else "without expected answers."
    judge = f"Scores are by a judge ({config.judge})"
    sentence = {
        VerdictBasis.JUDGE: f"{judge} {_UNCHECKED}, {against}",
        VerdictBasis.CHECKED_JUDGE: f"{judge} {_CHECKED}, {against}",
        VerdictBasis.RULE: f"Scores are by the {config.scorer} scorer, without expected answers.",
        VerdictBasis.NONE: "No answer was scored.",
    }.get(basis, f"Scores are by the {config.scorer} scorer, against {labels}.")
    roles = {"input": "the input", "expected": "the expected answer", "group": "the group"}
    columns = vars(dataset.columns) if dataset.columns else {}
    taken = [
        f"`{name}` as {words}"
        for role, words in roles.items()
        # A column that has Ratchet's own name for its role was no guess.
        if (name := columns.get(role)) and name not in (role, f"{role}_tools")
    ]
    return f"{sentence} Columns taken: {', '.join(taken)}." if taken else sentence


def with_check(reason: str, check: JudgeCheck) -> str:
    """Return a verdict's reason with its judge described as reviews have left it."""
    words = _CHECKED if check.is_checked else _NOT_YET_CHECKED if check.reviews else _UNCHECKED
    return reason.replace(_CHECKED, _UNCHECKED).replace(_UNCHECKED, words)


def as_of_a_commit(reason: str) -> str:
    """Return a verdict's reason in words that stay true when people review its judge later."""
    return reason.replace(_UNCHECKED, "that no person had checked when this commit was made")


def describe_samples(plan: Plan, dataset: Dataset) -> str:
    """Return a sentence on the splits of which the plan took a sample.

    It does not blame the limits, since a Go that stops early leaves calls unspent.
    """
    used = {Split.VALIDATION: plan.validation_cases, Split.HOLDOUT: plan.holdout_cases}
    samples = [
        f"{count:,} of the {counted(dataset.split_counts[split], f'{split} case')}"
        for split, count in used.items()
        if count < dataset.split_counts[split]
    ]
    return f"Ratchet used a sample: {' and '.join(samples)}." if samples else ""


def describe_side_effects(goal: Goal, before: Means, after: Means) -> str:
    """Return a sentence for each change of over a quarter in cost or latency, beside the goal."""
    sentences = []
    for other, least in ((COST, 0), (LATENCY, _LEAST_MILLISECONDS)):
        old, new = getattr(before, other.field), getattr(after, other.field)
        if other is goal or old is None:
            continue
        if new is None and other is COST:
            sentences.append(f"Its mean cost is unknown, and the baseline's is {other.show(old)}.")
        elif new is not None and abs(new - old) > max(_LARGE_CHANGE * old, least):
            sentences.append(
                f"{other.noun.capitalize()} {_change(old, new)}, from {other.show(old)} to "
                f"{other.show(new)}."
            )
    return " ".join(sentences)


def _change(old: float, new: float) -> str:
    if not old:
        return "rose"
    if new >= 2 * old:
        return f"rose to {round(new / old, 1):,g} times the baseline's"
    return f"{'rose' if new > old else 'fell'} by {abs(new - old) / old:.0%}"
