"""Tells by their names which files of a project may hold cases."""

import re
from collections.abc import Iterable

from app.core.folders import nearest_first

_TABLES = (".csv", ".tsv", ".jsonl", ".xlsx")
_NAMED_LIKE_CASES = re.compile(
    r"case|eval|dataset|example|golden|label|sample|benchmark|test|promptfoo|fine.?tun",
    re.IGNORECASE,
)
# Most YAML under tests/ or examples/ is settings or recorded traffic.
_YAML_CASES = re.compile(
    r"(?:(?:eval|promptfoo|dataset|cases|golden).*|(?:test|example|label|sample)[^/]*)\.ya?ml$",
    re.IGNORECASE,
)
_NOT_OURS = re.compile(r"(^|/)(\.|node_modules/|vendor/|site-packages/)")
_MOST_CASE_FILES = 20


def likely_case_files(paths: Iterable[str], near: str) -> list[str]:
    """Return the paths that may hold cases: those named like cases first, then the nearest."""
    tables = [
        path
        for path in paths
        if not _NOT_OURS.search(path)
        and (
            path.lower().endswith(_TABLES)
            or (path.lower().endswith(".json") and _NAMED_LIKE_CASES.search(path))
            or _YAML_CASES.search(path)
        )
    ]
    ranked = sorted(nearest_first(tables, near), key=lambda path: not is_named_like_cases(path))
    return ranked[:_MOST_CASE_FILES]


def is_named_like_cases(path: str) -> bool:
    """Return whether a path has a word such as `eval`, `dataset` or `golden`."""
    return bool(_NAMED_LIKE_CASES.search(path))
