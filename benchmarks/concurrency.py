"""How long a Go and an evaluation take when each case waits for a scripted provider.

Usage: python -m benchmarks.concurrency go [OLD_CHECKOUT] [--seconds 2]
       python -m benchmarks.concurrency workers [--seconds 2] [--cases 400]

The two sides of each run at the same time, on stacks and providers of their own. A Go is timed as
the whole command, and an evaluation from when a worker takes its task to its result.
"""

import argparse
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zlib import crc32

from benchmarks.scratch import scratch_home

AT_ONCE = 32
QUEUES = 7
VALIDATION_SHARE = 0.3
AGENT = """\
import json, sys, urllib.error, urllib.request
prompt = open("prompt.txt").read()
for line in sys.stdin:
    case = json.loads(line)
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": case["input"]}]
    body = json.dumps({"model": "gpt-4.1-mini", "messages": messages}).encode()
    try:
        with urllib.request.urlopen(URL + "/chat/completions", body) as reply:
            answer = {"output": json.load(reply)["choices"][0]["message"]["content"]}
    except urllib.error.HTTPError as error:
        answer = {"error": str(error), "retryable": True}
    print(json.dumps({"id": case["id"], **answer}), flush=True)
"""
# With a key of this name, Ratchet at 5dfe5a6 runs four cases at once, and else one.
CONFIG = """\
[agents.router]
run = "python agent.py"
prompts = ["prompt.txt"]
cases = "cases.csv"
env = ["OPENAI_API_KEY"]
"""


class ScriptedProvider(ThreadingHTTPServer):
    """The agent's model, which is slow and refuses a 33rd request, and an instant brain."""

    request_queue_size = 2 * AT_ONCE

    def __init__(self, seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _ProviderHandler)
        self.url, self.seconds = f"http://127.0.0.1:{self.server_port}/v1", seconds
        self.room = threading.Semaphore(AT_ONCE)

    def answer(self, model: str, texts: list[str]) -> str | None:
        """Examples in the prompt raise the share of right answers. A rewrite only reshuffles."""
        if model == "brain":
            return (
                f"```\nRoute the ticket to its queue, by rule {crc32(repr(texts).encode())}.\n```"
            )
        if not self.room.acquire(blocking=False):
            return None
        time.sleep(self.seconds)
        self.room.release()
        if "RatchetBrokeThis" in texts[0]:
            return "RatchetBrokeThis"
        is_right = crc32(repr(texts).encode()) % 100 < (70 if "queue 1" in texts[0] else 45)
        return f"queue {(int(texts[-1].split()[-1]) + (not is_right)) % QUEUES}"


class _ProviderHandler(BaseHTTPRequestHandler):
    server: ScriptedProvider

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = self.server.answer(body["model"], [str(it["content"]) for it in body["messages"]])
        message = {"role": "assistant", "content": text}
        reply = {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 300, "completion_tokens": 5, "total_tokens": 305},
        }
        self.send_response(429 if text is None else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply if text else {"error": {"message": "Busy"}}).encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def provider_and_variables(seconds: float) -> Iterator[tuple[ScriptedProvider, dict[str, str]]]:
    with ScriptedProvider(seconds) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        variables = {
            # As in an activated environment. A version manager's shim would slow every start.
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "OPENAI_API_KEY": "a-scripted-provider-needs-no-key",
            "RATCHET_MODEL": "openai:brain",
            "RATCHET_MODEL_URL": provider.url,
            "RATCHET_MODEL_PRICES": "brain=0/0",
        }
        try:
            yield provider, variables
        finally:
            provider.shutdown()


def write_project(folder: Path, provider: ScriptedProvider, cases: int) -> Path:
    folder.mkdir()
    rows = "".join(f"ticket {index},queue {index % QUEUES}\n" for index in range(cases))
    (folder / "cases.csv").write_text("input,expected\n" + rows)
    (folder / "prompt.txt").write_text("Route the ticket.")
    (folder / "agent.py").write_text(f"URL = {provider.url!r}\n{AGENT}")
    (folder / "ratchet.toml").write_text(CONFIG)
    return folder


def time_go(seconds: float, checkout: Path | None) -> float:
    with provider_and_variables(seconds) as (provider, variables):
        code = {"PYTHONPATH": str(checkout.resolve())} if checkout else {}
        with scratch_home(**variables, **code) as scratch:
            scratch.ratchet("up")
            folder = write_project(scratch.folder / "project", provider, 300)
            started = time.perf_counter()
            task = scratch.json("optimize", folder)
            took = time.perf_counter() - started
    calls, outcome = task["spent"]["calls"], task["result"]["outcome"]
    print(f"{checkout or 'This checkout'}: {took:.0f} s, {calls} calls, {outcome}", flush=True)
    return took


def time_evaluation(seconds: float, cases: int, workers: int) -> float:
    with (
        provider_and_variables(0) as (provider, variables),
        scratch_home(**variables, RATCHET_WORKER_CASES="4") as scratch,
    ):
        scratch.ratchet("up", "--workers", workers)
        folder = write_project(scratch.folder / "project", provider, int(cases / VALIDATION_SHARE))
        # This one freezes the evaluator, on a provider that is still instant.
        scratch.json("eval", folder, "--freeze-from", "HEAD")
        provider.seconds = seconds
        task = scratch.json("eval", folder)
    took: float = task["spent"]["seconds"]
    scored, calls = task["result"]["scored"], task["spent"]["calls"]
    print(f"{workers} workers: {took:.0f} s, {scored} cases scored in {calls} calls", flush=True)
    return took


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["go", "workers"])
    parser.add_argument("old", nargs="?", type=Path)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--cases", type=int, default=400)
    given = parser.parse_args()
    with ThreadPoolExecutor() as sides:
        if given.what == "workers":
            one, four = sides.map(partial(time_evaluation, given.seconds, given.cases), [1, 4])
            print(f"Four workers are {one / four:.2f} times as fast as one (target: at least 3.2)")
        elif given.old:
            old, new = sides.map(partial(time_go, given.seconds), [given.old, None])
            print(f"Go takes {new / old:.2f} of the time that it took (target: at most 0.25)")
        else:
            time_go(given.seconds, None)


if __name__ == "__main__":
    main()
