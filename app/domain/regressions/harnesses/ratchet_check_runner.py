"""Calls check(FAILS) of ratchet_check.py, or check(WORKS), and reports how that ended."""

import importlib
import json
import os
import sys
import traceback
from pathlib import Path
from types import CoroutineType


def main(example: str) -> int:
    """Run the check on the example of that name, and return the exit code."""
    root, loaded = Path(__file__).resolve().parent, False
    try:
        module = importlib.import_module("ratchet_check")
        check, argument = module.check, getattr(module, example)
        loaded = True
        result = check(argument)
        if isinstance(result, CoroutineType):
            # Loading it takes longer than most checks do.
            result = importlib.import_module("asyncio").run(result)
        if result is False:
            raise AssertionError("check() returned False")
    # Code that exits in the middle has not passed.
    except BaseException as error:
        traceback.print_exc()
        places = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            places.append(error.filename)
        files = [os.path.relpath(root / place, root) for place in places if place[:1] != "<"]
        summary = f"{type(error).__name__}: {error}"[:2000]
        report = {"passed": False, "loaded": loaded, "error": summary, "files": files[-200:]}
    else:
        report = {"passed": True}
    os.write(1, f"\nRATCHET_CHECK {json.dumps(report)}\n".encode())
    return 0 if report["passed"] else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if sys.argv[1:] else "FAILS"))
