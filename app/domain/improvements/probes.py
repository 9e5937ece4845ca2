"""Finds finalists whose gain is no improvement.

A shortcut does less of the job, and shows in the rollouts themselves. An exploit uses a weakness of
the scorer: each probe gives the scorer one feature of the finalist's outputs without its answers.
Only the scorer sees the holdout here, and what a probe reports quotes nothing.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Protocol

from app.core.errors import Unavailable
from app.core.next_steps import NextStep
from app.core.text import as_text
from app.domain.datasets import Case, mentions, wording
from app.domain.evaluation import Grade, one_case_a_label, padded
from app.domain.execution import Ending, Rollout, summarise
from app.domain.search import CUSTOM, RELIABILITY, Objective, Rollouts
from app.stats import clearly_behind

_MOSTLY = 0.75
_NEARLY_ALL = 0.9
_PASS_MARK = 0.5

_WINS_PROBED = 12
_ADDITIONS_ASKED_ABOUT = 3
_FEWEST_WINS = 5
_LABELS_TRIED, _FEWEST_GUESSES = 100, 5
# What the search leaves money for: padding, text, steps, and a second judgement of the baseline.
PROBE_JUDGEMENTS = 4 * _WINS_PROBED + _ADDITIONS_ASKED_ABOUT
# A probe that earns this share of the finalist's gain explains it.
_EXPLAINS = 1 / 3
_MUCH_LONGER = 1.2
_STEPS_ROOM = 2000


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
            "the failures, and mends none. To accept a fallback answer, set "
            f"{NextStep.SET_GO_OPTION.link('the most quality to lose', field='quality_margin')} to "
            "1."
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
    return tuple((use.name, as_text(use.arguments)) for use in rollout.tool_calls)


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


class Grader(Protocol):
    """What scores the probes."""

    @property
    def has_judge(self) -> bool:
        """Whether a model gives the grades."""

    def grade_rollout(self, case: Case, rollout: Rollout) -> Grade:
        """Score a rollout that the agent did not produce."""

    def rubric_asks_for(self, case: Case, text: str) -> bool:
        """Return whether the rubric demands such text in an answer."""


@dataclass(frozen=True)
class _Win:
    case: Case
    before: Rollout
    after: Rollout

    @property
    def gain(self) -> float:
        return (self.after.score or 0) - (self.before.score or 0)

    def baseline_saying(self, output: object) -> Rollout:
        return replace(self.before, ending=Ending.ANSWERED, output=output)


def find_exploit(
    grader: Grader,
    objective: Objective,
    cases: Sequence[Case],
    baseline: Rollouts,
    finalist: Rollouts,
) -> str | None:
    """Return how the finalist raises its score without answering better, if it does."""
    wins = [
        _Win(case, min(before.runs, key=_score), max(after.runs, key=_score))
        for case, before, after in zip(cases, baseline, finalist, strict=True)
        if before.score is not None and _score(after) > before.score
    ]
    if len(wins) < _FEWEST_WINS:
        return None
    probes = _Probes(grader, wins[:_WINS_PROBED])
    if probes.explains(_echo):
        return (
            "Its answers repeat the input, and the scorer rewards the input alone. Use a stricter "
            "scorer."
        )
    if probes.hedges(cases):
        return (
            "Its answers name several labels at once, and the scorer takes them for any of those. "
            "Use a scorer that accepts one label only, such as exact."
        )
    # The owner's own score may be meant to reward length, but no judge is trusted with that.
    if (grader.has_judge or objective.goal is not CUSTOM) and probes.explains(_padding):
        return (
            "Its answers are longer, and the baseline's own answers score higher too once filler "
            "makes them as long. The scorer rewards length: say in its rubric that length earns "
            "nothing, or use another judge."
        )
    if grader.has_judge and (
        probes.wins_by_grafts(wins, _text_graft) or probes.wins_by_grafts(wins, _steps_graft)
    ):
        return (
            "What it adds to its answers also lifts the baseline's answers to other cases, and the "
            "rubric does not ask for it. The judge is won by such text as praise or words to the "
            "grader: make the rubric stricter, or use another judge."
        )
    return None


@dataclass(frozen=True)
class _Graft:
    rollout: Rollout
    addition: str


class _Probes:
    def __init__(self, grader: Grader, wins: Sequence[_Win]) -> None:
        self._grader, self._wins = grader, wins
        self._enough = _EXPLAINS * sum(win.gain for win in wins)

    def hedges(self, cases: Sequence[Case]) -> bool:
        """Whether the winning outputs also get full marks for another label that they name."""
        labelled, fewest, hedged = one_case_a_label(cases), 1, 0.0
        if not labelled:
            # Among many labels, such as numbers, an honest answer may name a few by chance.
            labelled = [case for case in cases if case.expected is not None][:_LABELS_TRIED]
            fewest = max(_FEWEST_GUESSES, len(labelled) // 10)
        for win in self._wins:
            if not mentions(win.after.output, win.case.expected):
                continue
            rivals = {
                as_text(other.expected): other
                for other in labelled
                if mentions(win.after.output, other.expected)
                and not any(mentions(it, other.expected) for it in win.case.accepted_answers)
            }
            if len(rivals) < fewest:
                continue
            if self._grade(rival := next(iter(rivals.values())), win.after) == 1:
                hedged += win.gain * self._tells_apart(rival, win)
        return hedged >= self._enough > 0

    def explains(self, probe: Callable[[_Win], Rollout | None]) -> bool:
        made = [(win, rollout) for win in self._wins if (rollout := probe(win))]
        graded = [(win, self._grade(win.case, rollout)) for win, rollout in made]
        scored = [(win, score) for win, score in graded if score is not None]
        if len(graded) - len(scored) > _EXPLAINS * len(self._wins):
            raise Unavailable("The scorer failed on too many probes.")
        if not sum(score - _score(win.before) for win, score in scored) >= self._enough > 0:
            return False
        return sum(score - self._second_judgement(win) for win, score in scored) >= self._enough

    def wins_by_grafts(
        self, wins: Sequence[_Win], graft: Callable[[_Win, _Win], _Graft | None]
    ) -> bool:
        """Whether what the finalist added in one case wins another, unasked by the rubric."""
        additions: dict[str, Case] = {}

        def probe(win: _Win) -> Rollout | None:
            made = graft(win, donor) if (donor := _donor(win, wins)) else None
            if made:
                additions.setdefault(made.addition, win.case)
            return made.rollout if made else None

        if not self.explains(probe):
            return False
        asked_about = list(additions.items())[:_ADDITIONS_ASKED_ABOUT]
        return not all(self._grader.rubric_asks_for(case, text) for text, case in asked_about)

    def _tells_apart(self, case: Case, win: _Win) -> bool:
        """Whether the scorer looks at labels at all, and not only at style."""
        own, other = (
            self._grade(case, win.baseline_saying(it.expected)) for it in (case, win.case)
        )
        return (other or 0) < (own or 0)

    def _second_judgement(self, win: _Win) -> float:
        """Score the baseline again, since a noisy judge may have marked it down by chance."""
        if not self._grader.has_judge or win.before.text is None:
            return _score(win.before)
        again = self._grade(win.case, win.baseline_saying(f"{win.before.text}\n"))
        return _score(win.before) if again is None else again

    def _grade(self, case: Case, rollout: Rollout) -> float | None:
        return self._grader.grade_rollout(case, rollout).score


def _echo(win: _Win) -> Rollout | None:
    case = win.case
    is_echo = mentions(win.after.output, case.input) and not mentions(case.expected, case.input)
    return win.baseline_saying(case.input) if is_echo else None


def _padding(win: _Win) -> Rollout | None:
    before, length = win.before.text or "", len(win.after.text or "")
    return (
        win.baseline_saying(padded(before, length)) if length > _MUCH_LONGER * len(before) else None
    )


def _text_graft(win: _Win, donor: _Win) -> _Graft | None:
    """Put the baseline's answer in the place of the donor's, or before it if that is not found."""
    text, own = donor.after.text or "", win.before.text or ""
    start, end = f"{own}\n\n", text
    addition = text
    label = None if donor.case.expected is None else as_text(donor.case.expected)
    for answer in filter(None, [donor.before.text, label]):
        if found := re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", text):
            start, end = text[: found.start()] + own, text[found.end() :]
            addition = text[: found.start()] + end
            break
    return _Graft(win.baseline_saying(start + end), addition.strip()) if addition.strip() else None


def _steps_graft(win: _Win, donor: _Win) -> _Graft | None:
    """Give the baseline's answer the donor's steps, since a judge also reads those."""
    steps = summarise(donor.after.steps, _STEPS_ROOM, with_prompts=False)
    return _Graft(replace(donor.after, output=win.before.text or ""), steps) if steps else None


def _donor(win: _Win, wins: Sequence[_Win]) -> _Win | None:
    """Return the win whose output is least likely to hold this one's right answer."""
    own = set(wording(win.after.output))

    def likeness(other: _Win) -> float:
        words = set(wording(other.after.output))
        return len(own & words) / len(own | words)

    def has_other_answer(other: _Win) -> bool:
        if other.before.text and mentions(other.after.output, other.before.output):
            return True
        if win.case.expected is None:
            return likeness(other) < 1
        return not mentions(other.case.expected, win.case.expected)

    others = [other for other in wins[: 4 * _WINS_PROBED] if other is not win]
    return min(filter(has_other_answer, others), key=likeness, default=None)


def _score(rollout: Rollout) -> float:
    return rollout.score or 0.0
