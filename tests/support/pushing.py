"""Production traffic for a running install."""

from datetime import timedelta
from uuid import uuid4

from app.integrations.trace_formats.span import nanoseconds
from tests.support.traces import otlp_span, push


def push_traffic(install, project_id, since, until, revision, ms, count=40):
    """The service `shop` in production, evenly spread, with latencies of `ms` to `ms` + 4."""
    starts = (since + (until - since) * ((n + 0.5) / count) for n in range(count))
    spans = [
        otlp_span(
            trace=uuid4().int,
            startTimeUnixNano=str(nanoseconds(start)),
            endTimeUnixNano=str(nanoseconds(start + timedelta(milliseconds=ms + n % 5))),
        )
        for n, start in enumerate(starts)
    ]
    resource = {
        "service.name": "shop",
        "deployment.environment.name": "production",
        "vcs.ref.head.revision": revision,
    }
    assert push(install.api, project_id, *spans, resource=resource).status_code == 200
