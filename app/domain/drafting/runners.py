"""Runners for the agents that the scanner knows, put together from templates."""

import json
import posixpath
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field, replace

from app.core.errors import InvalidInput
from app.core.model_names import ModelName
from app.domain.drafting.draft import AgentSnapshot
from app.domain.drafting.entry_points import EntryPoint, Way, entry_points
from app.domain.drafting.replaying import REPLAY
from app.domain.drafting.templates import joined, template
from app.domain.projects import ProjectSource
from app.scanner import framework_packages
from app.syntax import Language, is_notebook, language_of

PYTHON_FILE, NODE_FILE = "ratchet_runner.py", "ratchet_runner.mjs"
_NODE_LOADER = "ratchet_loader.mjs"
_NOTEBOOK_MODULE = "ratchet_notebook"
# The template and the class that run a Python framework's agents.
_ADAPTERS = {
    "crewai": ("for_crewai", "CrewAI"),
    "google-adk": ("for_google_adk", "GoogleADK"),
    "langchain": ("for_langgraph", "LangGraph"),
    "langgraph": ("for_langgraph", "LangGraph"),
    "openai-agents": ("for_openai_agents", "OpenAIAgents"),
    "pydantic-ai": ("for_pydantic_ai", "PydanticAI"),
}
_OTHER_ADAPTER = ("adapter", "Adapter")
_HEADING = "Runs the agent on cases. Ratchet drafted this file, and it is yours to change."
_WHY_NEW_PROCESS = "# The project may keep a conversation in any variable, so each gets a process."
_IMPORTED_NAME = re.compile(rb"(?m)^\s*(?:from|import) (\w+|\.)")
_RELATIVE_IMPORT = re.compile(rb"(?m)^\s*from (\.+)")
_MANIFESTS = ("pyproject.toml", "requirements.txt", "setup.py")


@dataclass(frozen=True)
class RunnerChoice:
    """A runner to try, with its files. With neither `run` nor `callable` it is prompt-only."""

    origin: str
    run: str | None = None
    callable: str | None = None
    files: dict[str, str] = field(default_factory=dict)
    model: str | None = None
    # Whether the next Go should try it first, since it could not be made again for free.
    is_worth_keeping: bool = False
    # Where a template enters the project.
    entry: EntryPoint | None = None
    replay: bool = False


def known_runners(subject: AgentSnapshot, source: ProjectSource) -> list[RunnerChoice]:
    """Return the runners that need no brain, likeliest first. A trial shows if one works."""
    language = language_of(subject.path or "")
    if not language:
        return []
    write = _python_code if language is Language.PYTHON else _node_code
    runners = []
    for entry in entry_points(subject, source):
        code, origin = write(entry, subject, source), _origin(entry, subject)
        runners.append(replace(runner_of(language, code, subject, source, origin), entry=entry))
    return runners


def answered_runner(answer: str) -> RunnerChoice:
    """Return the runner that a person named: a replay, a model, a callable or a command."""
    if not answer or "\0" in answer:
        raise InvalidInput("That answer is no command.")
    if answer == REPLAY:
        origin = "The application was not run, and its traces were replayed, as a person answered."
        return RunnerChoice(origin, is_worth_keeping=True, replay=True)
    with suppress(InvalidInput):
        model = str(ModelName.parse(answer))
        origin = f"Only the prompt was measured, on {model}, as a person answered."
        return RunnerChoice(origin, model=model, is_worth_keeping=True)
    origin = f"`{answer}`, as a person answered."
    if re.fullmatch(r"[\w./]+:[\w.]+", answer):
        return RunnerChoice(origin, callable=answer, is_worth_keeping=True)
    return RunnerChoice(origin, run=answer, is_worth_keeping=True)


def runner_of(
    language: Language, code: str, subject: AgentSnapshot, source: ProjectSource, origin: str
) -> RunnerChoice:
    """Return the runner for `code`, which defines `answer`: from a case's input to the output."""
    if language is Language.PYTHON:
        return RunnerChoice(origin, callable="ratchet_runner:answer", files={PYTHON_FILE: code})
    files = {NODE_FILE: f"{code}\n{template('node/serve.mjs')}"}
    if not _needs_compiler(subject, source):
        return RunnerChoice(origin, run=f"node {NODE_FILE}", files=files)
    if tsx := _tsx(subject, source):
        return RunnerChoice(origin, run=f"{tsx} {NODE_FILE}", files=files)
    files[_NODE_LOADER] = template("node/loader.mjs")
    return RunnerChoice(origin, run=f"node --import ./{_NODE_LOADER} {NODE_FILE}", files=files)


def _needs_compiler(subject: AgentSnapshot, source: ProjectSource) -> bool:
    """For TypeScript, or for JavaScript with the path aliases of a bundler."""
    settings = {posixpath.join(at, "jsconfig.json") for at in _folders_above(subject.path or "")}
    is_typescript = any(path.endswith(("ts", ".tsx")) for path in subject.owned_paths)
    return is_typescript or not settings.isdisjoint(source.paths)


