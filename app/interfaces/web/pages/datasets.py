"""Datasets, their cases, and the review of their answers."""

from uuid import UUID

from flask import request

from app.core.database import Json
from app.core.text import as_text
from app.interfaces.web.pages.projects import CHOICES, names_by_id, project_frame
from app.interfaces.web.routing import page
from app.interfaces.web.viewer import read, read_page


@page("/projects/<uuid:project_id>/datasets", "datasets/list.html")
def project_datasets(project_id: UUID) -> Json:
    """List a project's datasets."""
    return project_frame(project_id) | {
        "datasets": read_page("list_datasets", project_id=project_id),
        **_agents(project_id),
    }


@page("/datasets/<uuid:dataset_id>", "datasets/one.html")
def dataset(dataset_id: UUID) -> Json:
    """Show a dataset with its cases."""
    shown = _with_cases(dataset_id)
    return shown | _agents(shown["project"]["id"])


@page("/datasets/<uuid:dataset_id>/review", "datasets/review.html")
def review_dataset(dataset_id: UUID) -> Json:
    """Offer a dataset's answers for review."""
    shown = _with_cases(dataset_id)
    others = read("list_datasets", project_id=shown["project"]["id"], limit=CHOICES)["items"]
    answers = {
        case["id"]: case["production_answer"] if case["expected"] is None else case["expected"]
        for case in shown["cases"]["items"]
    }
    return shown | {
        "answers": {key: as_text(each) for key, each in answers.items() if each is not None},
        "labelled": [each for each in others if each["is_labelled"]],
    }


def _with_cases(dataset_id: UUID) -> Json:
    found = read("get_dataset", dataset_id=dataset_id)
    cases = read_page("list_cases", dataset_id=dataset_id, split=request.args.get("split"))
    return project_frame(found["project_id"]) | {"dataset": found, "cases": cases}


def _agents(project_id: UUID | str) -> Json:
    """Return the agents, and the one that the URL picks for the forms' plans."""
    names = names_by_id(read("list_agents", project_id=project_id, limit=CHOICES))
    asked = request.args.get("agent")
    return {"agent_names": names, "agent_id": asked if asked in names else next(iter(names), None)}
