"""How pages get what they show: from operations, as the viewer."""

from typing import Any

from flask import request

from app.core.database import Json
from app.interfaces.web.viewer import viewer
from app.operations.calling import call, operations_by_name

PAGE_SIZE = 25


def read(name: str, /, **given: Any) -> Any:
    """An argument that is None or empty is left out, so a filter can come from the address."""
    operation = operations_by_name()[name]
    assert not operation.writes, f"{name} writes, so it needs a form"
    return call(operation, viewer(), {k: v for k, v in given.items() if v not in (None, "")})


def read_page(name: str, /, **given: Any) -> Json:
    """The page that the address asks for. A second list needs a `cursor_name` of its own."""
    cursor_name = given.pop("cursor_name", "cursor")
    found = read(name, **{"limit": PAGE_SIZE, "cursor": request.args.get(cursor_name), **given})
    return {**found, "cursor_name": cursor_name}


def may(name: str) -> bool:
    return operations_by_name()[name].is_open_to(viewer())
