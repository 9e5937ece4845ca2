"""A form as a template sees it. Its inputs come from the operation's schema."""

import json
import re
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from flask import g
from marshmallow import Schema, fields, missing, validate

from app.core.database import Json
from app.core.text import digest
from app.interfaces.presentation import words
from app.interfaces.web.form_values import Field, as_form_text, is_lines, is_pairs, leaves
from app.interfaces.web.submissions import Submission
from app.interfaces.web.typed_secrets import concealed
from app.interfaces.web.viewer import may
from app.operations.catalogue import operations_by_name

_SECRET = re.compile(r"(^|\.)(brain\.key|api_key|token|secret|password|credentials|values)(\.|$)")
_LONG_TEXT = 2000
# Keys inside JSON would be typed in the clear, and sent back with a mistake.
_ONLY_OVER_REST = ("brain.providers",)


@dataclass(frozen=True)
class Input:
    """One input of a form, ready to render."""

    name: str
    id: str
    label: str
    help: str | None
    widget: str
    choices: dict[str, Any]
    text: str
    # Before anyone typed.
    first_text: str
    placeholder: str
    required: bool
    problems: list[str]


class Form:
    """The form of one operation.

    `fixed` holds the ids and whatever else the page has decided. See forms.html for `plan`.
    """

    def __init__(self, operation: str, fixed: Json, values: Json | None, **plan: Any) -> None:
        self._fields = dict(leaves((operations_by_name()[operation].request or Schema)()))
        self._values, self._fixed = values or {}, fixed
        self._placed: set[str] = set()
        self.id = f"form-{digest([operation, str(fixed), plan.pop('key', None)])[:10]}"
        self.is_allowed = may(operation)
        self.changes_only = plan.get("changes_only", False)
        self.has_file = "file" in self._fields
        self.once = uuid4().hex
        whole = {"id": self.id, "operation": operation, "fixed": fixed, **plan}
        self.plan = json.dumps({k: v for k, v in whole.items() if v}, default=str)
        sent: Submission | None = g.get("submission")
        self._sent = sent if sent and sent.form_id == self.id and self.is_allowed else None
        if self._sent:
            self._sent.is_shown = True

    @property
    def reply(self) -> Any:
        """The operation's reply, if this form was just sent and stays on its page."""
        return self._sent and self._sent.reply

    @property
    def was_sent(self) -> bool:
        """Whether this page is the answer to this form."""
        return self._sent is not None

    @property
    def has_failed(self) -> bool:
        """Whether this form was just sent and refused."""
        return bool(self._sent and self._sent.problems)

    def remaining(self, without: tuple[str, ...] = ()) -> list[str]:
        """Return the fields that the page has not placed yet."""
        left_out = {*self._fixed, *without, *self._placed, *_ONLY_OVER_REST}
        return [name for name in self._fields if left_out.isdisjoint([name, name.split(".")[0]])]

    def unplaced_problems(self) -> list[str]:
        """Return the problems that belong to no input on the page."""
        problems = self._sent.problems if self._sent else {}
        return [
            f"{words(name)}: {text}" if name else text
            for name, texts in problems.items()
            if not any(_concerns(name, placed) for placed in self._placed)
            for text in texts
        ]

    def input(self, name: str, **overrides: Any) -> Input:
        """Place an input. `overrides` replace its label, help, widget, choices and the like."""
        self._placed.add(name)
        is_key = name not in self._fields
        whole = self._fields[name.rpartition(".")[0] if is_key else name]
        field = fields.String() if is_key else whole
        choices = overrides.pop("choices", None) or _choices(field)
        widget = overrides.pop("widget", None) or _widget(name, field, bool(choices))
        default = None if field.load_default is missing else field.load_default
        default = None if callable(default) else default
        value: Any = self._values
        for key in name.split("."):
            value = (value or {}).get(key)
        is_picked = widget in ("select", "radios", "checkbox", "checkboxes")
        first = as_form_text(field, default if value is None and is_picked else value)
        sent = self._sent or Submission("", {name: "" if widget == "password" else first})
        text = sent.typed.get(name, "")
        described = {
            "label": words(name),
            "help": field.metadata.get("description") or _form_of(field),
            "placeholder": as_form_text(field, default),
            "required": field.required and "." not in name,
            "text": concealed(text) if widget == "password" else text,
            **overrides,
        }
        problems = [
            t for key, texts in sent.problems.items() if _concerns(key, name) for t in texts
        ]
        return Input(
            name=name,
            id=f"{self.id}-{name}",
            widget=widget,
            choices=choices,
            first_text=first,
            problems=[_in_plain_words(problem) for problem in problems],
            **described,
        )


def _concerns(problem: str, name: str) -> bool:
    return problem == name or problem.startswith(f"{name}.")


def _in_plain_words(problem: str) -> str:
    return "This is needed." if problem == "Missing data for required field." else problem


def _choices(field: Field) -> dict[str, Any]:
    if isinstance(field, fields.Boolean) and not isinstance(field.load_default, bool):
        return {"true": "Yes", "false": "No"}
    checks = field.inner.validators if isinstance(field, fields.List) else field.validators
    listed = [
        each for check in checks if isinstance(check, validate.OneOf) for each in check.choices
    ]
    return {str(choice): words(str(choice)) for choice in listed}


def _widget(name: str, field: Field, has_choices: bool) -> str:
    if has_choices:
        return "checkboxes" if is_lines(field) else "select"
    if name == "file":
        return "file"
    longest = [check.max or 0 for check in field.validators if isinstance(check, validate.Length)]
    if isinstance(field, fields.List | fields.Dict | fields.Nested):
        return "textarea"
    if _SECRET.search(name):
        return "password"
    kinds = {fields.Boolean: "checkbox", fields.DateTime: "datetime-local", fields.Number: "number"}
    plain = "textarea" if max(longest, default=0) >= _LONG_TEXT else "text"
    return next((widget for kind, widget in kinds.items() if isinstance(field, kind)), plain)


def _form_of(field: Field) -> str | None:
    if is_lines(field) or is_pairs(field):
        return "One a line." if is_lines(field) else "One NAME=VALUE a line."
    return "As JSON." if isinstance(field, fields.List | fields.Dict | fields.Nested) else None
