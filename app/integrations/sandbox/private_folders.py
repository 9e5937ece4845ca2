"""A HOME and a TMPDIR of a command's own, for a sandbox in which the real ones are read-only."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

# Folders in which programs create new entries. Their present entries are linked one by one.
_OPEN = re.compile(
    r"\.config|\.local|\.local/(share|state)|Library|Library/(Caches|Application Support)"
    r"|\.cache|\.cache/huggingface|\.cache/huggingface/hub"
)
# Programs fail when they cannot write to their cache or state, so those start empty.
_STATE = re.compile(
    r"(\.cache|\.local/(share|state)|Library/(Caches|Application Support))/[^/]+"
    r"|\.cache/huggingface/(xet|modules|hub/\.locks)"
    r"|\.(npm|yarn|pnpm-store|mem0|embedchain|crewai|[^/]*cache[^/]*)"
)
# These hold models and toolchains, which must not be downloaded for every run.
_DOWNLOADS = re.compile(
    r"(\.cache|Library/Caches)/(torch|whisper|chroma|fastembed|llama[-_.]\w+|gpt4all|lm-studio"
    r"|ms-playwright|puppeteer|pypoetry|node|deno)"
    r"|(\.local/share|Library/Application Support)/(uv|mise|fnm|pnpm|pipx|virtualenvs|fonts)"
)


def with_private_folders(
    variables: Mapping[str, str], private: Path, open_folders: Collection[Path]
) -> dict[str, str]:
    """Return the variables, with HOME and TMPDIR replaced unless the command can write there."""
    changed = dict(variables)
    if Path(variables.get("TMPDIR", "/tmp")).resolve() not in open_folders:
        with suppress(FileExistsError):
            (private / "tmp").mkdir()
        changed["TMPDIR"] = str(private / "tmp")
    home = Path(variables.get("HOME") or Path.home())
    if home.resolve() not in open_folders:
        _link_entries(home, private / "home", Path())
        changed["HOME"] = str(private / "home")
    return changed


def _link_entries(home: Path, target: Path, folder: Path) -> None:
    """Link to the user's settings and models. The sandbox's rules also apply through a link."""
    # An earlier process may have made the folder, and the real one may be closed or missing.
    with suppress(OSError):
        (target / folder).mkdir()
        for entry in (home / folder).iterdir():
            name = (folder / entry.name).as_posix()
            if _OPEN.fullmatch(name):
                _link_entries(home, target, Path(name))
            elif _DOWNLOADS.fullmatch(name) or not _STATE.fullmatch(name):
                (target / name).symlink_to(entry)
