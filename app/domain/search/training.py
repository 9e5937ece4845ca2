"""Finds the training cases that a candidate does badly on, and describes them for a brain."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from uuid import UUID

from app.core.text import as_text, shorten
from app.domain.datasets import Case
from app.domain.evaluation import quoted
from app.domain.execution import Rollout, summarise, transcript
from app.domain.search.blame import Blame
from app.domain.search.objective import Objective

Trial = tuple[Case, Rollout]
Job = tuple[str, Case]

_SHOWN_CHARACTERS = 2000
_STEPS_ROOM = 6000
_MOST_LOOKED_AT = 4
# What is left of a case's turn each time that a brain has seen it. Some can never be cured.
_AFTER_SHOWN = 0.85
# A failure that has been paid for goes before one that is this much likelier, and has not.
_PAID_FOR = 1.3
# A case's chance of failing before its first run, and how far each run moves that.
_FIRST_RISK, _RISK_STEP = 0.5, 0.4
_MOST_BATCHES = 3


class Training:
    """Runs training cases, and remembers which of them tend to fail."""

    def __init__(
        self,
        cases: Sequence[Case],
        objective: Objective,
        run: Callable[[Sequence[Job]], list[Rollout]],
        seed: int,
    ) -> None:
        self._cases = random.Random(seed).sample(list(cases), len(cases))
        self._objective, self._run = objective, run
        self._runs: defaultdict[str, dict[UUID, Trial]] = defaultdict(dict)
        self._risks: dict[UUID, float] = {}
        self._times_shown: Counter[UUID] = Counter()

    def run(self, jobs: Sequence[Job]) -> list[Rollout]:
        """Run each revision on its case, side by side, unless it has been."""
        new = {(at, case.id): (at, case) for at, case in jobs if case.id not in self._runs[at]}
        due = list(new.values())
        for (revision, case), rollout in zip(due, self._run(due) if due else (), strict=True):
            self._runs[revision][case.id] = case, rollout
            if self._objective.is_scored(rollout):
                risk = self.risk(case)
                self._risks[case.id] = risk + _RISK_STEP * (self._is_failure(rollout) - risk)
        return [self._runs[revision][case.id][1] for revision, case in jobs]

    def risk(self, case: Case) -> float:
        """Return the chance that a case fails, by its runs under any revision, mostly the last."""
        return self._risks.get(case.id, _FIRST_RISK)

    def failures(self, revision: str, count: int, most_runs: int) -> list[Trial]:
        """Return up to so many of a revision's runs that leave room for a gain.

        Cases that fail every time go first, since they cost fewest runs to find and luck seldom
        cures them. Those that a brain has often seen go last.
        """
        runs, left = self._runs[revision], min(_MOST_LOOKED_AT * count, max(most_runs, count))

        def priority(case: Case) -> float:
            weight = self.risk(case) * _AFTER_SHOWN ** self._times_shown[case.id]
            return weight * _PAID_FOR if case.id in runs else weight

        queue = sorted(self._cases, key=priority, reverse=True)
        for _ in range(_MOST_BATCHES):
            hopeful = (it for it in queue if it.id not in runs or self._is_failure(runs[it.id][1]))
            missing = sum(case.id not in runs for case in islice(hopeful, count))
            # Each batch takes time, so it has enough cases to bring the missing failures.
            batch, expected = list[Job](), 0.0
            for case in islice((case for case in queue if case.id not in runs), left):
                if expected + self.risk(case) / 2 >= missing:
                    break
                batch.append((revision, case))
                expected += self.risk(case)
            self.run(batch)
            left -= len(batch)
        known = (runs[case.id] for case in queue if case.id in runs)
        return list(islice((it for it in known if self._is_failure(it[1])), count))

    def successes(self, revision: str) -> list[Trial]:
        """Return the runs of a revision so far that leave no room for a gain, latest first."""
        return [
            it for it in reversed(self._runs[revision].values()) if self._objective.is_best(it[1])
        ]

    def sample(self, revision: str, cases: Sequence[Case], count: int) -> list[Trial]:
        """Return a revision's runs on so many of these cases, first those that it has run."""
        wanted, runs = {case.id for case in cases}, self._runs[revision]
        queue = [case for case in self._cases if case.id in wanted]
        chosen = sorted(queue, key=lambda case: case.id not in runs)[:count]
        return list(zip(chosen, self.run([(revision, case) for case in chosen]), strict=True))

    def mark_shown(self, trials: Sequence[Trial]) -> None:
        """Note that a brain has seen these cases, so that others get their turn."""
        self._times_shown.update(case.id for case, _ in trials)

    def _is_failure(self, rollout: Rollout) -> bool:
        return self._objective.is_scored(rollout) and not self._objective.is_best(rollout)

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
