"""No request makes an operation answer 500.

Each operation gets FUZZ_EXAMPLES sound and as many unsound requests from Schemathesis, and the
square of that many extremes. With 30 it gets every extreme, which takes a few minutes.
"""

import io
import json
import os
import re
from contextlib import closing
from random import Random
from urllib.parse import quote, urlencode

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from marshmallow import ValidationError

from app.operations.catalogue import operations_by_name
from tests.service.fuzzing.extremes import DOCUMENTS, TEXTS, ways_to_spoil, with_one_extreme
from tests.service.fuzzing.world import World, confine
from tests.support.damage import replaced
from tests.support.fake_providers import FakeLangSmith
from tests.support.fake_providers.server import runs
from tests.support.fake_receivers import FakeReceivers
from tests.support.loops import KEY, loop  # noqa: F401

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "2"))
# These go last, since the others need what they take away.
_DESTRUCTIVE = re.compile(
    "remove_|revoke_|withdraw_|retire_|exclude_|delete_|forget_|set_evidence|edit_"
)


class Fuzzer:
    def __init__(self, world, app, caplog):
        self.world, self.failures, self.reached = world, {}, set()
        self._client, self._log = app.test_client(use_cookies=False), caplog
        self._headers = {"X-Loop-Key": KEY, "X-Ratchet-Project": world.ids["project_id"]}
        self._sound, self._chance = world.sound_requests(), Random(0)
        self.spec = schemathesis.openapi.from_wsgi("/api/openapi.json", app)

    def routes(self):
        """Writes first, so that the reads meet what those stored."""
        found = {_name(route.ok()): route.ok() for route in self.spec.get_all_operations()}
        order = sorted(
            found, key=lambda it: (bool(_DESTRUCTIVE.match(it)), found[it].method == "get")
        )
        # A deleted dataset would refuse the edits of its cases.
        order.sort(key=lambda it: it == "delete_dataset")
        return [found[name] for name in order]

    def send_generated(self, route):
        name, ids = _name(route), self._ids(route)
        # With every id given, and neither body nor query, all requests would be the same.
        takes_input = route.body or len(route.query)
        for mode in schemathesis.GenerationMode if takes_input else ():

            @settings(
                max_examples=EXAMPLES,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(route.as_strategy(mode, path_parameters=ids, headers=self._headers))
            def send(case):
                case.path_parameters = ids
                case.body = self.world.pinned(name, self._with_real_ids(case.body))
                case.query = self._with_real_ids(case.query)
                request = case.as_transport_kwargs(headers=self._headers)
                self._send(name, f"{case.query} {case.body}", **request)

            send()

    def send_extremes(self, route):
        name, ids = _name(route), self._ids(route)
        operation, sound = operations_by_name().get(name), self._sound.get(name, {})
        sound = self.world.pinned(name, sound)
        schema = operation.request() if operation and operation.request else None
        requests = []
        if schema and "file" not in schema.fields:
            bodies = (self.world.pinned(name, body) for body in with_one_extreme(schema, sound))
            distinct = {json.dumps(body): body for body in bodies}.values()
            requests += [(ids, body) for body in distinct if _passes(schema, body)]
        always = [(ids, sound)]
        for key in sorted(ids.keys() & {"agent", "name", "trace_id"}):
            always.append((ids | {key: "a\0b"}, sound))
            requests += [(ids | {key: text}, sound) for text in TEXTS if text]
        for path_ids, body in always + self._some(requests):
            escaped = {k: quote(str(v), "", errors="surrogatepass") for k, v in path_ids.items()}
            query = {"query_string": urlencode(body, True, errors="surrogatepass")}
            self._send(
                name,
                f"{body} {[value for value in path_ids.values() if value in TEXTS]}",
                method=route.method,
                path=route.path.format(**escaped),
                headers=self._headers,
                **query if route.method == "get" else {"json": body},
            )

    def send_documents(self, route):
        """Random bytes would never get past the readers, to what stores their results."""
        name = _name(route)
        for document, place, value in self._some(ways_to_spoil(DOCUMENTS.get(name, []))):
            text = json.dumps(replaced(document, place, value))
            upload = {"data": {"file": (io.BytesIO(text.encode()), "file")}}
            otlp = {"data": text, "content_type": "application/json"}
            self._send(
                name,
                f"{place} {value}",
                method=route.method,
                path=route.path.format(**self._ids(route)),
                headers=self._headers,
                **upload if name in operations_by_name() else otlp,
            )

    def _some(self, items):
        return self._chance.sample(items, min(len(items), EXAMPLES**2))

    def _ids(self, route):
        return {name: self.world.ids[name] for name in re.findall(r"\{(\w+)\}", route.path)}

    def _with_real_ids(self, values):
        """A random UUID names nothing, and would end most requests at 404."""
        if not isinstance(values, dict):
            return values
        return {
            name: self.world.ids.get(name, value)
            if name.endswith("_id") and isinstance(value, str) and len(value) == 36
            else value
            for name, value in values.items()
        }

    def _send(self, name, described, **request):
        self.world.renew(name)
        self._log.clear()
        status = self._client.open(**request).status_code
        if status not in (401, 403, 404):
            self.reached.add(name)
        if status >= 500:
            causes = [record.exc_info[1] for record in self._log.records if record.exc_info]
            cause = f"{name}: {status} {causes!r}"[:170]
            self.failures.setdefault(cause, ascii(described)[:300])


def _name(route):
    return route.definition.raw["operationId"]


def _fields_that_name_a_place():
    requests = [each.request() for each in operations_by_name().values() if each.request]
    names = {name for request in requests for name in request.fields}
    return set(filter(re.compile("url|host|path|folder|command|model").search, names))


def _passes(schema, body):
    """What a schema refuses reaches no other code, and Schemathesis sends plenty of that."""
    try:
        schema.load(body)
    except ValidationError:
        return False
    return True


@pytest.fixture
def fuzzer(loop, folder, monkeypatch, caplog):  # noqa: F811
    with closing(FakeLangSmith(runs(2))) as provider, FakeReceivers() as receivers:
        world = World(loop, folder, provider, receivers)
        strays = confine(monkeypatch, provider.url, receivers.url, loop.model.url)
        yield Fuzzer(world, loop._app, caplog)
    assert strays == []


@pytest.mark.timeout(150 * EXAMPLES)
def test_no_request_gets_a_server_error(fuzzer):
    assert _fields_that_name_a_place() <= fuzzer.world.pins(None)[1].keys(), "Pin the new field."
    routes = fuzzer.routes()
    for route in routes:
        fuzzer.send_extremes(route)
        fuzzer.send_documents(route)
        fuzzer.send_generated(route)
    assert not fuzzer.failures, "\n".join(f"{k}\n  for {v}" for k, v in fuzzer.failures.items())
    assert fuzzer.reached == {*map(_name, routes)} >= set(operations_by_name())
