"""Turns a regression check into a test that the project's own test runner finds."""

import re

from app.core.text import one_line
from app.domain.regressions.checks import NODE, PYTHON
from app.domain.regressions.models import RegressionCheck

_NAME_WORDS = 6
_PYTHON_TEST = """

def test_{name}():
    import asyncio
    import inspect

    for _ in range({runs}):
        result = check(FAILS)
        assert (asyncio.run(result) if inspect.iscoroutine(result) else result) is not False
"""
_NODE_TEST = """
import { test as regressionTest } from "node:test";

regressionTest("%(name)s", async () => {
  for (let run = 0; run < %(runs)d; run++) {
    if ((await check(FAILS)) === false) throw new Error("check() returned false");
  }
});
"""


def as_test(check: RegressionCheck) -> tuple[str, str]:
    """Return the name and text of a file for pytest or `node --test`.

    It belongs in the project's top folder, from where the check's imports start.
    """
    words = re.findall(r"[a-z0-9]+", one_line(check.title).lower())[:_NAME_WORDS] or ["regression"]
    file = "_".join([*words, check.id.hex[:4]])
    if code := check.files.get(PYTHON.check_file):
        test = _PYTHON_TEST.format(name="_".join(words), runs=check.runs)
        return f"test_{file}.py", f"{code.rstrip()}\n{test}"
    test = _NODE_TEST % {"name": " ".join(words), "runs": check.runs}
    return f"{file}.test.mjs", f"{check.files[NODE.check_file].rstrip()}\n{test}"
