"""Tries rewrites on training failures, and finds the edits in each that do the good.

A model that adds a useful rule often drops another, or adds one that does harm. Harm shows only
over many cases, but whether an edit is needed shows on the few that the rewrite cured.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log

from app.domain.changes import AttemptStatus, Prompts
from app.domain.execution import Rollout
from app.domain.search.racing import Candidate
from app.domain.search.state import SearchState
from app.domain.search.text_edits import TextEdit, edits_between, replacement, with_edits
from app.domain.search.training import Trial

# A rewrite with more edits is taken or left as a whole.
_MOST_EDITS = 6
_MOST_CASES = 3
# A case that fails without any one of more edits than this was cured by luck.
_MOST_NEEDED = 2
# Evidence is minus the log of the chance that luck alone gives the cures that were seen. This much
# keeps an edit, and this much keeps a whole rewrite of which no edit is needed by itself.
_FOR_AN_EDIT, _FOR_A_WHOLE = 3.0, 5.0
_LEAST_LUCK = 0.08


@dataclass(eq=False)
class TriedRewrite:
    """A rewrite of one slot, with what is known of it from training cases."""

    candidate: Candidate
    address: str
    # The parent's runs that the brain was shown.
    shown: list[Trial]
    # The edits worth keeping, and the parent's runs that they do better than.
    edits: list[TextEdit] = field(default_factory=list)
    cured: list[Trial] = field(default_factory=list)
    # Whether each of those edits has shown that it is needed.
    is_trimmed: bool = False


class Trimmer:
    """Tries the rewrites of one parent side by side, and joins what helped."""

    def __init__(
        self, state: SearchState, parent: Candidate, rewrites: Sequence[TriedRewrite]
    ) -> None:
        self._state, self._parent, self._rewrites = state, parent, rewrites
        # What one cure of a case is worth. It is taken now, before the rewrites' own runs count.
        self._evidence = {
            case.id: -log(max(1 - state.training.risk(case), _LEAST_LUCK))
            for rewrite in rewrites
            for case, _ in rewrite.shown
        }

    def useful(self, may_trim: bool) -> list[TriedRewrite]:
        """Return the rewrites that help and fit together. The others are settled."""
        promising = self._promising()
        if may_trim:
            self._trim(promising)
        kept = self._confirmed(_compatible([it for it in promising if it.edits]))
        for rewrite in promising:
            if rewrite not in kept:
                reason = "Its gain on training cases did not hold, or another rewrite had more."
                self._state.settle(rewrite.candidate, AttemptStatus.LOST, reason)
        return kept

    def has_small_edits(self) -> bool:
        """Return whether the rewrites keep most of their texts, so that they could be merged."""
        texts = [self._texts(rewrite) for rewrite in self._rewrites]
        return not texts or any(edits_between(*each) != [replacement(*each)] for each in texts)

    def joined(self, rewrites: Sequence[TriedRewrite]) -> Prompts:
        """Return the parent's prompts with the kept edits of all these rewrites."""
        prompts = dict(self._parent.prompts)
        for address in dict.fromkeys(it.address for it in rewrites):
            edits = [edit for it in rewrites if it.address == address for edit in it.edits]
            prompts |= self._edited(address, edits)
        return prompts

    def _promising(self) -> list[TriedRewrite]:
        state, promising = self._state, []
        results = self._run([(it.candidate.revision, it.shown) for it in self._rewrites])
        for rewrite, rollouts in zip(self._rewrites, results, strict=True):
            if sum(state.objective.gains([old for _, old in rewrite.shown], rollouts)) > 0:
                rewrite.cured = self._cured(rewrite.shown, rollouts)
                rewrite.edits = [replacement(*self._texts(rewrite))]
                promising.append(rewrite)
            elif all(map(state.objective.is_scored, rollouts)):
                reason = "It did no better on training cases."
                state.settle(rewrite.candidate, AttemptStatus.LOST, reason)
            else:
                reason = "It could not be measured on its training cases."
                state.settle(rewrite.candidate, AttemptStatus.UNFINISHED, reason)
        return promising

    def _trim(self, rewrites: Sequence[TriedRewrite]) -> None:
        """Run each rewrite on the cases that it cured, without each of its edits in turn."""
        edits_of: dict[TriedRewrite, list[TextEdit]] = {}
        left = self._state.runs_left
        for rewrite in rewrites:
            edits = edits_between(*self._texts(rewrite))
            runs = (len(edits) + 1) * len(rewrite.cured[:_MOST_CASES])
            if len(edits) <= _MOST_EDITS and edits != rewrite.edits and runs <= left:
                edits_of[rewrite], left = edits, left - runs
        tests = [
            (
                self._revision(self._edited(it.address, _without(edit, edits))),
                it.cured[:_MOST_CASES],
            )
            for it, edits in edits_of.items()
            for edit in edits
        ]
        results = iter(self._run(tests))
        for rewrite, edits in edits_of.items():
            trials = rewrite.cured[:_MOST_CASES]
            self._keep_needed(rewrite, {edit: self._cured(trials, next(results)) for edit in edits})

    def _keep_needed(
        self, rewrite: TriedRewrite, cured_without: dict[TextEdit, list[Trial]]
    ) -> None:
        evidence, needs = defaultdict[TextEdit, float](float), []
        for trial in rewrite.cured[:_MOST_CASES]:
            needed = {edit for edit, cured in cured_without.items() if trial not in cured}
            if 0 < len(needed) <= _MOST_NEEDED:
                needs.append((trial, needed))
                # Each run that had these edits cured the case.
                cures = 1 + len(cured_without) - len(needed)
                for edit in needed:
                    evidence[edit] += cures * self._evidence[trial[0].id]
        kept = [edit for edit in cured_without if evidence[edit] >= _FOR_AN_EDIT]
        if kept:
            rewrite.edits, rewrite.is_trimmed = kept, True
            rewrite.cured = [trial for trial, needed in needs if not needed.isdisjoint(kept)]
        elif len(cured_without) == 1:
            # There is nothing to take away, so validation decides.
            rewrite.edits = list(cured_without)
        elif needs and self._parent is self._state.baseline:
            # No case has had the runs to show that it always fails, and a first gain is worth most.
            rewrite.edits = [it for it in cured_without if evidence[it]]
        elif sum(self._evidence[case.id] for case, _ in rewrite.cured) < _FOR_A_WHOLE:
            rewrite.edits = []

    def _confirmed(self, rewrites: Sequence[TriedRewrite]) -> list[TriedRewrite]:
        """Return those of which at least half the cases stay cured when all are joined."""
        revision = self._revision(self.joined(rewrites)) if rewrites else None
        results = self._run([(revision, it.cured) for it in rewrites])
        return [
            rewrite
            for rewrite, rollouts in zip(rewrites, results, strict=True)
            if 2 * len(self._cured(rewrite.cured, rollouts)) >= len(rewrite.cured)
        ]

    def _cured(self, trials: Sequence[Trial], rollouts: Sequence[Rollout]) -> list[Trial]:
        return [
            trial
            for trial, rollout in zip(trials, rollouts, strict=False)
            if sum(self._state.objective.gains([trial[1]], [rollout])) > 0
        ]

    def _run(self, tests: Sequence[tuple[str | None, Sequence[Trial]]]) -> list[list[Rollout]]:
        """Run each revision on its cases. One that a gate refused has no results."""
        jobs = [(revision, case) for revision, trials in tests if revision for case, _ in trials]
        results = iter(self._state.training.run(jobs))
        return [[next(results) for _ in trials] if revision else [] for revision, trials in tests]

    def _texts(self, rewrite: TriedRewrite) -> tuple[str, str]:
        address = rewrite.address
        text_in = self._state.slots[address].text_in
        return text_in(self._parent.prompts[address]), text_in(rewrite.candidate.prompts[address])

    def _edited(self, address: str, edits: Sequence[TextEdit]) -> Prompts:
        slot, prompt = self._state.slots[address], self._parent.prompts[address]
        return {address: slot.with_text(prompt, with_edits(slot.text_in(prompt), edits))}

    def _revision(self, prompts: Prompts) -> str | None:
        return self._state.revision_of(prompts, self._parent)


def _without(edit: TextEdit, edits: Sequence[TextEdit]) -> list[TextEdit]:
    return [other for other in edits if other != edit]


def _compatible(rewrites: Sequence[TriedRewrite]) -> list[TriedRewrite]:
    """Return the rewrites whose edits overlap none of a rewrite that cured more."""
    kept: list[TriedRewrite] = []
    for rewrite in sorted(rewrites, key=lambda it: (-len(it.cured), not it.is_trimmed)):
        taken = [edit for it in kept if it.address == rewrite.address for edit in it.edits]
        if not any(edit.overlaps(other) for edit in rewrite.edits for other in taken):
            kept.append(rewrite)
    return kept
