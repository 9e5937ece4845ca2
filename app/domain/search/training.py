"""Finds the training cases that a candidate does badly on, and describes them for a brain."""

import random
from collections.abc import Callable, Sequence

from app.core.text import as_text, shorten
from app.domain.datasets import Case
from app.domain.evaluation import quoted
from app.domain.execution import Rollout, summarise, transcript
from app.domain.search.blame import Blame
from app.domain.search.objective import Objective

Trial = tuple[Case, Rollout]
Run = Callable[[str, Sequence[Case]], list[Rollout]]

_SHOWN_CHARACTERS = 2000
_STEPS_ROOM = 6000
_MOST_LOOKED_AT = 4


class Training:
    """Goes through the training cases in a random order."""

    def __init__(self, cases: Sequence[Case], objective: Objective, run: Run, seed: int) -> None:
        self._queue = random.Random(seed).sample(list(cases), len(cases))
        self._objective, self._run = objective, run

    def most_runs(self, count: int) -> int:
        """Return the most runs that `failures` makes to find so many."""
        return min(_MOST_LOOKED_AT * count, len(self._queue))

    def failures(self, revision: str, count: int) -> list[Trial]:
        """Return up to so many runs with room for a gain, and one without.

        Each call goes on with the cases after those of the last.
        """
        bad: list[Trial] = []
        good: list[Trial] = []
        left = self.most_runs(count)
        while batch := self._queue[: min(count - len(bad), left)]:
            self._queue, left = self._queue[len(batch) :] + batch, left - len(batch)
            for trial in zip(batch, self._run(revision, batch), strict=True):
                rollout = self._objective.read(*trial)
                if self._objective.is_scored(rollout):
                    (good if self._objective.is_best(rollout) else bad).append(trial)
        return bad + good[:1]

    def describe(self, case: Case, rollout: Rollout, blame: Blame | None = None) -> dict[str, str]:
        """Return a run as headings with their texts, for the brain."""
        output = rollout.text
        record = {
            "Input": as_text(case.input),
            "Output": f"(The program {rollout.error}.)" if output is None else output,
            "Feedback": " ".join(filter(None, self._feedback(case, rollout))) or "It answered.",
        }
        if blame and blame.finding:
            record["Where it went wrong"] = blame.finding
        if output is None and rollout.log:
            record["End of its log"] = rollout.log[-_SHOWN_CHARACTERS:]
        record = {name: shorten(text, _SHOWN_CHARACTERS) for name, text in record.items()}
        steps = summarise(rollout.steps, _STEPS_ROOM, focus=blame.step if blame else None)
        steps = steps or transcript(rollout, _STEPS_ROOM)
        return {**record, "Steps": steps} if steps else record

    def _feedback(self, case: Case, given: Rollout) -> list[str | None]:
        goal, rollout = self._objective.goal, self._objective.read(case, given)
        lines = ["It crashed or timed out." if rollout.has_failed else None]
        if (value := self._objective.value(rollout)) is not None and goal.is_amount:
            tokens = f" and {rollout.tokens:,.0f} tokens" if rollout.tokens else ""
            lines.append(f"It took {goal.show(value)}{tokens}.")
        if rollout.score is not None and (
            0 < rollout.score < 1 or rollout.quality != rollout.score
        ):
            lines.append(f"Score: {rollout.score:.2g} of 1.")
        if rollout.quality == 1:
            lines.append("Correct.")
        elif rollout.quality is not None:
            # A long answer is shortened there. `contains` quotes the parts of a list one by one.
            parts = case.expected if isinstance(case.expected, list) else []
            is_quoted = any(
                short in (rollout.feedback or "") and "…" not in short
                for short in map(quoted, [case.expected, *parts])
            )
            lines.append("Wrong." if rollout.quality == 0 else None)
            if case.expected is not None and not is_quoted:
                lines.append(f"The right answer is: {as_text(case.expected)}")
        return list(dict.fromkeys([*lines, rollout.feedback]))
