"""Performs the operation that a form names. Every form posts to the page that shows it."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from flask import flash, redirect, request
from flask_wtf.csrf import validate_csrf
from marshmallow import Schema, ValidationError, fields
from marshmallow.utils import get_value
from werkzeug import Response
from werkzeug.exceptions import BadRequest
from wtforms import ValidationError as BadToken

from app.core.database import Json, written_tables
from app.core.errors import Forbidden, RatchetError
from app.core.offers import with_messages, without_marks
from app.core.text import digest
from app.domain.access import AuditEntry, RememberedRequest
from app.interfaces.rest.errors import status_of
from app.interfaces.web.form_values import as_json
from app.interfaces.web.messages import MarkedMessage
from app.interfaces.web.typed_secrets import revealed
from app.interfaces.web.viewer import viewer
from app.operations.catalogue import call, operations_by_name, problems_by_field
from app.operations.operation import File, Operation

_NO_CHANGE = "No change. It is the same as before."
_WRITTEN_BY_ANY_REQUEST = {AuditEntry.__tablename__, RememberedRequest.__tablename__}


class _PlanSchema(Schema):
    """What a form's hidden plan holds. templates/forms.html explains each field."""

    id = fields.String(required=True)
    operation = fields.String(required=True)
    fixed = fields.Dict()
    done = fields.String()
    saves = fields.Boolean()
    tell = fields.String()
    then = fields.String()
    project = fields.String()
    stay = fields.Boolean()
    changes_only = fields.Boolean()
    buttons = fields.Dict(values=fields.Nested(lambda: _PlanSchema(only=("fixed", "then", "done"))))


@dataclass
class Submission:
    """A form whose page is shown again, with its errors or its reply."""

    form_id: str
    typed: dict[str, str]
    status: int = 200
    # By field. Those of the whole form have an empty name.
    problems: dict[str, list[str]] = field(default_factory=dict)
    reply: Any = None
    is_shown: bool = False


def submit() -> Response | Submission:
    """Perform the posted form, and return a redirect, or what the page must show again."""
    plan = _plan()
    operation, form_id = operations_by_name()[plan["operation"]], plan["id"]
    # Several boxes under one name are lines. A lone box follows a hidden "false".
    sent = {
        name: revealed(values[-1] if values[0] == "false" else "\n".join(values))
        for name, values in request.form.lists()
    }
    typed = {name: text or "" for name, text in sent.items()}
    try:
        require_token()
        if edited := [name for name, text in sent.items() if text is None]:
            raise ValidationError({name: ["Type or paste all of it again."] for name in edited})
        given = _given(operation, plan, typed)
        if plan.get("saves") and plan.get("changes_only") and given == plan.get("fixed", {}):
            return _no_change()
        # The same form with the same values is one request, however often it is sent.
        once = digest([typed.get("_once"), json.dumps(given, default=_content)])
        with written_tables() as written:
            reply = call(operation, viewer(), given, once, plan.get("project"))
    except ValidationError as error:
        return Submission(form_id, typed, 422, problems_by_field(error))
    except RatchetError as error:
        return Submission(form_id, typed, status_of(error), {"": [str(error)]})
    if plan.get("stay"):
        return Submission(form_id, typed, reply=with_messages(reply, MarkedMessage))
    # A repeat of a request writes nothing at all, and gets the answer of the first.
    is_unchanged = plan.get("saves") and written and written <= _WRITTEN_BY_ANY_REQUEST
    if is_unchanged:
        flash(_NO_CHANGE, "plain")
    elif plan.get("done"):
        flash(plan["done"])
    if not is_unchanged and (message := get_value(reply, plan.get("tell", ""), None)):
        flash(without_marks(str(message)))
    then = plan.get("then") or ("/tasks/{id}" if operation.status == 202 else "")
    for name, value in reply.items():
        then = then.replace(f"{{{name}}}", quote(str(value), safe=""))
    return redirect(local_path(then or request.full_path.removesuffix("?")), 303)


def _no_change() -> Response:
    flash(_NO_CHANGE, "plain")
    return redirect(local_path(request.full_path.removesuffix("?")), 303)


def require_token() -> None:
    """Raise unless the form has a valid CSRF token."""
    try:
        validate_csrf(request.form.get("_csrf"))
    except BadToken:
        raise Forbidden("This form had expired, so nothing was done. Send it again.") from None


def local_path(path: str | None) -> str:
    """Return the path if it stays on this site, or else the home page's.

    Browsers read // and a slash with a backslash as the start of another host, and drop tabs.
    """
    is_local = path and path[0] == "/" and path[1:2] not in ("/", "\\") and path.isprintable()
    return path if path and is_local else "/"


def _plan() -> Json:
    """Return the form's plan. A page from before an upgrade may name a removed operation."""
    with suppress(ValueError, LookupError, RecursionError, ValidationError):
        plan: Json = _PlanSchema().load(json.loads(request.form["_plan"]))
        if operations_by_name()[plan["operation"]].writes:
            pressed = plan.get("buttons", {}).get(request.form.get("_button"), {})
            return {**plan, **pressed, "fixed": plan.get("fixed", {}) | pressed.get("fixed", {})}
    raise BadRequest("That is not one of Ratchet's forms. Load the page again.")


def _given(operation: Operation, plan: Json, typed: dict[str, str]) -> Json:
    schema, zone = (operation.request or Schema)(), _zone(typed.get("_zone", ""))
    body = as_json(schema, typed, zone)
    if plan.get("changes_only"):
        shown = {k.removeprefix("_was."): v for k, v in typed.items() if k.startswith("_was.")}
        before = as_json(schema, shown, zone)
        emptied: Json = {
            name: [] if isinstance(old, list) else None for name, old in before.items()
        }
        body = {k: v for k, v in (emptied | body).items() if v != before.get(k)}
    files = {
        name: File(upload.filename, upload.read())
        for name, upload in request.files.items()
        if upload.filename
    }
    return {**body, **files, **plan.get("fixed", {})}


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        return UTC


def _content(file: File) -> list[Any]:
    return [file.name, len(file.content)]
