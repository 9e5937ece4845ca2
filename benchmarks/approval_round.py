"""The example agent once round the approval loop, with a real local model as its model and brain.

Telegram is a local stand-in, and the clock is moved by 24 hours.
Usage: python -m benchmarks.approval_round local:REPO_OR_FOLDER
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from queue import Queue

import httpx

from app.core.clock import OFFSET_FILE
from app.core.model_names import ModelName
from app.core.processes import Processes
from app.integrations.local_models.launching import launch
from benchmarks.scratch import Scratch, scratch_home

_EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


@contextmanager
def fake_telegram(scratch: Scratch) -> Iterator[Queue[str]]:
    """The messages that the scratch install's one channel gets."""
    messages: Queue[str] = Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages.put(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"ok": true, "result": {"message_id": 1}}')

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        httpx.post(
            f"{scratch.json('up')['url']}/api/notification-channels",
            json={"kind": "telegram", "token": "1:stand-in", "chat_id": "1", "url": url},
            headers={"X-Loop-Key": (scratch.home / "loop.key").read_text().strip()},
            trust_env=False,
        ).raise_for_status()
        yield messages
        server.shutdown()


def go_round(scratch: Scratch, telegram: Queue[str], clock: Path, model: dict[str, str]) -> None:
    url = scratch.json("up")["url"]
    project = scratch.json("prompts", "push", "router", _EXAMPLES / "router_prompt.txt")[
        "project_id"
    ]
    key = scratch.json("keys", "create", "router", "--scope", "agent", "--project", project)["key"]

    def run_agent() -> str:
        variables = {**os.environ, **model, "RATCHET_URL": url, "RATCHET_KEY": key}
        command = [sys.executable, str(_EXAMPLES / "router_agent.py")]
        said = subprocess.check_output(command, cwd=scratch.folder, env=variables, text=True)
        print(said)
        return said

    assert "version 1" in run_agent()
    print(scratch.ratchet("cycle"))
    (proposal,) = scratch.json("proposals", "--state", "pending")["items"]
    print(message := f"Telegram got: {telegram.get(timeout=60)}\n")
    assert f"{url}/proposals/{proposal['id']}" in message
    print(scratch.ratchet("proposals", "approve", proposal["id"]))
    assert "version 2" in run_agent()
    move(clock, hours=24)
    scratch.ratchet("cycle")
    print(scratch.ratchet("proposals", "show", proposal["id"]))
    assert scratch.json("proposals", "show", proposal["id"])["outcome"]


def move(clock: Path, hours: int) -> None:
    written = clock.with_suffix(".new")
    written.write_text(str(hours * 3600))
    written.replace(clock)


def main(name: str) -> None:
    started = time.monotonic()
    with scratch_home() as scratch, closing(Processes()) as processes:
        move(clock := scratch.folder / "clock", hours=0)
        os.environ.update(RATCHET_HOME=str(scratch.home), RATCHET_MODEL=name, CYCLE_ENABLED="false")
        os.environ[OFFSET_FILE] = str(clock)
        scratch.ratchet("up")
        endpoint = launch(ModelName.parse(name).name, processes)
        model = {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": endpoint.sdk_key}
        with fake_telegram(scratch) as telegram:
            go_round(scratch, telegram, clock, model)
    print(f"The round took {time.monotonic() - started:.0f} s on {name}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
