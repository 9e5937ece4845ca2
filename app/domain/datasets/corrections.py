"""Records what people change in a dataset, and applies it again when the dataset's file changes."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from app.core.text import as_text, first_of
from app.domain.datasets.models import CaseCorrection, NewCase
from app.domain.datasets.splits import earlier_versions, fingerprint
from app.domain.datasets.store import EDITABLE
from app.integrations.case_files import EQUALS, Assertion

_OF_A_TRACE = ("trace_id", "recorded_requests", "part")


def corrected(
    known: CaseCorrection | None, before: NewCase, after: NewCase | None, author: str
) -> CaseCorrection | None:
    """Return the correction that records an edit. `after` is None if the case was removed."""
    assert before.number
    known = known or CaseCorrection(before.number, fingerprint(before.input), author)
    if after is None:
        # The answer tells it from another row with the same input.
        original = {"expected": before.expected} | known.original
        removed = replace(known, author=author, original=original, is_removed=True)
        return None if known.is_added else removed
    if known.is_added:
        return known
    original = {name: getattr(before, name) for name in EDITABLE} | known.original
    names = [name for name in EDITABLE if getattr(after, name) != original[name]]
    if "expected" in names and after.also_accepted:
        # A corrected answer would otherwise take their place.
        names.append("also_accepted")
    if not names:
        return None
    values = {name: getattr(after, name) for name in names}
    return replace(known, author=author, values=values, original={it: original[it] for it in names})


@dataclass
class MergedCases:
    """A changed file's cases, with a dataset's corrections applied."""

    cases: list[NewCase] = field(default_factory=list)
    corrections: list[CaseCorrection] = field(default_factory=list)
    # The numbers of corrected cases: all, those that the file changed too, and those that it lacks.
    kept: list[int] = field(default_factory=list)
    disputed: list[int] = field(default_factory=list)
    absent: list[int] = field(default_factory=list)

    def notes(self, name: str, version: int) -> list[str]:
        """Return what became of the corrections. They quote nothing, which could be the holdout."""
        read = f"When {name} was read for version {version},"
        notes = []
        if self.kept:
            notes.append(f"{read} the changes made in Ratchet to {_named(self.kept)} were kept.")
        if self.disputed:
            notes.append(
                f"{read} it had changed what was also corrected in {_named(self.disputed)}. The "
                "correction was kept. To take the file's value, edit the case."
            )
        if self.absent:
            notes.append(
                f"{read} it no longer had the corrected {_named(self.absent)}. A correction "
                "applies again if the file gets its case back."
            )
        return notes


def _named(numbers: list[int]) -> str:
    return f"{'cases' if numbers[1:] else 'case'} {first_of(sorted(numbers), 10)}"


def merge(
    rows: Sequence[NewCase], current: Sequence[NewCase], corrections: Sequence[CaseCorrection]
) -> MergedCases:
    """Return a file's rows as the next version of the `current` cases.

    Values that nobody corrected come from the file. If both changed a value, the correction stays.
    """
    cases = {case.number or 0: case for case in current}
    waiting = {each.number: each for each in corrections}
    merged = MergedCases()
    for row, number in zip(rows, _match(rows, cases, waiting), strict=True):
        if number is None:
            merged.cases.append(row)
        else:
            _merge_row(
                merged, replace(row, number=number), cases.get(number), waiting.pop(number, None)
            )
    for number, each in waiting.items():
        merged.corrections.append(each)
        if each.is_added and number in cases:
            merged.cases.append(cases[number])
            merged.kept.append(number)
        elif number in cases:
            merged.absent.append(number)
    return merged


def _merge_row(
    merged: MergedCases, row: NewCase, case: NewCase | None, correction: CaseCorrection | None
) -> None:
    assert row.number
    if correction and correction.is_removed:
        merged.corrections.append(correction)
        merged.kept.append(row.number)
        return
    if correction and correction.is_added and case:
        # The file has taken the case in, and may have given it other values.
        given = {name: it for name in EDITABLE if (it := getattr(case, name)) is not None}
        correction = replace(correction, is_added=False, values=given)
    if correction:
        row = _apply(merged, row, correction)
    if case:
        if not row.has_label and (case.model_labelled or case.accepted_by):
            row = replace(row, expected=case.expected, model_labelled=case.model_labelled)
        if case.accepted_by and row.expected == case.expected:
            row = replace(row, accepted_by=case.accepted_by, model_labelled=False)
        if row.input == case.input:
            # An export does not hold these.
            row = replace(row, **{name: getattr(case, name) for name in _OF_A_TRACE})
        row = replace(row, edited_by=case.edited_by, former_fingerprints=case.former_fingerprints)
    merged.cases.append(row)


def _apply(merged: MergedCases, row: NewCase, correction: CaseCorrection) -> NewCase:
    """Return a row with the corrected values that the file has not taken over."""
    values = {name: it for name, it in correction.values.items() if getattr(row, name) != it}
    if not values:
        return row
    if "expected" in values:
        values |= {it: correction.values[it] for it in correction.values.keys() & {"also_accepted"}}
    original = {name: correction.original.get(name) for name in values}
    merged.corrections.append(replace(correction, values=values, original=original))
    merged.kept.append(correction.number)
    if any(getattr(row, name) not in (None, original[name]) for name in values):
        merged.disputed.append(correction.number)
    if "expected" in values:
        row = replace(with_answer(row, values["expected"]), accepted_by=correction.author)
    return replace(row, **values, edited_by=correction.author)


def with_answer(case: NewCase, expected: object) -> NewCase:
    """Return a case with a person's answer in place of all the answers that it had."""
    others = [each for each in case.assertions or () if each["type"] != EQUALS]
    if expected is not None and others != (case.assertions or []):
        equals = Assertion(type=EQUALS, value=expected)
        others = [equals if each["type"] == EQUALS else each for each in case.assertions or ()]
    return replace(
        case, expected=expected, also_accepted=None, assertions=others or None, model_labelled=False
    )


def _match(
    rows: Sequence[NewCase], cases: dict[int, NewCase], corrections: dict[int, CaseCorrection]
) -> list[int | None]:
    """Return the number that each row has in the dataset, or None for a new one."""
    marks = [fingerprint(row.input) for row in rows]
    # A row may be a case as it is now, or as the file had it.
    states = [(number, fingerprint(it.input), it.expected) for number, it in cases.items()]
    for number, each in corrections.items():
        now = cases[number].expected if number in cases else None
        states.append((number, each.fingerprint, each.original.get("expected", now)))
    found: list[int | None] = [None] * len(rows)

    def pair(key: Callable[[str, object], Hashable]) -> None:
        used = set(found)
        free: dict[Hashable, deque[int]] = defaultdict(deque)
        for number, mark, expected in sorted(states, key=lambda it: it[0]):
            free[key(mark, expected)].append(number)
        for at, (row, mark) in enumerate(zip(rows, marks, strict=True)):
            numbers = free[key(mark, row.expected)]
            while found[at] is None and numbers:
                if (number := numbers.popleft()) not in used:
                    found[at] = number
                    used.add(number)

    # Rows with one input are told apart by their answers.
    pair(lambda mark, expected: (mark, as_text(expected)))
    pair(lambda mark, _: mark)
    lost = corrections.keys() & cases.keys() - set(found)
    if inputs := {corrections[number].fingerprint: cases[number].input for number in lost}:
        new = {marks[at]: row.input for at, row in enumerate(rows) if found[at] is None}
        reworded = earlier_versions(new, inputs)
        marks = [min(reworded.get(mark, [mark])) for mark in marks]
        pair(lambda mark, _: mark)
    return found