def _tsx(subject: AgentSnapshot, source: ProjectSource) -> str | None:
    """Return the command of tsx, for a project that runs its TypeScript with it."""
    folders = _folders_above(subject.path or "")
    for folder in folders:
        manifest = source.read(posixpath.join(folder, "package.json")) or b""
        # tsx would refuse what only a bundler can import.
        if re.search(rb'"(next|server-only)"\s*:', manifest):
            return None
        if re.search(rb'"tsx"\s*:', manifest):
            settings = [posixpath.join(each, "tsconfig.json") for each in folders]
            options = [["--tsconfig", path] for path in settings if path in source.paths]
            return shlex.join([posixpath.join(folder, "node_modules/.bin/tsx"), *[*options, []][0]])
    return None


def _origin(entry: EntryPoint, subject: AgentSnapshot) -> str:
    return f"It {entry.action} ({subject.framework})."


def _python_code(entry: EntryPoint, subject: AgentSnapshot, source: ProjectSource) -> str:
    root, module = (
        (posixpath.dirname(entry.path), _NOTEBOOK_MODULE)
        if is_notebook(entry.path)
        else _module_of(entry.path, source)
    )
    others = [folder or "." for folder in _folders_above(entry.path) if folder != root]
    part, adapter = _ADAPTERS.get(subject.framework or "", _OTHER_ADAPTER)
    is_enclosed = not root and _needs_enclosing_package(entry.path, module, source)
    named = f"in_enclosing_package({module!r})" if is_enclosed else repr(module)
    if entry.way is Way.SCRIPT:
        function, agent = next(iter(entry.names), None), subject.anchor.rpartition(".")[2]
        kind, template_name = ("StreamlitPage", "page") if entry.is_page else ("Script", "script")
        made = f"{kind}({named}, {function!r}, {agent!r}, {entry.takes_argument}, {adapter}())"
        parts = [template_name, part]
    elif entry.way is Way.AGENT:
        made, parts = f"AgentObject({named}, {list(entry.names)}, {adapter}())", ["direct", part]
    else:
        made, parts = f"AgentFunction({named}, {list(entry.names)}, Adapter())", ["direct"]
    lines = [f"add_import_roots({root or '.'!r}, {others})", "share_one_loop()"]
    if is_notebook(entry.path):
        parts.append("notebook")
        lines.append(f"Notebook({module!r}, {entry.path!r}, {entry.names[0]!r})")
    if entry.way is not Way.AGENT or adapter == _OTHER_ADAPTER[1]:
        lines += [_WHY_NEW_PROCESS, "NEW_PROCESS = True"]
    ending = "\n".join([*lines, f"answer = {made}.answer"])
    return (
        f'"""{_HEADING}\n\nIts last line says what it runs.\n"""\n\n{joined(parts)}\n\n\n{ending}\n'
    )


def _node_code(entry: EntryPoint, subject: AgentSnapshot, _: ProjectSource) -> str:
    values = {
        "PATH": entry.path,
        "NAMES": entry.names,
        "FRAMEWORK": subject.framework,
        "REGISTRY": entry.registry,
    }
    constants = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in values.items())
    parts = [
        "conversation",
        "project",
        "inputs",
        "outputs",
        "agent" if entry.way is Way.AGENT else "function",
    ]
    return "\n".join(
        [f"// {_HEADING}\n", constants, *(template(f"node/{each}.mjs") for each in parts)]
    )


def _module_of(path: str, source: ProjectSource) -> tuple[str, str]:
    """Return the folder to import from, and the module's name there."""
    paths, folders = set(source.paths), _folders_above(path)
    imported = {name.decode() for name in _IMPORTED_NAME.findall(source.read(path) or b"")}

    def is_package(folder: str) -> bool:
        name = posixpath.basename(folder)
        is_top = any(f"{folder}/{manifest}" in paths for manifest in _MANIFESTS)
        is_marked = f"{folder}/__init__.py" in paths and not is_top and name != "src"
        is_needed = "." in imported and (folder == folders[0] or not (is_top or name == "src"))
        return bool(name) and "." not in name and (is_marked or is_needed)

    root = next(folder for folder in folders if not is_package(folder))
    # The module's own imports tell best, as `from src.tools import search` does.
    for folder in folders[folders.index(root) :]:
        name = posixpath.basename(folder)
        if name in imported and name not in framework_packages():
            root = posixpath.dirname(folder)
    module = posixpath.relpath(path, root or ".")[: -len(".py")].removesuffix("/__init__")
    return root, module.replace("/", ".")


def _needs_enclosing_package(path: str, module: str, source: ProjectSource) -> bool:
    """Whether the project's folder is a package, outside of which the module's imports fail."""
    if "__init__.py" not in source.paths or is_notebook(path):
        return False
    content, first = source.read(path) or b"", module.partition(".")[0]
    hides_framework = first in framework_packages() and first.encode() in _IMPORTED_NAME.findall(
        content
    )
    return hides_framework or any(
        len(dots) > path.count("/") for dots in _RELATIVE_IMPORT.findall(content)
    )


def _folders_above(path: str) -> list[str]:
    """From the file's own up to the project's top, which is the empty name."""
    parts = path.split("/")[:-1]
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]
