"""Chooses the slot to rewrite next, and the failures to show with it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from app.domain.search.blame import Blame, blame
from app.domain.search.racing import Candidate
from app.domain.search.slots import SearchSlot
from app.domain.search.training import Trial

# What is left of a slot's blame for a case after each rewrite that did not cure that case, and
# after each in a row that cured none at all.
_AFTER_MISS, _AFTER_SLOT_MISS = 0.6, 0.7
# A failure is shown with a slot that has at least this share of its heaviest blame.
_RELATED = 0.4


@dataclass(frozen=True)
class Suspicion:
    """The slots by their share in some failures, and those failures that concern the first."""

    addresses: list[str]
    trials: list[Trial]


class Suspects:
    """Adds up the blame of failures, and trusts it less each time that acting on it did no good."""

    def __init__(self, slots: Mapping[str, SearchSlot]) -> None:
        self._slots = slots
        self._blames: dict[tuple[str, UUID], Blame] = {}
        self._misses: Counter[tuple[str, UUID]] = Counter()
        self._slot_misses: Counter[str] = Counter()

    def blame_of(self, candidate: Candidate, trial: Trial) -> Blame:
        """Return where one of the candidate's failures went wrong."""
        if (key := (candidate.revision, trial[0].id)) not in self._blames:
            self._blames[key] = blame(self._slots, candidate.prompts, *trial)
        return self._blames[key]

    def rank(self, candidate: Candidate, failures: Sequence[Trial], most: int) -> Suspicion:
        """Return the slots, likeliest cause first, and the failures to show with that one.

        A description that reached the model in none of the failures is left out.
        """
        if len(self._slots) == 1 and not any(it.role.is_description for it in self._slots.values()):
            return Suspicion(list(self._slots), list(failures[:most]))
        unsent = frozenset.intersection(*(self.blame_of(candidate, it).unsent for it in failures))
        if not (sent := [address for address in self._slots if address not in unsent]):
            return Suspicion([], [])
        weights = [self._weights(candidate, trial) for trial in failures]
        addresses = sorted(sent, key=lambda address: -sum(it[address] for it in weights))
        shares = [each[addresses[0]] / max(each.values()) for each in weights]
        least = _RELATED * max(shares)
        related = [trial for trial, share in zip(failures, shares, strict=True) if share >= least]
        return Suspicion(addresses, related[:most])

    def tried(self, address: str, trials: Sequence[Trial]) -> None:
        """Note a rewrite of the slot for these failures. It is a miss until it has `helped`."""
        self._slot_misses[address] += 1
        self._misses.update((address, case.id) for case, _ in trials)

    def helped(self, address: str) -> None:
        """Note that a rewrite of the slot was kept."""
        self._slot_misses[address] = 0

    def _weights(self, candidate: Candidate, trial: Trial) -> dict[str, float]:
        return {
            address: weight
            * _AFTER_MISS ** self._misses[address, trial[0].id]
            * _AFTER_SLOT_MISS ** self._slot_misses[address]
            for address, weight in self.blame_of(candidate, trial).weights.items()
        }
