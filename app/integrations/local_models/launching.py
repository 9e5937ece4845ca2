"""Starts a local model in a process of its own, so that it cannot starve a task's heartbeat."""

import json
import os
import secrets
import subprocess
from importlib.util import find_spec

from app.core.errors import Unavailable
from app.core.model_names import ModelProvider
from app.core.next_steps import NextStep
from app.core.processes import Processes, python_module
from app.core.settings import settings
from app.integrations.brains import Endpoint


def launch(name: str, processes: Processes) -> Endpoint:
    """Start a model, and return its endpoint. It is served until `processes` is closed."""
    require_local_extra(name)
    key = secrets.token_urlsafe(24)
    log = settings().home / "logs" / "local-model.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as log_file:
        server = processes.start(
            python_module("app.integrations.local_models.serve"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log_file,
            env={
                # OpenMP's threads otherwise spin for so long that a busy machine starves them.
                "GOMP_SPINCOUNT": "300",
                **os.environ,
                "HF_HUB_DISABLE_TELEMETRY": "1",
                "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            },
        ).process
    assert server.stdin
    assert server.stdout
    with server.stdin, server.stdout:
        server.stdin.write(json.dumps({"name": name, "key": key}).encode() + b"\n")
        server.stdin.flush()
        report = json.loads(server.stdout.readline() or "{}")
    if "url" not in report:
        raise Unavailable(report.get("error", f"local:{name} stopped while loading. See {log}."))
    return Endpoint(model=name, url=report["url"], key=key, provider=ModelProvider.LOCAL)


def require_local_extra(name: str) -> None:
    """Raise unless the packages for local models are installed."""
    if not all(find_spec(package) for package in ("xllamacpp", "gguf", "huggingface_hub")):
        raise Unavailable(
            f"local:{name} needs Ratchet's `local` extra. Install Ratchet again as you did "
            "before, with `[local]` after its folder, wheel or URL. Or "
            f"{NextStep.CHOOSE_MODEL.link('choose a hosted model')}."
        )
