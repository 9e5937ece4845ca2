"""Files, such as patches and exports."""

import io

from flask import abort, request, send_file
from werkzeug import Response

from app.interfaces.web.reading import read
from app.interfaces.web.routing import web
from app.operations.calling import operations_by_name


@web.get("/download/<name>")
def download(name: str) -> Response:
    operation = operations_by_name().get(name)
    if operation is None or operation.reply or operation.writes:
        abort(404)
    file = read(name, **request.args.to_dict())
    return send_file(io.BytesIO(file.content), "application/octet-stream", True, file.name)
