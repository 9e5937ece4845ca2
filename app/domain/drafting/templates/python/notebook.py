"""Imports a notebook as a module, without the cells that only try the agent out."""

from __future__ import annotations

import ast
import importlib.util
import json
import os
import re
import sys
from collections.abc import Iterator
from importlib.abc import Loader, MetaPathFinder
from types import ModuleType
from typing import Any

from .project import TOP, finished

_TRIES_AGENT = re.compile(
    r"a?(run|invoke|stream|kickoff|chat)(_(sync|async|streamed|events))?|print_response|input"
    r"|generate_content|(completions|messages|responses)\.(create|parse)"
)
_DISPLAYS = re.compile(r"display\w*|draw_\w+")
_MAGIC = re.compile(r"(?m)^([ \t]*)[%!][A-Za-z].*(\\\n.*)*")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class Notebook(MetaPathFinder, Loader):
    """Its statements run until the first that tries an agent once `name` is defined."""

    def __init__(self, module: str, path: str, name: str) -> None:
        self.module, self.path, self.name = module, TOP / path, name
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, *_: Any, **__: Any) -> Any:
        """Offer the notebook to Python's import system, under the module's name."""
        if name != self.module:
            return None
        return importlib.util.spec_from_file_location(name, self.path, loader=self)

    def exec_module(self, module: ModuleType) -> None:
        """Run the notebook's statements as the module's code."""
        os.chdir(self.path.parent)
        variables, left_out = vars(module), set[str]()
        variables.pop(self.name, None)
        for statement in self._statements():
            calls, read, written = _parts_of(statement)
            tries = self.name in calls or any(map(_TRIES_AGENT.fullmatch, calls))
            if tries and self.name in variables:
                return
            if tries or read & left_out or any(map(_DISPLAYS.fullmatch, calls)):
                left_out |= written
                continue
            left_out -= written
            whole = ast.Module([statement], [])
            code = compile(whole, self.path.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
            finished(eval(code, variables))
        if self.name not in variables:
            raise TypeError(
                f"In {self.path.name}, `{self.name}` comes from a run on the notebook's own input. "
                "Put that code into a function that takes the input."
            )

    def _statements(self) -> Iterator[ast.stmt]:
        for cell in json.loads(self.path.read_bytes())["cells"]:
            code = "".join(cell["source"]) if cell["cell_type"] == "code" else ""
            if not code.lstrip().startswith("%%"):
                try:
                    yield from ast.parse(code).body
                except SyntaxError:
                    yield from ast.parse(_MAGIC.sub(r"\1pass", code)).body


def _parts_of(statement: ast.stmt) -> tuple[set[str], set[str], set[str]]:
    """Return the last names of what it calls at once, and the variables it reads and writes."""
    if isinstance(statement, _DEFINITIONS):
        return set(), set(), set()
    nodes = list(ast.walk(statement))
    later = {id(part) for each in nodes if isinstance(each, ast.Lambda) for part in ast.walk(each)}
    callees = [
        ast.unparse(each.func).split(".")
        for each in nodes
        if isinstance(each, ast.Call) and id(each) not in later
    ]
    calls = {".".join(names[-length:]) for names in callees for length in (1, 2)}
    names = [each for each in nodes if isinstance(each, ast.Name)]
    written = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    return calls, {each.id for each in names if isinstance(each.ctx, ast.Load)}, written
