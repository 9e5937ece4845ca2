"""Finds a local model's GGUF file, downloading and converting it the first time."""

from pathlib import Path

from filelock import FileLock

from app.core.errors import InvalidInput, Unavailable
from app.core.text import digest


def gguf_file(name: str, cache: Path) -> Path:
    """Return the GGUF file for a file, a folder or a Hugging Face repository."""
    path = Path(name).expanduser()
    if path.is_absolute():
        if not path.exists():
            raise InvalidInput(f"There is no model at {path}. Check the path.")
        if ready := [path] if path.is_file() else sorted(path.glob("*.gguf")):
            return ready[0]
    changed = [file.stat().st_mtime_ns for file in sorted(path.glob("*.safetensors"))]
    target = cache / f"{path.name}-{digest([name, changed])[:12]}.gguf"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            from app.integrations.local_models.conversion import convert  # Slow to load.

            partial = target.with_suffix(".partial")
            convert(path if path.is_absolute() else _download(name), partial)
            partial.replace(target)
    return target


def _download(repository: str) -> Path:
    from huggingface_hub import snapshot_download  # Slow to load.

    try:
        patterns = ["*.json", "*.jinja", "*.safetensors", "merges.txt"]
        return Path(snapshot_download(repository, allow_patterns=patterns))
    # The hub client raises its own errors, its HTTP library's and the file system's.
    except Exception as error:
        cause = str(error).strip().splitlines()[0] if str(error).strip() else type(error).__name__
        raise Unavailable(
            f"Could not download {repository} from Hugging Face ({cause}). Check the name and "
            "the network, or give the absolute path of a model as local:/path/to/folder."
        ) from None
