"""Datasets: their cases, their versions, and the review of their answers."""

from collections.abc import Callable
from uuid import UUID

from flask import g, request

from app.core.database import Json
from app.core.errors import NotFound
from app.domain.datasets import EDITABLE, as_typed, is_as_shown
from app.interfaces.web.pages.projects import CHOICES, improvable, names_by_id, project_frame
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page

_REMOVED = "Someone has removed this case meanwhile. Empty the answer to go on without it."


@page("/projects/<uuid:project_id>/datasets", "datasets/list.html")
def project_datasets(project_id: UUID) -> Json:
    """List a project's datasets."""
    return project_frame(project_id) | {
        "datasets": read_page("list_datasets", project_id=project_id),
        **_agents(project_id),
    }


@page("/datasets/<uuid:dataset_id>", "datasets/one.html")
def dataset(dataset_id: UUID) -> Json:
    """Show a dataset's newest cases, or with `pinned` those of the version that has this id."""
    shown = _frame(dataset_id, is_pinned=bool(request.args.get("pinned")))
    project_id, own = shown["project"]["id"], shown["dataset"]
    others = {
        each["id"]: each["name"]
        for each in read("list_datasets", project_id=project_id, limit=CHOICES)["items"]
        if each["labelled_count"] and each["first_id"] != own["first_id"]
    }
    return shown | _agents(project_id) | {"cases": _cases(own["id"]), "others": others}


@page("/datasets/<uuid:dataset_id>/versions", "datasets/versions.html")
def dataset_versions(dataset_id: UUID) -> Json:
    """List a dataset's versions."""
    versions = read_page("list_dataset_versions", dataset_id=dataset_id)
    return _frame(dataset_id) | {"versions": versions}


@page("/datasets/<uuid:dataset_id>/changes", "datasets/changes.html")
def dataset_changes(dataset_id: UUID) -> Json:
    """Show what one version changed."""
    changes = read_page("list_dataset_changes", dataset_id=dataset_id)
    return _frame(dataset_id, is_pinned=True) | {"changes": changes}


@page("/datasets/<uuid:dataset_id>/review", "datasets/review.html")
def review_dataset(dataset_id: UUID) -> Json:
    """Offer a dataset's answers for review."""
    shown = _frame(dataset_id)
    cases = _cases(shown["dataset"]["id"])
    listed = {case["number"]: case for case in cases["items"]}
    boxes: dict[int, Json] = {
        number: {"text": as_typed("expected", _answer(it))} for number, it in listed.items()
    }
    for old in _refused_cases(lambda version_id: _cases(version_id)["items"]):
        typed = g.submission.typed.get(f"answers.{old['id']}")
        if typed is not None and not is_as_shown("expected", typed, _answer(old)):
            now = listed.get(old["number"])
            remark = _meanwhile(_answer(old), _answer(now)) if now else _REMOVED
            boxes[old["number"]] = {"text": typed, "help": remark}
            listed.setdefault(old["number"], old)
    rows = [(listed[number], {"help": None} | boxes[number]) for number in sorted(listed)]
    return shown | {"cases": cases, "rows": rows}


@page("/datasets/<uuid:dataset_id>/cases/new", "datasets/case.html")
def new_case(dataset_id: UUID) -> Json:
    """Offer the form for a new case."""
    return _frame(dataset_id) | {"case": None, "boxes": {name: {} for name in EDITABLE}}


@page("/datasets/<uuid:dataset_id>/cases/<int:number>", "datasets/case.html")
def dataset_case(dataset_id: UUID, number: int) -> Json:
    """Offer the form that edits a case."""
    shown = _frame(dataset_id)

    def numbered(version_id: str) -> list[Json]:
        found: list[Json] = read("list_cases", dataset_id=version_id, number=number)["items"]
        return found

    case, old = (
        next(iter(cases), None)
        for cases in (numbered(shown["dataset"]["id"]), _refused_cases(numbered))
    )
    if not (values := case or old):
        raise NotFound(f"The newest version of {shown['dataset']['name']} shows no case {number}.")
    boxes = {name: {"text": as_typed(name, values[name])} for name in EDITABLE}
    for name in EDITABLE if old else ():
        typed = g.submission.typed.get(f"typed.{name}")
        if old and typed is not None and not is_as_shown(name, typed, old[name]):
            remark = _meanwhile(old[name], values[name])
            boxes[name] = {"text": typed, **({"help": remark} if remark else {})}
    return shown | {"case": case, "boxes": boxes}


def _frame(dataset_id: UUID, is_pinned: bool = False) -> Json:
    latest = read("get_dataset", dataset_id=dataset_id, newest=True)
    own = read("get_dataset", dataset_id=dataset_id) if is_pinned else latest
    frame, home = project_frame(own["project_id"]), f"/projects/{own['project_id']}"
    trail = [
        ("Projects", "/projects"),
        (frame["project"]["name"], home),
        ("Datasets", f"{home}/datasets"),
        (own["name"], f"/datasets/{own['first_id']}"),
    ]
    return frame | {"dataset": own, "newest": latest, "trail": trail}


def _cases(version_id: str) -> Json:
    filters = {name: request.args.get(name, "")[:1000] for name in ("split", "search")}
    return read_page("list_cases", dataset_id=version_id, **filters)


def _answer(case: Json) -> object:
    return case["production_answer"] if case["expected"] is None else case["expected"]


def _refused_cases(cases_in: Callable[[str], list[Json]]) -> list[Json]:
    """Return the cases that a refused form showed.

    The page comes back with the newest version, and what was typed has to move over to that.
    """
    version_id = g.submission.typed.get("_version") if g.get("submission") else None
    return cases_in(version_id) if version_id else []


def _meanwhile(was: object, now: object) -> str | None:
    if was == now:
        return None
    return f"Someone has changed this meanwhile. Saving replaces: {as_typed('expected', now)}"


def _agents(project_id: UUID | str) -> Json:
    """Return the agents, and the one that the URL picks. By default that is an entry agent."""
    agents = read("list_agents", project_id=project_id, limit=CHOICES)
    agents["items"].sort(key=lambda agent: not agent["is_entry"])
    names, asked = names_by_id(agents), request.args.get("agent")
    return {
        "agent_names": names,
        "agent_id": asked if asked in names else next(iter(names), None),
        "improvable": improvable(agents["items"]),
    }
