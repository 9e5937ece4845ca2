"""Finds finalists that move the measure by doing less of the job. It needs no further calls."""

from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import fmean

from app.core.text import as_text
from app.domain.datasets import Case, wording
from app.domain.execution import Rollout, tool_uses
from app.domain.search import RELIABILITY, Objective, Rollouts
from app.stats import clearly_behind

_MOSTLY = 0.75
_NEARLY_ALL = 0.9
_PASS_MARK = 0.5


def find_shortcut(
    objective: Objective,
    cases: Sequence[Case],
    baseline: Rollouts,
    finalist: Rollouts,
    has_judge: bool,
) -> str | None:
    """Return how the finalist gains without doing the job better, if it does."""
    is_quality_waived = objective.guards_quality and objective.margin >= 1
    if not is_quality_waived and _is_constant(objective, cases, baseline, finalist, has_judge):
        return (
            "It gives nearly every case the same answer, whatever the input. If that answer is "
            "right for most cases, add cases that need another."
        )
    if objective.goal is RELIABILITY and not is_quality_waived and _hides(baseline, finalist):
        return (
            "Where the baseline fails, it gives one fixed answer that earns no score. That hides "
            "the failures, and mends none. To accept a fallback answer, set quality_margin to 1."
        )
    if objective.goal.is_amount and _gains_on_repeats_only(objective, baseline, finalist):
        return (
            "It gains only when it is asked the same case again, as with a cache. The first run of "
            "each case does not reach the gain."
        )
    return None


def _is_constant(
    objective: Objective,
    cases: Sequence[Case],
    baseline: Rollouts,
    finalist: Rollouts,
    has_judge: bool,
) -> bool:
    answers = _answers(finalist)
    usual, count = Counter(answers).most_common(1)[0]
    if usual is None or count < _MOSTLY * len(answers):
        return False
    outcomes = Counter(
        (answer == usual, rollout.quality > _PASS_MARK)
        for answer, rollout in zip(answers, finalist, strict=True)
        if rollout.quality is not None
    )
    found, missed = outcomes[False, True], outcomes[True, False]
    if not outcomes:
        ignores_input = count >= _NEARLY_ALL * len(answers)
    elif missed:
        # Where one label is common, a good agent mostly gives it too, but finds the rare ones.
        ignores_input = found < missed / 4
    elif has_judge:
        labels = [it.expected for it, answer in zip(cases, answers, strict=True) if answer == usual]
        fits_one_label = None not in labels and len(set(map(as_text, labels))) == 1
        ignores_input = count >= (len(answers) if fits_one_label else _NEARLY_ALL * len(answers))
    else:
        # A command that takes one output for many labels looks at something else, such as a file.
        ignores_input = count == len(answers) and len({as_text(it.expected) for it in cases}) == 1
    if not ignores_input:
        return False
    if objective.goal.field != "score":
        return _answers(baseline).count(usual) < _NEARLY_ALL * count
    pairs = zip(answers, objective.pairs(baseline, finalist), strict=True)
    winners = [answer for answer, pair in pairs if pair and objective.gain(pair) > 0]
    return winners.count(usual) > len(winners) / 2


def _answers(rollouts: Rollouts) -> list[Hashable]:
    """Return what each rollout said and did. Steps are loaded only where the words are alike."""
    said = [None if each.text is None else wording(each.output) for each in rollouts]
    usual, count = Counter(said).most_common(1)[0]
    if count < _MOSTLY * len(said):
        return [words and (words, ()) for words in said]
    return [
        words and (words, _calls(each) if words == usual else ())
        for words, each in zip(said, rollouts, strict=True)
    ]


def _calls(rollout: Rollout) -> Hashable:
    return tuple((use.name, as_text(use.arguments)) for use in tool_uses(rollout.steps))


def _hides(baseline: Rollouts, finalist: Rollouts) -> bool:
    """Whether the failures that it ends became one answer, which it gives nowhere else."""
    pairs = list(zip(baseline, finalist, strict=True))
    mended = [after for before, after in pairs if before.has_failed and after.reliability == 1]
    if not mended or any(after.quality for after in mended):
        return False
    # A fallback may quote the error or the input, so only its start is compared.
    usual, count = Counter(wording(after.output)[:3] for after in mended).most_common(1)[0]
    ordinary = [wording(before.output)[:3] for before in baseline if before.reliability == 1]
    is_scored = all(after.quality is not None for after in mended)
    return count >= _MOSTLY * len(mended) and (is_scored or usual not in ordinary)


def _gains_on_repeats_only(objective: Objective, baseline: Rollouts, finalist: Rollouts) -> bool:
    firsts = [[each.runs[0] for each in side] for side in (baseline, finalist)]
    pairs = zip(objective.pairs(*firsts), objective.pairs(baseline, finalist), strict=True)
    gains = [
        (objective.gain(first), objective.gain(mean)) for first, mean in pairs if first and mean
    ]
    if not clearly_behind([first - mean for first, mean in gains]):
        return False
    first, mean = (fmean(column) for column in zip(*gains, strict=True))
    return first < mean / 2
