"""Doubts a baseline that scores nothing, or fails only in form.

Either is more often a wrong scorer or wrong labels than a bad agent, and a search would then teach
a good agent to print what the labels happen to look like.
"""

from collections.abc import Callable, Sequence

from app.core.text import counted
from app.domain.datasets import Case, mentions
from app.domain.evaluation import one_case_a_label, quoted
from app.domain.execution import Rollout
from app.domain.search.state import SearchState
from app.domain.search.training import Trial

_NOTHING = 0.02
_NEARLY_ALL = 0.9
_FEWEST_FAILURES = 5
# A weak agent often gets none of a few cases right, so training cases make up this many.
_FEWEST_CASES = 25
_SHOWN = 3
_MOST_LOOKED_AT = 12


def baseline_doubt(state: SearchState, compares_text: bool) -> str | None:
    """Return what is odd about the measured baseline, with training outputs that show it."""
    objective, revision = state.objective, state.baseline.revision
    trials = _scored(list(zip(state.cases.validation, state.baseline.validation, strict=True)))
    if not trials or (objective.goal.field != "score" and objective.margin >= 1):
        return None
    labelled = one_case_a_label([*state.cases.train, *state.cases.validation])

    def is_in_form(trial: Trial) -> bool:
        return compares_text and _holds_only_its_label(*trial, labelled)

    def training(count: int, wanted: Callable[[Trial], bool], most: int) -> list[Trial]:
        found: list[Trial] = []
        for case in state.cases.train[:most]:
            if len(found) < count:
                (rollout,) = state.training.run([(revision, case)])
                found += [trial for trial in _scored([(case, rollout)]) if wanted(trial)]
        return found

    failures = [trial for trial in trials if _score(trial) < 1]
    if len(failures) >= _FEWEST_FAILURES and (
        sum(map(is_in_form, failures)) >= _NEARLY_ALL * len(failures)
    ):
        problem = (
            f"The agent fails {len(failures)} of {counted(len(trials), 'validation case')}, but "
            "nearly all of those outputs hold the expected answer in another form."
        )
    elif sum(map(_score, trials)) <= _NOTHING * len(trials) and not training(
        1, lambda trial: _score(trial) > _NOTHING, max(_FEWEST_CASES - len(trials), 0)
    ):
        problem = f"The agent scores next to nothing on {counted(len(trials), 'validation case')}."
    else:
        return None
    shown = training(_SHOWN, lambda trial: _score(trial) < 1, _MOST_LOOKED_AT)
    examples = [_example(*trial, compares_text) for trial in shown]
    return "\n\n".join([f"{problem} The scorer or the expected answers may be wrong.", *examples])


def _scored(trials: Sequence[Trial]) -> list[Trial]:
    """Return those that were answered and scored. A crash says nothing of the scorer."""
    return [(case, it) for case, it in trials if it.text is not None and it.score is not None]


def _score(trial: Trial) -> float:
    return trial[1].score or 0.0


def _holds_only_its_label(case: Case, rollout: Rollout, labelled: Sequence[Case]) -> bool:
    expected, output = case.expected, rollout.output
    if expected is None:
        return False
    if isinstance(expected, dict):
        return all(mentions(output, value) for value in expected.values())
    rivals = [other.expected for other in labelled if not mentions(expected, other.expected)]
    return mentions(output, expected) and not any(mentions(output, rival) for rival in rivals)


def _example(case: Case, rollout: Rollout, compares_text: bool) -> str:
    lines = [f"Input: {quoted(case.input)}", f"Output: {quoted(rollout.output)}"]
    if case.expected is not None:
        lines.append(f"Expected: {quoted(case.expected)}")
    if case.expected is None or not compares_text:
        lines.append(f"Scorer: {rollout.feedback}")
    return "\n".join(lines)
