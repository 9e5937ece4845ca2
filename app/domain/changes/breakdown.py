"""Breaks a revision's scores down by the cases' tags, and by repeated runs."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from app.domain.changes.comparison import PairedComparison
from app.domain.datasets import Case
from app.domain.execution import Rollout
from app.stats import mean_score, pass_hat_k
from schemas.verdicts import PassRate, TagResult

# For each case, the scores of its runs. A run that stayed unscored is left out.
RunScores = Sequence[Sequence[float]]

_MOST_TAGS = 100


def run_scores(runs: Sequence[Rollout], has_scorer: bool) -> list[float]:
    """Return the scores of a case's runs. Without a scorer, an answer scores 1."""
    scores = (run.score if has_scorer else run.reliability for run in runs)
    return [score for score in scores if score is not None]


def results_by_tag(
    cases: Sequence[Case], scores: RunScores, baseline: RunScores | None
) -> list[TagResult]:
    """Return the results of the most common tags, the lowest score first."""
    tagged: dict[str, list[int]] = defaultdict(list)
    sides = [scores if baseline is None else baseline, scores]
    for index, case in enumerate(cases):
        for tag in (case.tags or ()) if all(side[index] for side in sides) else ():
            tagged[tag].append(index)
    results = []
    for tag in sorted(tagged, key=lambda tag: (-len(tagged[tag]), tag))[:_MOST_TAGS]:
        units = [cases[index].unit for index in tagged[tag]]
        before, after = ([fmean(side[index]) for index in tagged[tag]] for side in sides)
        pairs = PairedComparison.of_scores(units, before, after)
        other = None if baseline is None else mean_score(pairs.before, pairs.sizes)
        results.append(TagResult(tag, pairs.scored, mean_score(pairs.after, pairs.sizes), other))
    return sorted(results, key=lambda result: result.score.estimate)


def pass_rates(scores: RunScores, baseline: RunScores | None, repeats: int) -> list[PassRate]:
    """Return pass^1 to pass^repeats, or nothing where each case ran once."""
    own, other = (
        [[score >= 1 for score in runs] for runs in side] for side in (scores, baseline or ())
    )
    ks = range(1, repeats + 1) if repeats > 1 else ()
    return [PassRate(k, pass_hat_k(own, k), pass_hat_k(other, k)) for k in ks]
