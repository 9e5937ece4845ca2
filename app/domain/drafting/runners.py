"""Runners for the agents that the scanner knows. A framework is a row and a template."""

import json
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template

from app.core.errors import InvalidInput
from app.core.model_names import ModelName
from app.domain.drafting.subject import Subject
from app.domain.projects.sources import Source
from app.scanner.syntax.languages import Language, language_of
from app.scanner.syntax.modules import is_notebook

PYTHON_FILE, NODE_FILE = "ratchet_runner.py", "ratchet_runner.mjs"
# For any other framework, the function that holds the agent is called.
_TEMPLATES = {
    (Language.PYTHON, "openai-agents"): "openai_agents.py",
    (Language.PYTHON, "langgraph"): "langgraph.py",
    (Language.PYTHON, "langchain"): "langgraph.py",
    (Language.PYTHON, "pydantic-ai"): "pydantic_ai.py",
    (Language.TYPESCRIPT, "openai-agents"): "openai_agents.mjs",
}
_FUNCTIONS = {Language.PYTHON: "function.py", Language.TYPESCRIPT: "function.mjs"}
_RELATIVE_IMPORT = re.compile(rb"(?m)^\s*from \.")


@dataclass(frozen=True)
class Runner:
    """With neither `run` nor `callable` it is prompt-only."""

    origin: str
    run: str | None = None
    callable: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    model: str | None = None
    # Whether the next Go should try it first, since it could not be made again for free.
    is_worth_keeping: bool = False


def known_runner(subject: Subject, source: Source) -> Runner | None:
    """From the scanner's findings alone. Only a trial shows whether it works."""
    path, names = subject.path or "", subject.anchor.split(".")
    language = language_of(path)
    if not language or is_notebook(path):
        return None
    if not all(name.replace("$", "_").isidentifier() for name in names):
        return None
    adapter = _TEMPLATES.get((language, subject.framework or ""), _FUNCTIONS[language])
    if language is Language.PYTHON:
        root, module = _module_of(path, source)
        head = _filled("find.py", root=root, module=module, names=names)
    else:
        head = _filled("find.mjs", path=path, names=names)
    origin = f"It calls `{subject.anchor}` in {path} ({subject.framework})."
    return runner_of(language, f"{head}\n\n{_template(adapter)}", subject, source, origin)


def answered_runner(answer: str) -> Runner:
    """A model for the prompt alone, a Python callable, or a command."""
    if not answer or "\0" in answer:
        raise InvalidInput("That answer is no command.")
    with suppress(InvalidInput):
        model = str(ModelName.parse(answer))
        origin = f"Only the prompt was measured, on {model}, as a person answered."
        return Runner(origin, model=model, is_worth_keeping=True)
    origin = f"`{answer}`, as a person answered."
    if re.fullmatch(r"[\w./]+:[\w.]+", answer):
        return Runner(origin, callable=answer, is_worth_keeping=True)
    return Runner(origin, run=answer, is_worth_keeping=True)


def runner_of(
    language: Language, code: str, subject: Subject, source: Source, origin: str
) -> Runner:
    """`code` defines `answer`, which takes a case's input and returns the agent's output."""
    if language is Language.PYTHON:
        return Runner(origin, callable="ratchet_runner:answer", files={PYTHON_FILE: code})
    is_typescript = any(path.endswith(("ts", ".tsx")) for path in subject.owned_paths)
    uses_tsx = is_typescript and b'"tsx"' in (source.read("package.json") or b"")
    program = "node_modules/.bin/tsx" if uses_tsx else "node"
    script = f"{code}\n{_template('serve.mjs')}"
    return Runner(origin, run=f"{program} {NODE_FILE}", files={NODE_FILE: script})


def _module_of(path: str, source: Source) -> tuple[str, str]:
    """The folder to import from, and the module's name there."""
    root, paths = posixpath.dirname(path), set(source.paths)
    if f"{root}/__init__.py" in paths:
        while root and f"{root}/__init__.py" in paths:
            root = posixpath.dirname(root)
    elif _RELATIVE_IMPORT.search(source.read(path) or b""):
        root = "src" if path.startswith("src/") else ""
    module = posixpath.relpath(path, root or ".")[: -len(".py")].removesuffix("/__init__")
    return root or ".", module.replace("/", ".")


def _filled(name: str, **values: object) -> str:
    literals = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    return Template(_template(name)).safe_substitute(literals)


def _template(name: str) -> str:
    return (files(__package__) / "templates" / f"{name}.txt").read_text("utf-8")
