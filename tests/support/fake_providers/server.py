"""What the fakes share: the runs that they hold, paging, and ways to misbehave."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from flask import Flask, abort, g, jsonify, make_response, request

from app.core import clock
from tests.support.loopback import LoopbackServer

KEY = "sk-fake-0123456789-never-shown"
PROJECT = "support/eu"
PROJECT_ID = "3f0c9d52-6a1b-4c7e-9d35-0b8e5a7c1f24"
CALL_COST, CALL_TOKENS, LATENCY_MS = 0.001, 30, 1500


@dataclass(frozen=True)
class Step:
    id: str
    parent: str | None
    name: str
    start: datetime
    end: datetime
    is_root: bool = False


@dataclass
class Run:
    """A trace: a root above some model calls."""

    start: datetime
    name: str = "support"
    calls: int = 2
    # The root's parent, in a service that sends its spans elsewhere.
    upstream: str | None = None
    error: str | None = None
    score: float | None = 0.75
    text: str = "Where is my order?"
    metadata: dict = field(default_factory=lambda: {"environment": "production"})
    # Its steps' ids differ from it only in the last four characters.
    id: str = field(default_factory=lambda: f"{str(uuid4())[:-4]}0000")

    @property
    def steps(self):
        def at(ms):
            return self.start + timedelta(milliseconds=ms)

        root = Step(self.id, self.upstream, self.name, self.start, at(LATENCY_MS), is_root=True)
        calls = [
            Step(f"{self.id[:-4]}c{n:03}", self.id, "chat", at(100 + n), at(200 + n))
            for n in range(self.calls)
        ]
        return [root, *calls]


def runs(count, **fields):
    """A minute apart, newest first. They are older than the day that some APIs default to."""
    newest = clock.now().replace(microsecond=0) - timedelta(days=2)
    return [Run(newest - timedelta(minutes=n), **fields) for n in range(count)]


def refuse(status, message):
    abort(make_response({"message": message}, status))


def only(given, *allowed):
    if unknown := set(given) - set(allowed):
        refuse(400, f"Unknown: {sorted(unknown)}")


def size_of(given, default, most):
    if not 1 <= (size := int(given or default)) <= most:
        refuse(400, f"The limit must be between 1 and {most}")
    return size


def time_of(text, default=None):
    if text is None:
        return default
    if (moment := datetime.fromisoformat(text)).tzinfo is None:
        refuse(400, "A time needs a zone")
    return moment


def between(moment, since, until):
    return (not since or time_of(since) <= moment) and (not until or moment < time_of(until))


def iso(moment):
    return moment.astimezone(UTC).isoformat()


class FakeProvider(LoopbackServer):
    """With `old`, it is a self-hosted version without the current API.

    `before` may answer a request in its place, and `after` may change the body of a sound reply.
    """

    source_project = PROJECT
    credentials = {"api_key": KEY}  # noqa: RUF012

    def __init__(self, held=(), old=False):
        self.runs, self.old = list(held), old
        # Servers may send less than was asked for, which makes a few runs fill many pages.
        self.most_rows = 4
        self.cursor_epoch = 0
        self.requests = []
        self.before = lambda request: None
        self.after = lambda request, body: body
        self._app = app = Flask(__name__)
        app.before_request(self._admit)
        app.after_request(self._tamper)
        self.add_routes(app)
        self.serve(app)

    @property
    def as_connection(self):
        project = {"source_project": self.source_project} if self.source_project else {}
        return {"provider": self.name, "url": self.url, "credentials": self.credentials, **project}

    def answer(self, other):
        """Answers a GET that another fake received, as if this one had taken its place."""
        return self._app.test_client().get(other.full_path, headers=dict(other.headers))

    def is_authorised(self):
        return request.headers.get("Authorization") == f"Bearer {KEY}"

    def steps(self):
        return [(run, step) for run in self.runs for step in run.steps]

    def page(self, pairs, cursor, size):
        """Runs with one step each, newest first, and the cursor if more follow."""

        def place(pair):
            return [iso(pair[1].start), pair[1].id]

        pairs = sorted(pairs, key=place, reverse=True)
        if cursor:
            epoch, last = json.loads(urlsafe_b64decode(cursor))
            if epoch != self.cursor_epoch:
                refuse(400, "Invalid cursor")
            pairs = [pair for pair in pairs if place(pair) < last]
        shown = pairs[: min(size, self.most_rows)]
        return shown, self.cursor_after(*place(shown[-1])) if len(shown) < len(pairs) else None

    def cursor_after(self, time, step_id):
        return urlsafe_b64encode(json.dumps([self.cursor_epoch, [time, step_id]]).encode()).decode()

    def _admit(self):
        self.requests.append(f"{request.full_path} {request.get_data(as_text=True)}")
        if (answer := self.before(request)) is not None:
            return answer
        if not self.is_authorised():
            refuse(401, f"Invalid key in {dict(request.headers)}")
        g.is_admitted = True
        return None

    def _tamper(self, response):
        if "is_admitted" in g and response.status_code == 200 and response.is_json:
            response.data = jsonify(self.after(request, response.json)).data
        return response
