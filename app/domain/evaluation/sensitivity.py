"""Whether an agent behaves differently when it is broken, beyond its own noise."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import cycle, islice
from statistics import fmean

from app.domain.datasets import Case
from app.domain.evaluation.breakage import Broken
from app.domain.execution import Ending, Rollout

# A revision, a case, and which independent run of it.
Sampler = Callable[[str, Case, int], Rollout]

# A bet on each pair of fresh runs. Without a real difference a win is as likely as a loss, so the
# stake grows 60-fold with a chance of at most 1 in 60 (Ville's inequality). Seven wins do it.
_WIN, _LOSS, _CONVINCED, _HOPELESS = 1.8, 0.2, 60, 0.1
_MOST_PAIRS = 24
_MOST_TIES_AT_FIRST = 4
_COMPARED_CHARACTERS = 300


def behaves_differently(
    sample: Sampler, baseline: str, variants: Sequence[Broken], cases: Sequence[Case]
) -> bool:
    """First by plain signs, which take few calls, and only then by a test."""
    for variant in variants:
        for case in cases:
            usual, broken = sample(baseline, case, 0), sample(variant.revision, case, 0)
            if _shows(broken, variant) and not _shows(usual, variant):
                return True
    return any(
        _wins_bets(sample, baseline, variant.revision, cases, 2 + number * _MOST_PAIRS)
        for number, variant in enumerate(variants)
    )


def differ(first: Rollout, second: Rollout) -> bool:
    """An outage is no behaviour."""
    is_known = not (first.is_missing or second.is_missing)
    return is_known and (first.ending, first.text) != (second.ending, second.text)


def _shows(result: Rollout, variant: Broken) -> bool:
    mark, *file_names = variant.telltales
    text = f"{result.text} {result.error} {result.log}"
    has_failed = result.ending in (Ending.ERROR, Ending.EXITED)
    return mark in text or (has_failed and any(name in text for name in file_names))


def _wins_bets(
    sample: Sampler, baseline: str, broken: str, cases: Sequence[Case], first_run: int
) -> bool:
    """The first runs say where to look and what to expect. Only later ones count as evidence."""
    leads = [case for case in cases if differ(sample(baseline, case, 0), sample(broken, case, 0))]
    stake, ties = 1.0, 0
    for run, case in enumerate(islice(cycle(leads), _MOST_PAIRS), first_run):
        usual = [sample(baseline, case, 0), sample(baseline, case, 1)]
        sign = sample(broken, case, 0)
        pair = [sample(baseline, case, run), sample(broken, case, run)]
        own, other = (
            _likeness(result, sign) - fmean(_likeness(result, each) for each in usual)
            for result in pair
        )
        if own == other or not differ(*pair):
            ties += 1
        else:
            stake *= _WIN if other > own else _LOSS
        if stake >= _CONVINCED or stake < _HOPELESS or (ties >= _MOST_TIES_AT_FIRST and stake <= 1):
            break
    return stake >= _CONVINCED


def _likeness(first: Rollout, second: Rollout) -> float:
    if first.ending is not second.ending or first.text == second.text:
        return float(first.ending is second.ending)
    texts = ((result.text or "")[:_COMPARED_CHARACTERS] for result in (first, second))
    # Below 1, since they differ somewhere.
    return 0.9 * SequenceMatcher(None, next(texts), next(texts), autojunk=False).ratio()
