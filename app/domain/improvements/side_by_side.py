"""Checks a gain in a judge's scores, by having that judge compare the two sides directly.

A judge that grades each run alone can drift between the sides. A comparison can veto, never verify.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from app.core.database import transaction
from app.core.text import counted
from app.domain.evaluation import Evaluation
from app.domain.improvements.models import Improvement
from app.domain.improvements.pairs import draw_pairs
from app.domain.tasks import BudgetSpent
from app.stats import clearly_behind
from schemas.verdicts import ProbeResult

_COMPARED_PAIRS = 40
# What the search leaves money for: each pair in both orders.
COMPARING_JUDGEMENTS = 2 * _COMPARED_PAIRS
_FEWEST_WINS = 5
_LEAST_ANSWERED = 2 / 3


def compare_sides(evaluation: Evaluation, improvements: Sequence[Improvement]) -> None:
    """Withdraw the verdict of each verified finalist whose gain is gone in direct comparison."""
    for record in improvements:
        if not record.verified:
            continue
        evaluation.report("Comparing the sides")
        result, sentence = _compared(evaluation, record)
        if result is ProbeResult.PASSED:
            record.reason = f"{record.reason} {sentence}"
            continue
        assert record.holdout
        record.holdout = replace(record.holdout, probes=result)
        record.reason = f"{sentence} By the scores alone: {record.reason}"
        record.set_verified(False, improvements)


def _compared(evaluation: Evaluation, record: Improvement) -> tuple[ProbeResult, str]:
    with transaction() as session:
        drawn = draw_pairs(session, record, random.Random(str(record.attempt_id)))
        pairs = list(islice((pair for pair in drawn if not pair.is_alike), _COMPARED_PAIRS))
    unfinished = "The judge could not compare the candidate with the baseline."
    try:
        preferences = evaluation.preferences([(it.case, it.baseline, it.candidate) for it in pairs])
    except BudgetSpent as limit:
        return ProbeResult.UNFINISHED, f"{unfinished} The task reached {limit}. Raise it."
    known = [(pair, it) for pair, it in zip(pairs, preferences, strict=True) if it is not None]
    if len(known) < _LEAST_ANSWERED * len(pairs):
        return ProbeResult.UNFINISHED, f"{unfinished} Try again when it works."
    views = [preference for _, preference in known]
    of_wins = [preference for pair, preference in known if pair.scored > 0]
    tally = (
        f"Shown both sides of {counted(len(views), 'case')} in both orders, the judge preferred "
        f"the candidate in {views.count(1)} and the baseline in {views.count(-1)}."
    )
    if clearly_behind(views) or (len(of_wins) >= _FEWEST_WINS and sum(of_wins) <= 0):
        return ProbeResult.FAILED, f"The gain does not hold in direct comparison. {tally}"
    return ProbeResult.PASSED, tally
