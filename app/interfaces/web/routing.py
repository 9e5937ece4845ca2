"""Makes pages of functions that gather what a template shows."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug import Response

from app.core.database import Json
from app.domain.access import Scope
from app.interfaces.web.filters import has_alike_revisions
from app.interfaces.web.messages import remember_ids
from app.interfaces.web.submissions import Submission, submit
from app.interfaces.web.viewer import viewer

Gather = Callable[..., Json | Response]

web = Blueprint(
    "web", __name__, template_folder="templates", static_folder="static", static_url_path="/static"
)


def page(rule: str, template: str) -> Callable[[Gather], Gather]:
    """Register a page. The decorated function gathers what its template shows."""

    def register(gather: Gather) -> Gather:
        @wraps(gather)
        def view(**ids: Any) -> ResponseReturnValue:
            viewer().require(Scope.READ)
            status = 200
            if request.method == "POST":
                if not isinstance(outcome := submit(), Submission):
                    return outcome
                g.submission, status = outcome, outcome.status
            shown = gather(**ids)
            if isinstance(shown, Response):
                return shown
            remember_ids(ids, shown)
            text = render_template(template, **shown)
            if has_alike_revisions():
                # The first of them was shortened before the second was known.
                text = render_template(template, **shown)
            return text, status

        web.add_url_rule(rule, view_func=view, methods=["GET", "POST"])
        return gather

    return register
