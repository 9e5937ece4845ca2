"""Finds Chromium, or gets one without root."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from app.core.programs import installed
from app.core.settings import settings

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FONTS = "<fontconfig><dir>{0}/usr/share/fonts</dir><cachedir>{0}/fonts</cachedir></fontconfig>"


def launch_options():
    """Call it before Playwright starts."""
    if found := next(filter(None, map(shutil.which, _NAMES)), None):
        return {"executable_path": found}
    # Playwright's own Node and Chromium need libraries that a bare system lacks.
    os.environ["PLAYWRIGHT_NODEJS_PATH"] = str(installed("nodejs", "22") / "node")
    if _is_debian():
        return _debians()
    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    return {}


def _is_debian():
    """Not Ubuntu, whose package only installs a snap."""
    release = Path("/etc/os-release")
    return release.exists() and "ID=debian" in release.read_text().splitlines()


def _debians():
    root = settings().cache / "programs" / "chromium"
    root.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(root.with_suffix(".lock")):
        if not (root / "fonts.conf").exists():
            _unpack(["chromium", "fonts-dejavu-core"], root)
            (root / "fonts.conf").write_text(_FONTS.format(root))
    libraries = [*root.glob("**/lib/*-linux-gnu"), *root.glob("usr/lib/*-linux-gnu/pulseaudio")]
    variables = {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "FONTCONFIG_FILE": str(root / "fonts.conf"),
    }
    return {"executable_path": root / "usr/lib/chromium/chromium", "env": os.environ | variables}


def _unpack(packages, root):
    """With whatever they need that the system lacks. The system's own lists are left alone."""
    state = root / "apt"
    for folder in ("lists", "archives"):
        (state / folder / "partial").mkdir(parents=True, exist_ok=True)
    options = (f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}", "Debug::NoLocking=1")
    apt = ["apt-get", "--quiet", "--yes", *(part for each in options for part in ("-o", each))]
    # One dead source of the user's must not stop this. A list that is needed fails the next line.
    subprocess.run([*apt, "update"], check=False)
    download = ["install", "--download-only", "--no-install-recommends"]
    subprocess.run([*apt, *download, *packages], check=True)
    for archive in state.glob("archives/*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, root], check=True)
    shutil.rmtree(state)
