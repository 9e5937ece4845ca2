"""The cases of a dataset. Each change makes the dataset's next version."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from marshmallow import ValidationError
from sqlalchemy import ARRAY, Uuid, any_, literal, select

from app.core.database import Json
from app.core.errors import InvalidInput
from app.domain.datasets import (
    EDITABLE,
    Case,
    CaseSelection,
    Dataset,
    DatasetEdit,
    NewCase,
    Split,
    from_typed,
    is_as_shown,
    matching_numbers,
    selected,
)
from app.operations.operation import Context, operation
from app.operations.paging import Page
from schemas.answer_review import AnswerReviewSchema
from schemas.datasets import (
    AcceptSchema,
    CasePageSchema,
    CaseQuerySchema,
    CaseValuesSchema,
    DatasetSchema,
)

_CASES = "/api/datasets/{dataset_id}/cases"


@operation(f"GET {_CASES}", request=CaseQuerySchema, reply=CasePageSchema)
def list_cases(
    context: Context,
    dataset_id: UUID,
    split: str | None,
    search: str | None,
    number: int | None,
    limit: int,
    cursor: str | None,
) -> Page[Case]:
    """List or search the cases of a dataset's version, by their numbers.

    Holdout cases are listed for an admin key only, also on loopback.
    """
    session = context.session
    if split == Split.HOLDOUT:
        context.caller.require_holdout()
    # The cursor is a case's number, so it holds in the next version too.
    after = min(int(cursor or 0), Dataset.get(session, dataset_id).last_number)
    query = select(Case).where(Case.dataset_id == dataset_id, Case.number > after)
    query = query.where(*([Case.split == Split(split)] if split else []))
    query = query.where(*([Case.number == number] if number else []))
    query = query.where(*([] if context.caller.sees_holdout else [Case.split != Split.HOLDOUT]))
    query = query.order_by(Case.number)
    if search:
        query = query.where(Case.number.in_(matching_numbers(session, query, search, limit + 1)))
    cases = list(session.scalars(query.limit(limit + 1)))
    return Page(cases[:limit], str(cases[limit - 1].number) if cases[limit:] else None)


@operation(f"POST {_CASES}", request=CaseValuesSchema, reply=DatasetSchema, status=201)
def add_case(context: Context, dataset_id: UUID, **values: Any) -> Dataset:
    """Add a case to a dataset, and return the new version. A hash chooses the case's split."""
    edit = _edit(context, dataset_id)
    plain = [case for case in edit.cases if not (case.turns or case.user)]
    like = {name: getattr(plain[0], name) for name in ("input", "expected")} if plain else {}
    edit.add(_from_typed("typed", values.pop("typed", {}), like) | values)
    return edit.store()


@operation(f"POST {_CASES}/{{case_id}}", request=CaseValuesSchema, reply=DatasetSchema)
def edit_case(context: Context, dataset_id: UUID, case_id: UUID, **values: Any) -> Dataset:
    """Change some values of a case, and return the dataset's new version.

    The case may be of any version. If someone has changed one of those values since, that is a
    conflict. The case keeps its split. One that is left with nothing expected is removed.
    """
    edit = _edit(context, dataset_id)
    (case,) = _seen(context, edit, [case_id])
    shown = {name: getattr(case, name) for name in EDITABLE}
    given = values.pop("typed", {}).items()
    typed = {name: text for name, text in given if not is_as_shown(name, text, shown[name])}
    like = shown | {"expected": NewCase.like(case).shown_answer}
    edit.change(case, _from_typed("typed", typed, like) | values)
    return edit.store()


@operation(f"POST {_CASES}/{{case_id}}/remove", reply=DatasetSchema)
def remove_case(context: Context, dataset_id: UUID, case_id: UUID) -> Dataset:
    """Remove a case, and return the dataset's new version. Earlier versions keep it."""
    edit = _edit(context, dataset_id)
    edit.remove(*_seen(context, edit, [case_id]))
    return edit.store()


