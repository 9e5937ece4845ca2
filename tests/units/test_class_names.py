import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_public_class_name_is_defined_twice():
    places = defaultdict(list)
    for package in ("app", "workers", "schemas"):
        for path in (ROOT / package).rglob("*.py"):
            for name in re.findall(r"^class ([A-Z]\w*)", path.read_text("utf-8"), re.MULTILINE):
                places[name].append(str(path.relative_to(ROOT)))

    assert "TaskRun" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
