"""Adds the web admin to the Flask application."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any
from urllib.parse import urlencode

from flask import Flask, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf
from jinja2 import StrictUndefined
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from app.core.encryption import keyed_digest
from app.core.errors import Unauthenticated
from app.core.settings import settings
from app.domain.access import SESSION_LIFETIME
from app.interfaces.rest.errors import error_reply, rest_error
from app.interfaces.web import pages
from app.interfaces.web.filters import FILTERS, is_past_a_change
from app.interfaces.web.flower import flower
from app.interfaces.web.forms import Form
from app.interfaces.web.routing import web
from app.interfaces.web.viewer import may, viewer

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, a browser would send a form with the Origin "null".
    "Referrer-Policy": "same-origin",
}
_NOT_PAGES = ("/api/", "/v1/", "/mcp")


def add_web_admin(app: Flask) -> None:
    """Register the pages, their filters and the proxy to Flower."""
    for module in iter_modules(pages.__path__):
        import_module(f"{pages.__name__}.{module.name}")
    app.config.update(
        SECRET_KEY=keyed_digest("web sessions"),
        # Cookies ignore the port, so each install on a machine needs a name of its own.
        SESSION_COOKIE_NAME=f"ratchet-{keyed_digest('cookie')[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=(settings().public_url or "").startswith("https:"),
        PERMANENT_SESSION_LIFETIME=SESSION_LIFETIME,
        SESSION_REFRESH_EACH_REQUEST=False,
        WTF_CSRF_TIME_LIMIT=None,
    )
    templates = app.jinja_env
    templates.undefined = StrictUndefined
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters.update(FILTERS)
    templates.tests["past_a_change"] = is_past_a_change
    templates.globals.update(
        Form=Form, may=may, viewer=viewer, csrf_token=generate_csrf, here=_here
    )
    app.register_error_handler(404, _missing)
    app.register_blueprint(web)
    app.register_blueprint(flower)


def _here(**changes: Any) -> str:
    """Return this page's query with some arguments changed. None removes one."""
    arguments = {k: v for k, v in {**request.args.to_dict(), **changes}.items() if v}
    return f"?{urlencode(arguments)}"


@web.after_request
def _secure(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "web.static":
        response.cache_control.no_store = True
    return response


@web.errorhandler(Exception)
def _error_page(error: Exception) -> ResponseReturnValue:
    if isinstance(error, Unauthenticated):
        return redirect(f"/sign-in?{urlencode({'next': request.full_path.removesuffix('?')})}", 303)
    body, status, _ = error_reply(error)
    return render_template("error.html", status=status, message=body["message"]), status


def _missing(error: HTTPException) -> ResponseReturnValue:
    if request.path.startswith(_NOT_PAGES):
        return rest_error(error)
    shown = render_template("error.html", status=404, message="There is no such page.")
    return shown, 404, _HEADERS
