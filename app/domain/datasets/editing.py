"""Makes a dataset's next version of what a person, or the model, changes in its cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from app.core.database import Json
from app.core.errors import Conflict, InvalidInput
from app.core.text import as_text, counted, shorten
from app.domain.datasets.case_values import with_values
from app.domain.datasets.corrections import corrected
from app.domain.datasets.models import Case, CaseCorrection, CaseSource, Dataset, NewCase
from app.domain.datasets.splits import fingerprint
from app.domain.datasets.store import (
    EDITABLE,
    all_cases,
    newest_in_use,
    next_version,
    store_version,
)

_SHOWN = 200


class DatasetEdit:
    """One person's changes to a dataset, which are stored together as its next version.

    They apply to the newest version, whichever one the person saw. Only a change to a value that
    someone else has changed since is refused.
    """

    def __init__(self, session: Session, dataset: Dataset, author: str | None) -> None:
        self._session, self._author = session, author or ""
        self.current = newest_in_use(session, dataset, lock=True)
        self._earlier = all_cases(session, self.current)
        self._cases = {case.number: NewCase.like(case) for case in self._earlier}
        self._corrections = {each.number: each for each in self.current.corrections}
        self._last_number = self.current.last_number
        self._done = Counter[str]()

    @property
    def cases(self) -> list[NewCase]:
        """The cases, with the changes so far."""
        return list(self._cases.values())

    def add(self, values: Json) -> None:
        """Add a case with these values."""
        blank = NewCase(None, None, CaseSource.PERSON, f"added by {self._author}")
        case = with_values(blank, values)
        if self.current.is_labelled and not case.is_answered:
            raise InvalidInput(
                f"Give the case an expected answer, as all of {self.current.name} have."
            )
        self._add(replace(case, accepted_by=self._author if case.has_label else None))

    def take(self, others: Sequence[NewCase]) -> None:
        """Add cases of another dataset. Where this one has the input, it takes only the answer."""
        numbers = {fingerprint(case.input): number for number, case in self._cases.items()}
        for other in others:
            if number := numbers.get(fingerprint(other.input)):
                if other.expected not in (None, self._cases[number].expected):
                    self._set(number, {"expected": other.expected})
            else:
                self._add(other)

    def change(self, seen: Case, values: Json) -> None:
        """Set values of a case. One that is left without any expectation is removed."""
        values = {name: it for name, it in values.items() if it != getattr(seen, name)}
        if not values:
            return
        if not with_values(NewCase.like(seen), values).is_answered and NewCase.like(seen).has_label:
            self.remove(seen)
            return
        if seen.number not in self._cases:
            raise Conflict(
                f"Case {seen.number} has been removed from {self.current.name} meanwhile, so "
                "nothing was saved. To keep your text, add it as a new case."
            )
        self._require_unchanged(seen, values)
        self._set(seen.number, values)

    def answer(self, seen: Case, label: Any) -> None:
        """Count an answer as the right one for a case."""
        if label == NewCase.like(seen).shown_answer:
            self.accept(seen)
        else:
            self.change(seen, {"expected": label})

    def accept(self, seen: Case) -> None:
        """Count the answer that a case showed as right, unless someone has changed it since."""
        case = self._cases.get(seen.number)
        if case and case.shown_answer == NewCase.like(seen).shown_answer:
            self._accept(case)

    def accept_all(self) -> None:
        """Count every answer that a case shows as right."""
        for case in self.cases:
            self._accept(case)

    def remove(self, seen: Case) -> None:
        """Remove a case."""
        if seen.number in self._cases:
            self._require_unchanged(seen, {name: getattr(seen, name) for name in EDITABLE})
            self._record(self._cases.pop(seen.number), None)
            self._done["removed"] += 1

    def label(self, answered: Sequence[NewCase]) -> None:
        """Give the model's answers to the cases that still have none."""
        for each in answered:
            case = self._cases.get(each.number or 0)
            if case and case.number and not case.is_answered and case.input == each.input:
                self._cases[case.number] = replace(
                    case, expected=each.expected, model_labelled=True
                )
                self._done["labelled"] += 1

    def store(self) -> Dataset:
        """Store the next version. If nothing has changed, return the newest."""
        if not self._done:
            return self.current
        if not self._cases:
            raise InvalidInput(f"That would leave {self.current.name} without a case.")
        done = ", ".join(f"{verb} {counted(count, 'case')}" for verb, count in self._done.items())
        version = next_version(
            self.current,
            author=self._author or None,
            summary=f"The model {done}." if "labelled" in self._done else f"{done.capitalize()}.",
            corrections=list(self._corrections.values()),
            last_number=self._last_number,
        )
        return store_version(self._session, version, self.cases, self._earlier, is_edit=True)

    def _add(self, case: NewCase) -> None:
        self._last_number += 1
        number, mark = self._last_number, fingerprint(case.input)
        self._cases[number] = replace(case, number=number)
        self._corrections[number] = CaseCorrection(number, mark, self._author, is_added=True)
        self._done["added"] += 1

    def _set(self, number: int, values: Json) -> None:
        before = self._cases[number]
        after = with_values(before, values)
        if after == before:
            return
        if after.expected != before.expected:
            after = replace(after, accepted_by=None if after.expected is None else self._author)
        if (mark := fingerprint(before.input)) != fingerprint(after.input):
            after = replace(after, former_fingerprints=[*(before.former_fingerprints or ()), mark])
        self._cases[number] = replace(after, edited_by=self._author)
        self._record(before, after)
        self._done["edited"] += 1

    def _accept(self, case: NewCase) -> None:
        is_accepted = case.accepted_by and not case.model_labelled
        if case.number and case.shown_answer is not None and not is_accepted:
            self._cases[case.number] = replace(
                case, expected=case.shown_answer, model_labelled=False, accepted_by=self._author
            )
            self._done["accepted"] += 1

    def _record(self, before: NewCase, after: NewCase | None) -> None:
        known = self._corrections.pop(before.number or 0, None)
        if correction := corrected(known, before, after, self._author):
            self._corrections[correction.number] = correction

    def _require_unchanged(self, seen: Case, values: Mapping[str, Any]) -> None:
        case = self._cases[seen.number]
        for name, value in values.items():
            # To accept an answer, or to have the model guess one, is no change of it.
            is_answer = name == "expected"
            shown = NewCase.like(seen).shown_answer if is_answer else getattr(seen, name)
            is_guess = is_answer and case.model_labelled
            if not is_guess and getattr(case, name) not in (getattr(seen, name), shown, value):
                raise Conflict(
                    f"{case.edited_by or 'Someone'} has changed `{name}` of case {seen.number} "
                    f'meanwhile, to "{shorten(as_text(getattr(case, name)), _SHOWN)}". Nothing '
                    "was saved. To overrule that, make your change on the newest version."
                )
