"""Turns operations into routes."""

import io
import json
import re
from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from flask import Request, Response, g, jsonify, request, send_file
from flask_smorest import Blueprint
from marshmallow import RAISE, Schema
from webargs.flaskparser import FlaskParser
from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import BadRequest, UnsupportedMediaType

from app.core.errors import InvalidInput
from app.core.nesting import DEEPEST, MOST_REQUEST_VALUES, check_breadth, check_depth
from app.domain.traces import PROJECT_HEADER
from app.interfaces.rest.access import current_caller, header_text
from app.interfaces.rest.bodies import whole_body
from app.interfaces.rest.errors import for_client
from app.operations.operation import PATH_TYPES, File, Operation
from schemas.common import ErrorSchema

_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "The same key with the same request gives the first reply again.",
}
_CONVERTERS = {UUID: "uuid", str: "string", int: "int(max=2147483647)"}
_FILE = {"type": "string", "format": "binary"}


View = Callable[..., Any]


class _Parser(FlaskParser):
    def load_files(self, req: Request, schema: Schema) -> Any:
        """Read an upload with its options, which stand in the form or in the query."""
        return {**req.args.to_dict(), **req.form.to_dict(), **req.files.to_dict()}


class _Blueprint(Blueprint):  # type: ignore[misc]
    ARGUMENTS_PARSER = _Parser()


def blueprint_of(topic: str, operations: list[Operation]) -> Blueprint:
    """Return a blueprint with a documented route for each operation of a topic."""
    blueprint = _Blueprint(topic, __name__)
    for operation in operations:
        rule = re.sub(r"\{(\w+)\}", _parameter, operation.path)
        view = _documented(blueprint, operation, _view(operation))
        blueprint.route(rule, methods=[operation.method])(_guarded(operation, view))
    return blueprint


def _parameter(name: re.Match[str]) -> str:
    """Return Flask's rule for a path parameter. A trace's id may be any text."""
    converter = "path" if name[1] == "trace_id" else _CONVERTERS[PATH_TYPES.get(name[1], UUID)]
    return f"<{converter}:{name[1]}>"


def _view(operation: Operation) -> View:
    def view(body: dict[str, Any] | None = None, **ids: Any) -> Any:
        arguments = {name: _as_argument(value) for name, value in (body or {}).items()}
        reply = operation.perform(
            g.caller,
            arguments | ids,
            request.headers.get("Idempotency-Key"),
            header_text(PROJECT_HEADER) or None,
        )
        if isinstance(reply, File):
            content = io.BytesIO(reply.content)
            return send_file(content, "application/octet-stream", True, reply.name)
        if operation.has_etag:
            return _conditional(jsonify(reply))
        return jsonify(for_client(reply)), operation.status

    view.__name__, view.__doc__ = operation.name, operation.function.__doc__
    return view


def _conditional(response: Response) -> Any:
    response.add_etag()
    response.cache_control.no_cache = True
    return response.make_conditional(request)


def _as_argument(value: Any) -> Any:
    return File(value.filename or "file", value.read()) if isinstance(value, FileStorage) else value


def _documented(blueprint: Blueprint, operation: Operation, view: View) -> View:
    if operation.reply:
        view = blueprint.response(operation.status, operation.reply)(view)
    else:
        view = blueprint.response(200, _FILE, content_type="application/octet-stream")(view)
    if operation.request:
        location = _location(operation)
        options: dict[str, Any] = {} if location == "files" else {"unknown": RAISE}
        if location == "json":
            # A body whose fields are all optional may be left out.
            options["required"] = any(it.required for it in operation.request().fields.values())
        view = blueprint.arguments(operation.request, location=location, **options)(view)
        if most := getattr(operation.request, "most_in_a_list", None):
            view = blueprint.doc(requestBody=_one_or_a_list(operation.request, most))(view)
    view = blueprint.alt_response("default", schema=ErrorSchema, description="An error")(view)
    # A list of parameters, even an empty one, would replace those of the query.
    headers = {"parameters": [dict(_IDEMPOTENCY_KEY)]} if operation.writes else {}
    documented: View = blueprint.doc(operationId=operation.name, **headers)(view)
    return documented


def _one_or_a_list(schema: type[Schema], most: int) -> dict[str, Any]:
    forms = [schema, {"type": "array", "items": schema, "maxItems": most}]
    return {"content": {"application/json": {"schema": {"oneOf": forms}}}}


def _location(operation: Operation) -> str:
    if operation.method == "GET":
        return "query"
    return "files" if operation.request and "file" in operation.request().fields else "json"


def _guarded(operation: Operation, view: View) -> View:
    """Wrap a view so that the key is checked before the body is read."""
    takes_json = operation.request is not None and _location(operation) == "json"

    @wraps(view)
    def guarded(**ids: Any) -> Any:
        g.caller = current_caller()
        operation.admit(g.caller, ids)
        if takes_json and whole_body():
            _require_sound_json()
        return view(**ids)

    return guarded


def _require_sound_json() -> None:
    if not request.is_json:
        raise UnsupportedMediaType("Send the body as JSON, with Content-Type: application/json.")
    check_breadth(request.get_data(), MOST_REQUEST_VALUES)
    try:
        check_depth(json.loads(request.get_data()))
    except RecursionError:
        raise InvalidInput(f"The body is nested over {DEEPEST} deep.") from None
    except ValueError as error:
        raise BadRequest(f"The body is not valid JSON: {error}.") from None
