"""The programs under docs/examples, and a scripted server for them. It is no model."""

import csv
import json
import os
import shutil
from importlib.resources import files
from pathlib import Path

from app.core.programs import installed
from app.domain.execution.rollouts import BROKEN_MARK
from tests.support.projects import commit_all
from tests.support.scripted_model import Raw, ScriptedModel

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
_TICKETS = (files("app.interfaces.cli") / "example" / "tickets.csv").read_text("utf-8").splitlines()
_QUEUES = dict(csv.reader(_TICKETS[1:]))


def example_project(name, folder, extra_files=None):
    shutil.copytree(EXAMPLES / name, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "tickets.csv").write_text("\n".join(_TICKETS[:61]), "utf-8")
    for path, text in (extra_files or {}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    commit_all(folder)
    return folder


def path_with_node():
    if shutil.which("node"):
        return os.environ["PATH"]
    return f"{installed('nodejs', '22')}{os.pathsep}{os.environ['PATH']}"


class ScriptedRouter(ScriptedModel):
    """Routes a ticket rightly once the instructions hold examples. Speaks both of OpenAI's APIs."""

    def _answer(self, path, body):
        self.requests.append(body)
        messages = body.get("messages") or body["input"]
        instructions = body.get("instructions") or messages[0]["content"]
        if not isinstance(instructions, str):
            return Raw([b'{"error": {"message": "content must be text"}}'], 400)
        queue = _QUEUES[messages[-1]["content"]] if "Examples" in instructions else "sales"
        queue = BROKEN_MARK if BROKEN_MARK in instructions else queue
        shape = _response if path == "/v1/responses" else _completion
        return Raw(
            [json.dumps({"id": "scripted", "model": body["model"], **shape(queue)}).encode()]
        )

    @property
    def variables(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "a-key-for-the-scripted-server"}


def _completion(text):
    message = {"role": "assistant", "content": text}
    return {
        "object": "chat.completion",
        "created": 1,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 40, "completion_tokens": 2, "total_tokens": 42},
    }


def _response(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    return {
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "output": [{**message, "content": content}],
        "usage": {
            "input_tokens": 40,
            "output_tokens": 2,
            "total_tokens": 42,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
