"""Real npm SDKs for tests, installed once into Ratchet's cache."""

import hashlib
import json
import os
import shutil
import subprocess

from filelock import FileLock

from app.core.settings import settings
from tests.support.examples import path_with_node

# The last versions that run on Node 20.
PACKAGES = {
    "@ai-sdk/anthropic": "3.0.146",
    "@ai-sdk/openai": "3.0.141",
    "@anthropic-ai/sdk": "1.25.0",
    "@openai/agents": "0.14.3",
    "ai": "6.0.347",
    "openai": "6.49.0",
    "tsx": "4.23.16",
    "typescript": "5.9.3",
    "zod": "4.6.7",
}


def node_modules():
    """Return a `node_modules` folder that holds `PACKAGES`. Link to it, and do not write in it."""
    manifest = json.dumps({"private": True, "dependencies": PACKAGES})
    digest = hashlib.sha256(manifest.encode()).hexdigest()[:12]
    folder = settings().cache / "node-packages" / digest
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "install.lock"):
        if not (folder / "installed").exists():
            (folder / "package.json").write_text(manifest)
            path = path_with_node()
            subprocess.run(
                [shutil.which("npm", path=path), "install", "--ignore-scripts", "--no-audit"],
                cwd=folder,
                env=os.environ | {"PATH": path},
                check=True,
            )
            (folder / "installed").touch()
    return folder / "node_modules"
