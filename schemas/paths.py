"""Paths within a project, as requests and ratchet.toml give them."""

import posixpath

from marshmallow import ValidationError


def tidy_path(given: str) -> str:
    """Return a path in its normal form."""
    return posixpath.normpath(given.replace("\\", "/"))


def project_path(given: str, *, may_be_whole: bool) -> str:
    """Return a path inside the project, or raise. `may_be_whole` allows the project itself."""
    path = tidy_path(given)
    if path.split("/")[0] in ("", "..", ".git") or (path == "." and not may_be_whole):
        raise ValidationError(f"Must be a path inside the project, which {given} is not.")
    return path
