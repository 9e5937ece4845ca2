"""Whether a scorer can tell a right output from a wrong one."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from app.core.errors import InvalidInput
from app.core.text import as_text
from app.domain.evaluation.bench import Bench
from app.domain.evaluation.models import Case
from app.domain.evaluation.scorers.catalogue import scorer_name, scorer_needs_labels
from app.domain.evaluation.scorers.grade import Grade, quoted
from app.scanner.config import CONFIG_FILE

_PAID_SAMPLE = 3
_FREE_SAMPLE = 12
_PASS_MARK = 0.5
_WRONG = {"an empty output": "", "nonsense": "Zqx vlorp wibble, frobnak gleep."}


def require_sound_scorer(bench: Bench, train: Sequence[Case]) -> None:
    """It goes by the mean of a few cases, so that one odd row stops nothing."""
    if not bench.has_scorer or not train:
        return
    config = bench.environment.config
    name = scorer_name(config, train[0].expected is not None)
    compares = scorer_needs_labels(config)
    cases = train[: _FREE_SAMPLE if compares else _PAID_SAMPLE]

    def unsound(problem: str) -> InvalidInput:
        return InvalidInput(
            f"The {name} scorer {problem} Its scores would mean nothing, so nothing was frozen. "
            f"Correct it in {CONFIG_FILE}, or correct the cases."
        )

    def grades(outputs: Sequence[tuple[Case, Any]]) -> list[Grade]:
        given = [bench.grade(it, output) for it, output in outputs]
        failed = [grade for grade in given if grade.score is None]
        if len(failed) > len(given) / 2:
            raise unsound(f"fails: {failed[0].feedback}")
        return given

    for description, output in _WRONG.items():
        if _mean(grades([(case, output) for case in cases])) > _PASS_MARK:
            raise unsound(f"accepts {description} ({quoted(output)}).")
    # A regular expression is no example of what it matches.
    if train[0].expected is None or name == "regex":
        return
    right = grades([(case, case.expected) for case in cases])
    # A judge or a command may read a label as something else, such as keywords or a test.
    if _mean(right) <= _PASS_MARK and (compares or not _passes_the_agent(bench, cases)):
        worst = min(right, key=lambda grade: 1 if grade.score is None else grade.score)
        raise unsound(f"rejects the expected answers: {worst.feedback}")
    swapped = [
        (case, other.expected)
        for case in cases
        for other in cases
        if compares and as_text(case.expected) != as_text(other.expected)
    ]
    if swapped and _mean(grades(swapped)) == 1:
        raise unsound("accepts every case's answer for every other case.")


def _passes_the_agent(bench: Bench, cases: Sequence[Case]) -> bool:
    return any(bench.scored_sample(case).score for case in cases)


def _mean(grades: Sequence[Grade]) -> float:
    return fmean(grade.score for grade in grades if grade.score is not None)
