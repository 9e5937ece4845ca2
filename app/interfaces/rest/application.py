"""The Flask application."""

from importlib.metadata import version

from flask import Flask, request
from flask_smorest import Api
from swagger_ui_bundle import swagger_ui_path
from werkzeug.exceptions import HTTPException

from app.core.nesting import LARGEST_REQUEST
from app.interfaces.json_schemas import PortablePatterns
from app.interfaces.rest.access import check_host_and_origin
from app.interfaces.rest.bodies import limit_form
from app.interfaces.rest.errors import rest_error
from app.interfaces.rest.otlp import otlp
from app.interfaces.rest.probes import probes
from app.interfaces.rest.routes import blueprint_of
from app.interfaces.rest.task_results import describe_task_results
from app.operations.catalogue import operations_by_topic
from schemas.common import ErrorSchema

_ASSETS = "/api/docs/assets"


class _Api(Api):  # type: ignore[misc]
    ERROR_SCHEMA = ErrorSchema
    DEFAULT_ERROR_RESPONSE_NAME = None


def create_app() -> Flask:
    """Return the application with the REST routes, the OTLP receiver and the probes."""
    app = Flask("ratchet", static_folder=str(swagger_ui_path), static_url_path=_ASSETS)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_REQUEST,
        API_TITLE="Ratchet",
        API_VERSION=version("agent-ratchet"),
        OPENAPI_VERSION="3.0.3",
        OPENAPI_URL_PREFIX="/api",
        OPENAPI_SWAGGER_UI_PATH="/docs",
        OPENAPI_SWAGGER_UI_URL=f"{_ASSETS}/",
        OPENAPI_SWAGGER_UI_CONFIG={"validatorUrl": None},
        API_SPEC_OPTIONS={"security": [{"LoopKey": []}, {"Bearer": []}]},
    )
    api = _Api(app, spec_kwargs={"marshmallow_plugin": PortablePatterns()})
    api.spec.components.security_scheme(
        "LoopKey", {"type": "apiKey", "in": "header", "name": "X-Loop-Key"}
    )
    api.spec.components.security_scheme("Bearer", {"type": "http", "scheme": "bearer"})
    for topic, operations in operations_by_topic().items():
        api.register_blueprint(blueprint_of(topic, operations))
    api.register_blueprint(otlp)
    describe_task_results(api.spec)
    app.register_blueprint(probes)
    app.before_request(_accept_chunked_body)
    app.before_request(check_host_and_origin)
    app.before_request(limit_form)
    app.register_error_handler(HTTPException, rest_error)
    app.register_error_handler(Exception, rest_error)
    return app


def _accept_chunked_body() -> None:
    """Tell Flask that the stream ends. a2wsgi does not, and Flask would read nothing."""
    request.environ["wsgi.input_terminated"] = True
