"""What the gateway adds to a request, and the memory of a Go that sends it 20,000 of them.

The agent and its provider are scripted. The agent times each request through the gateway, and the
same request sent past it.
"""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import httpx
import psutil

from benchmarks.scratch import Scratch, scratch_home
from tests.support.billing_provider import BillingProvider, Said

STREAM_PAUSE = 0.5
TIMING_AGENT = """\
import json, os, time, urllib.parse
from http.client import HTTPConnection
GATEWAY = urllib.parse.urlsplit(os.environ["RATCHET_GATEWAY"])
HOST, PATH = {host!r}, "/v1/chat/completions"
through, direct = HTTPConnection(GATEWAY.netloc), HTTPConnection(HOST)

def timed(connection, path, body):
    # Below `request`, where Ratchet's hook does not redirect it.
    started = time.perf_counter()
    connection.putrequest("POST", path)
    connection.putheader("Content-Length", len(body))
    connection.endheaders(body)
    reply = connection.getresponse()
    reply.readline()
    first_line = time.perf_counter() - started
    reply.read()
    return 1000 * first_line

def answer(text):
    times, prompt = [], open("prompt.txt").read()
    for stream in [False] * 20 + [True]:
        content = prompt + text + os.urandom(10_000).hex(" ", 4)[:20_000]
        messages = [{{"role": "user", "content": content}}]
        body = json.dumps({{"model": "gpt-4.1", "messages": messages, "stream": stream}}).encode()
        gateway = timed(through, f"{{GATEWAY.path}}/http/{{HOST}}{{PATH}}", body)
        times.append([stream, gateway, timed(direct, PATH, body)])
    return times
"""
BUSY_AGENT = """\
import json, os, urllib.request
def answer(text):
    prompt = open("prompt.txt").read()
    for _ in range(20):
        content = prompt + text + os.urandom(10_000).hex(" ", 4)[:20_000]
        messages = [{{"role": "user", "content": content}}]
        body = json.dumps({{"model": "gpt-4.1", "messages": messages}})
        urllib.request.urlopen("http://{host}/v1/chat/completions", body.encode()).read()
    return text[-1] if "Output:" in prompt and int(text[-2]) < 7 else "0"
"""
CONFIG = '[agents.bot]\ncallable = "agent:answer"\nprompts = ["prompt.txt"]\ncases = "cases.csv"\n'


def write_project(folder: Path, agent: str, provider: Any, cases: int) -> Path:
    folder.mkdir()
    rows = "".join(f"number {index},{index % 10}\n" for index in range(100, 100 + cases))
    (folder / "cases.csv").write_text("input,expected\n" + rows)
    (folder / "prompt.txt").write_text("Say the last digit.")
    (folder / "agent.py").write_text(agent.format(host=provider.origin.removeprefix("http://")))
    (folder / "ratchet.toml").write_text(CONFIG)
    return folder


def slow_stream() -> Iterator[bytes]:
    yield b'data: {"choices": [{"delta": {"content": "Hello"}}]}\n\n'
    time.sleep(STREAM_PAUSE)
    yield b'data: {"choices": [], "usage": {"prompt_tokens": 5000, "completion_tokens": 1}}\n\n'


def latency(scratch: Scratch, provider: Any) -> None:
    provider.script = lambda request: slow_stream() if request.body["stream"] else Said()
    folder = write_project(scratch.folder / "timing", TIMING_AGENT, provider, 60)
    (folder / "ratchet.toml").write_text(CONFIG + 'scorer = "none"\n')
    task = scratch.json("optimize", folder, "--goal", "reliability", "--max-cost-usd", 100)
    key = {"X-Loop-Key": (scratch.home / "loop.key").read_text().strip()}
    url = f"{scratch.json('status')['url']}/api/tasks/{task['id']}/rollouts?split=validation"
    times = [each for run in httpx.get(url, headers=key).json()["items"] for each in run["output"]]
    added = [through - direct for is_stream, through, direct in times if not is_stream]
    direct = median(direct for is_stream, _, direct in times if not is_stream)
    print(
        f"{len(added)} requests of 20 KB: the gateway adds {median(added):.1f} ms at the median "
        f"and {quantiles(added, n=20)[-1]:.1f} ms at p95, to {direct:.1f} ms (target: at most 5)"
    )
    first = [through for is_stream, through, _ in times if is_stream]
    print(
        f"The first event of {len(first)} streams that then pause for {1000 * STREAM_PAUSE:.0f} ms "
        f"came after {median(first):.1f} ms at the median, and {max(first):.1f} ms at most"
    )


def memory(scratch: Scratch, provider: Any) -> None:
    def forget(_: object) -> object:
        provider.requests.clear()
        return Said()

    provider.script = forget
    folder = write_project(scratch.folder / "busy", BUSY_AGENT, provider, 900)
    workers = [
        psutil.Process(each["pid"])
        for each in scratch.json("status")["processes"]
        if each["name"].startswith("worker")
    ]
    peak, is_over = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        while not is_over.wait(0.5):
            for process in (it for worker in workers for it in (worker, *worker.children())):
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        provider.bill = 0
        spent = scratch.json("optimize", folder, "--max-calls", 1400, "--max-cost-usd", 1000)[
            "spent"
        ]
    finally:
        is_over.set()
    print(
        f"A Go of {spent['calls']} runs with 20 requests of 20 KB each: its worker peaked at "
        f"{peak / 10**6:.0f} MB (target: under 500). It booked ${spent['cost_usd']:.2f} of a bill "
        f"of ${provider.bill:.2f}."
    )


def main() -> None:
    parts = {"latency": latency, "memory": memory}
    with scratch_home() as scratch, closing(BillingProvider()) as provider:
        scratch.ratchet("up")
        for name in sys.argv[1:] or parts:
            parts[name](scratch, provider)


if __name__ == "__main__":
    main()
