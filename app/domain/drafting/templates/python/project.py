"""The project's modules, and the event loop that they run on."""

from __future__ import annotations

import asyncio
import importlib
import inspect
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

TOP = Path(__file__).resolve().parent
LOOP, _ASYNCIO_RUN = asyncio.new_event_loop(), asyncio.run


def add_import_roots(first: str, others: list[str]) -> None:
    """The others come last, so that a file named agents.py does not hide that library."""
    sys.path.insert(0, str(TOP / first))
    sys.path.extend(str(TOP / folder) for folder in others)


def in_enclosing_package(module: str) -> str:
    """Return a module's full name in the package that the project is, and import from above."""
    folder = TOP
    while (folder / "__init__.py").exists():
        module, folder = f"{folder.name}.{module}", folder.parent
    others = [each for each in sys.path if Path(each).resolve() != TOP]
    sys.path[:] = [str(folder), *others, str(TOP)]
    return module


def project_modules(main: str) -> list[ModuleType]:
    """Return the project's modules that are loaded, starting with `main`."""
    others = [
        module
        for name, module in list(sys.modules.items())
        if name not in (main, __name__) and is_in_project(getattr(module, "__dict__", {}))
    ]
    return [importlib.import_module(main), *others]


def is_in_project(variables: dict[str, Any]) -> bool:
    """Return whether these are the variables of one of the project's own modules."""
    file = str(variables.get("__file__"))
    return file.startswith(str(TOP)) and "site-packages" not in file


def finished(value: Any) -> Any:
    """Wait for a value. All cases share one loop, since async clients cannot change theirs."""
    return LOOP.run_until_complete(value) if inspect.isawaitable(value) else value


def _run_on_the_one_loop(main: Any, **options: Any) -> Any:
    is_free = threading.current_thread() is threading.main_thread() and not LOOP.is_running()
    return finished(main) if is_free else _ASYNCIO_RUN(main, **options)


def share_one_loop() -> None:
    """Make the project's own calls of asyncio.run use that loop too."""
    asyncio.set_event_loop(LOOP)
    asyncio.run = _run_on_the_one_loop