@operation(
    "POST /api/datasets/{dataset_id}/accept", request=AcceptSchema, reply=DatasetSchema, status=201
)
def accept_answers(
    context: Context,
    dataset_id: UUID,
    labels: list[Json] | None,
    accept_all: bool,
    add_to: UUID | None,
) -> Dataset:
    """Accept or correct answers from production or the model, which makes a new version.

    This is a person's decision: those answers then count as right. While some cases still have no
    answer, the reply is the part of the version that has them.
    """
    edit = _edit(context, dataset_id)
    answers = {each["case_id"]: each["expected"] for each in labels or []}
    cases = _seen(context, edit, list(answers))
    for case in cases:
        label = NewCase.like(case).shown_answer if answers[case.id] is None else answers[case.id]
        if label is None or (isinstance(label, str) and not label.strip()):
            raise InvalidInput(f"The case {case.id} has no answer to accept. Give its `expected`.")
        edit.answer(case, label)
    if accept_all:
        if all(case.shown_answer is None for case in edit.cases):
            raise InvalidInput(f"{edit.current.name} shows no answer to accept. Give `labels`.")
        edit.accept_all()
    stored = _store(context, edit, None if accept_all else cases, add_to)
    return selected(context.session, stored, CaseSelection.LABELLED)


@operation(
    "POST /api/datasets/{dataset_id}/review",
    request=AnswerReviewSchema,
    reply=DatasetSchema,
    status=201,
)
def review_answers(
    context: Context,
    dataset_id: UUID,
    answers: dict[str, str],
    only_changed: bool,
    accept_all: bool,
    add_to: UUID | None,
) -> Dataset:
    """Accept answers that are given as text, and return the dataset's new version.

    As accept_answers, but each answer keeps the type of the one that its case shows, and an
    emptied answer removes its case.
    """
    edit = _edit(context, dataset_id)
    cases = {str(case.id): case for case in _seen(context, edit, list(map(UUID, answers)))}
    shown = {key: NewCase.like(case).shown_answer for key, case in cases.items()}
    typed = {key: it for key, it in answers.items() if not is_as_shown("expected", it, shown[key])}
    labels = _from_typed("answers", typed, shown)
    for key, case in cases.items():
        if key not in labels:
            if not only_changed:
                edit.accept(case)
        elif labels[key] is None:
            edit.remove(case)
        else:
            edit.answer(case, labels[key])
    if accept_all:
        edit.accept_all()
    return _store(context, edit, None if accept_all else list(cases.values()), add_to)


def _edit(context: Context, dataset_id: UUID) -> DatasetEdit:
    return DatasetEdit(
        context.session, Dataset.get(context.session, dataset_id), context.caller.name
    )


def _seen(context: Context, edit: DatasetEdit, ids: list[UUID]) -> list[Case]:
    """Return the cases with these ids, from any version. One that is hidden counts as unknown."""
    query = select(Case).join(Dataset).where(Dataset.first_id == edit.current.first_id)
    query = query.where(*([] if context.caller.sees_holdout else [Case.split != Split.HOLDOUT]))
    found = {
        it.id: it
        for it in context.session.scalars(query.where(Case.id == any_(literal(ids, ARRAY(Uuid)))))
    }
    if unknown := set(ids) - found.keys():
        raise InvalidInput(f"{edit.current.name} has no case with the id {min(unknown)}.")
    return list(found.values())


def _from_typed(field: str, typed: Mapping[str, str], like: Mapping[str, Any]) -> Json:
    """Return the values of typed texts, whose keys are a case's fields, or cases' ids."""
    values, problems = {}, {}
    for key, text in typed.items():
        try:
            values[key] = from_typed(key if key in EDITABLE else "expected", text, like.get(key))
        except InvalidInput as error:
            problems[key] = [str(error)]
    if problems:
        raise ValidationError({field: problems})
    return values


def _store(
    context: Context, edit: DatasetEdit, chosen: list[Case] | None, add_to: UUID | None
) -> Dataset:
    """Store an edit. With `add_to`, that dataset gets the chosen cases too, and is returned."""
    stored = edit.store()
    if (
        add_to is None
        or (other := Dataset.get(context.session, add_to)).first_id == stored.first_id
    ):
        return stored
    if other.project_id != stored.project_id or not other.labelled_count:
        raise InvalidInput("`add_to` must be a dataset of the same project that has labels.")
    numbers = {case.number for case in (edit.cases if chosen is None else chosen)}
    target = _edit(context, add_to)
    target.take([case for case in edit.cases if case.number in numbers and case.is_answered])
    return target.store()
