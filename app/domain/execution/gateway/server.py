"""The gateway's server: each program has an address there, to which it sends model requests."""

import re
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from app.config import AgentConfig
from app.conversations import (
    ModelRequest,
    api_of,
    decode_request,
    parse_body,
)
from app.domain.datasets import Case
from app.domain.execution.gateway import routing
from app.domain.execution.gateway.exchange import GatewayExchange, refusal
from app.domain.execution.gateway.held_results import HeldResults, ResultSimulator
from app.domain.execution.gateway.held_tools import HeldTools
from app.domain.execution.gateway.hidden_turns import HiddenTurns
from app.domain.execution.gateway.holding import HeldRun, held_reply
from app.domain.execution.gateway.pricing import (
    Providers,
)
from app.domain.execution.gateway.recording import Recording
from app.domain.execution.gateway.upstream import (
    Outgoing,
    Upstream,
)
from app.domain.secrets import Masker
from app.domain.tasks import (
    TaskRun,
    open_brain,
)
from app.integrations.brains import Endpoint, model_variables
from app.integrations.models import Models
from app.integrations.runners import Command, LoopbackServer, Request, Response, json_response

_KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_REDIRECTED = re.compile(rf"/{routing.REDIRECTED}/(https?)/(.+)")
# Shorter keys are placeholders for servers that need none, and may be ordinary words.
_SHORTEST_KEY = 16


class Gateway:
    """One task's gateway. It listens on loopback from its first use."""

    def __init__(
        self, task: TaskRun, models: Models, config: AgentConfig, known_secrets: Sequence[str]
    ) -> None:
        self.task, self.config = task, config
        self.held_tools = HeldTools(config)
        name = models.hosted.named_with or config.model

        def mask(text: str) -> str:
            return Masker([*known_secrets, *self.seen_keys])(text)

        self.simulator = ResultSimulator(open_brain(task, models, name, mask) if name else None)
        self.providers = Providers(task, models)
        # Keys that programs sent from settings of their own, to be masked like granted ones.
        self.seen_keys: frozenset[str] = frozenset()
        self._routes: dict[str, GatewayRoute] = {}
        self._server: LoopbackServer | None = None
        self._lock = threading.Lock()

    @contextmanager
    def connect(self, command: Command, served: Endpoint | None) -> Iterator["GatewayRoute"]:
        """Give a program an address of its own. `served` is the model that Ratchet gives it."""
        key = f"run-{secrets.token_hex(16)}"
        with self._lock:
            self._server = self._server or LoopbackServer(self._answer, checks_key=False)
            url = self._server.url
        self._routes[key] = GatewayRoute(self, command, served, url, key)
        try:
            yield self._routes[key]
        finally:
            del self._routes[key]

    def close(self) -> None:
        """Stop listening."""
        self.simulator.close()
        with self._lock:
            if self._server:
                self._server.close()

    def note_keys(self, keys: set[str]) -> None:
        """Remember API keys that a program sent, so that they are masked."""
        with self._lock:
            self.seen_keys |= {key for key in keys if len(key) >= _SHORTEST_KEY}

    def _answer(self, request: Request) -> Response:
        key, _, rest = request.target.removeprefix("/").partition("/")
        if route := self._routes.get(key):
            return route.answer(replace(request, target=f"/{rest}"))
        return json_response(401, {"error": {"message": "This address is no run's."}})


class GatewayRoute:
    """A program's address on the gateway. Its `command` sends its model requests there."""

    def __init__(
        self, gateway: Gateway, command: Command, served: Endpoint | None, url: str, key: str
    ) -> None:
        self._gateway, self._served, self._key = gateway, served, key
        self._upstream = Upstream(command.variables, gateway.config.timeout)
        self._model_urls = re.compile(routing.model_urls(command.variables))
        self._run = self._new_run(None, gateway.held_tools)
        # Gets each model request in place of its provider, during a dry run.
        self.intercept: Callable[[ModelRequest], None] | None = None
        # Whether a dry run has refused a request that was not recognised as a model's.
        self.has_refused = False
        if served:
            # The program never holds the model's real key.
            stand_in = replace(served, url=f"{url}/{key}/v1", key=key)
            variables = {**command.variables, **model_variables(stand_in)}
            command = replace(command, variables=variables)
        self.command = routing.redirected(command, f"{url}/{key}")

    def record(self, case: Case | None = None, holds_tools: bool = True) -> Recording:
        """Start a new recording, which is charged to the call that this thread is making."""
        self._run.recording.is_over = True
        tools = self._gateway.held_tools if holds_tools else HeldTools(AgentConfig())
        self._run = self._new_run(case, tools)
        return self._run.recording

    def answer(self, request: Request) -> Response:
        """Pass one of the program's requests on, and return the reply."""
        try:
            outgoing = self._outgoing(request)
        except ValueError as error:
            return json_response(404, {"error": {"message": str(error)}})
        if self.intercept:
            if outgoing.is_to_model:
                api = outgoing.api
                self.intercept(decode_request(api, outgoing.body) if api else ModelRequest(None))
            self.has_refused |= not outgoing.is_to_model
            return refusal(400, "Ratchet sends no request on during a dry run.")
        run, providers = self._run, self._gateway.providers
        return held_reply(
            outgoing,
            run,
            lambda each: GatewayExchange(each, self._upstream, providers, run.recording),
        )

    def _new_run(self, case: Case | None, tools: HeldTools) -> HeldRun:
        gateway = self._gateway
        meter = gateway.task.meter()
        # A project's tests may hold any number of runs.
        recording = Recording(meter, gateway.config.max_tool_rounds if case else None)
        results = HeldResults(case, partial(gateway.simulator.result, within=meter))
        return HeldRun(gateway.task, tools, results, HiddenTurns(), recording)

    def _outgoing(self, request: Request) -> Outgoing:
        address, _, query = request.target.partition("?")
        headers = request.headers
        keys = {headers[name].split(" ")[-1] for name in _KEY_HEADERS if name in headers}
        redirected = _REDIRECTED.fullmatch(address)
        # A program with a URL of its own may still send the served model's stand-in key.
        served = self._served if not redirected or self._key in keys else None
        if redirected and not served:
            url = f"{redirected[1]}://{redirected[2]}"
        elif served and ".." not in address:
            path = urlsplit(f"//{redirected[2]}").path if redirected else address
            url, _, own_query = routing.served_url(served, path).partition("?")
            query, headers = "&".join(filter(None, [own_query, query])), _with_key(headers, served)
        else:
            raise ValueError("No model is served at this address.")
        path, body = urlsplit(url).path, parse_body(request.body)
        is_known = served or self._model_urls.search(url) or self._gateway.providers.knows(url)
        is_to_model = bool(is_known) or routing.looks_like_a_model_request(path, body)
        api = None
        if is_to_model:
            self._gateway.note_keys({*keys, dict(parse_qsl(query)).get("key", "")} - {self._key})
            api = api_of(path) if body and not routing.is_free(path) else None
        return Outgoing(
            request.method, url, query, headers, request.body, body, api, served, is_to_model
        )


def _with_key(headers: Mapping[str, str], served: Endpoint) -> dict[str, str]:
    """Return the headers with the served model's real key in place of the stand-in."""
    others = {name: value for name, value in headers.items() if name not in _KEY_HEADERS}
    if served.is_azure:
        others["api-key"] = served.sdk_key
    if "x-api-key" in headers:
        return {**others, "x-api-key": served.sdk_key}
    return {**others, "authorization": f"Bearer {served.sdk_key}"}
