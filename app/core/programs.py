"""Installs conda-forge's builds, such as Postgres and Redis, into a cache that all homes share."""

import asyncio
import logging
import os
import shutil
from pathlib import Path

from filelock import FileLock

from app.core.account import is_root, root_storage
from app.core.errors import Unavailable
from app.core.settings import settings

log = logging.getLogger(__name__)
_OWN_SERVERS = "set RATCHET_DATABASE_URL and RATCHET_REDIS_URL to servers of your own"


def installed(package: str, major_version: str, instead: str = _OWN_SERVERS) -> Path:
    """Returns the package's bin folder, installing it the first time."""
    cache = root_storage("programs") if is_root() else settings().cache / "programs"
    prefix = cache / f"{package}-{major_version}"
    complete = prefix / ".complete"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "install.lock"):
        if not complete.exists():
            log.info("Downloading %s %s from conda-forge, once", package, major_version)
            shutil.rmtree(prefix, ignore_errors=True)
            _install(f"{package} {major_version}.*", prefix, cache / "downloads", instead)
            complete.touch()
    return prefix / "bin"


def _install(spec: str, prefix: Path, downloads: Path, instead: str) -> None:
    import rattler  # Slow to load, and a warm start does not need it.

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)

    # Another account may have to run these programs.
    umask = os.umask(0o022)
    try:
        asyncio.run(solve_and_install())
    # Rattler's errors share no base class.
    except Exception as error:
        raise Unavailable(
            f"Could not install {spec} from conda-forge: {error}. Check the network, or {instead}."
        ) from None
    finally:
        os.umask(umask)
