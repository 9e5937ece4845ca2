"""The ways in which a project's code lets a runner reach its agent, the likeliest first."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from app.core.errors import InvalidInput
from app.core.folders import nearest_first
from app.domain.drafting.draft import AgentSnapshot
from app.domain.drafting.templates.python.inputs import input_name, is_history
from app.domain.projects import ProjectSource
from app.scanner import ConstructKind, final_values, known_frameworks
from app.syntax import (
    CallExpression,
    Class,
    Expr,
    Function,
    Language,
    Module,
    Name,
    Unreadable,
    is_notebook,
    language_of,
    last_name,
    read_module,
)

_RUNS_AGENT = re.compile(
    r"a?(run|invoke|stream|kickoff|generate|chat)(_?(sync|async|stream(ed)?|events|Text|Object))?"
    r"|iter|step|print_response|streamUI|createAgentUIStreamResponse"
)
_MAIN_GUARD = re.compile(rb"(?m)^if __name__ *== *['\"]__main__['\"]")
_READS_ARGUMENTS = re.compile(rb"sys\.argv|add_argument\(\s*['\"]\w")
_GIVES_DEPENDENCIES = {"deps", "context"}
_IMPORTS_STREAMLIT = re.compile(rb"(?m)^\s*import streamlit\b")
_TEXT_WIDGETS = ("chat_input", "text_input", "text_area")
_SCRIPT_NAME = re.compile(r"(^|/)(_*main_*|cli|run|(\w+_)?app|chat)\.py$")
_MASTRA_INDEX = re.compile(r"(^|/)mastra/index\.m?[jt]s$")
_SERVERS = ("uvicorn", "app", "mcp")
_MOST_SCRIPTS = 5
_MOST_ENTRY_POINTS = 3


class Way(Enum):
    """What kind of thing a runner calls."""

    # An agent object, or a function or class that makes one.
    AGENT = auto()
    # A function that takes an input and runs the agent.
    FUNCTION = auto()
    # A program that runs the agent on an input of its own.
    SCRIPT = auto()


@dataclass(frozen=True)
class EntryPoint:
    """A place in the project through which a runner can reach the agent."""

    way: Way
    path: str
    # From the module to the object or function. For a script, its function, if it needs one.
    names: tuple[str, ...] = ()
    takes_argument: bool = False
    # Whether the script is a page of Streamlit.
    is_page: bool = False
    # The file of the Mastra instance that gives the agent its storage.
    registry: str | None = None

    @property
    def runs_a_program(self) -> bool:
        """Whether more of the project runs than the import of a module would run."""
        return self.way is Way.SCRIPT or is_notebook(self.path)

    @property
    def action(self) -> str:
        """What a runner does with it, for a sentence."""
        place = f"`{'.'.join(self.names)}` in {self.path}" if self.names else self.path
        return f"starts {place} for each case" if self.way is Way.SCRIPT else f"calls {place}"


@dataclass(frozen=True)
class _File:
    content: bytes
    module: Module

    @property
    def guard_line(self) -> int | None:
        guard = _MAIN_GUARD.search(self.content)
        return self.content.count(b"\n", 0, guard.start()) + 1 if guard else None

    @property
    def on_import(self) -> list[CallExpression]:
        """The calls that an import makes, with those of the module's functions that it calls."""
        last = self.guard_line or len(self.content)
        calls = [each for each in self.module.calls if not each.scope.owner and each.line < last]
        names = {last_name(call.callee) for call in calls if isinstance(call.callee, Name)}
        called = [each for each in self.module.functions if each.name in names and not each.owner]
        return calls + [call for function in called for call in function.calls]


def entry_points(subject: AgentSnapshot, source: ProjectSource) -> list[EntryPoint]:
    """Return the likeliest few entry points of an agent, best first."""
    names = tuple(subject.anchor.split("."))
    if (file := _read(source, subject.path or "")) is None:
        return []
    is_named = all(name.replace("$", "_").isidentifier() for name in names)
    imported = list(_by_import(subject, source, file, names)) if is_named else []
    is_python = language_of(file.module.path) is Language.PYTHON
    has_scripts = is_python and not is_notebook(file.module.path)
    scripts = list(_scripts(subject, source, file)) if has_scripts else []
    urgent = [entry for entry, is_better in scripts if is_better]
    ordered = [*urgent[:1], *imported[:2], *(entry for entry, _ in scripts), *imported]
    return list(dict.fromkeys(ordered))[:_MOST_ENTRY_POINTS]


def _by_import(
    subject: AgentSnapshot, source: ProjectSource, file: _File, names: tuple[str, ...]
) -> Iterator[EntryPoint]:
    path, holder = file.module.path, _holder(file.module, names)
    names = _names_of(holder) if holder and not holder.is_constructor else names
    functions = [
        EntryPoint(Way.FUNCTION, path, _names_of(each)) for each in _users(file, holder, names)
    ]
    if holder and _runs_agent(subject, holder):
        own = [EntryPoint(Way.FUNCTION, path, names)] if holder.parameters else []
        takes_text = input_name(each.name for each in holder.parameters)
        yield from [*own, *functions] if takes_text else [*functions[:1], *own, *functions]
        return
    agents = [EntryPoint(Way.AGENT, path, _crew_of(file.module, names) or names)]
    if holder:
        agents = [*_made_by_the_project(source, file, holder, names), *agents]
    if subject.framework == "mastra":
        registries = nearest_first(list(filter(_MASTRA_INDEX.search, source.paths)), path)
        agents = [*(replace(agents[0], registry=each) for each in registries[:1]), *agents]
    has_dependencies = any(map(_gives_dependencies, file.module.calls))
    is_wrapped = has_dependencies or (holder and isinstance(holder.owner, Class))
    yield from [*functions[:1], *agents] if is_wrapped else [*agents, *functions]


def _holder(module: Module, names: tuple[str, ...]) -> Function | None:
    """Return the outermost function on the way to the agent."""
    scope = module.scope
    for name in names:
        values = final_values(scope, name)
        if function := next((each for each in values if isinstance(each, Function)), None):
            return function
        if not (owner := next((each for each in values if isinstance(each, Class)), None)):
            break
        scope = owner.scope
    return None


def _names_of(function: Function) -> tuple[str, ...]:
    owner = function.owner
    return (owner.name, function.name) if owner else (function.name,)


def _runs_agent(subject: AgentSnapshot, function: Function) -> bool:
    """Whether the function runs what it holds. Otherwise it is a factory."""
    if function.is_constructor:
        return False
    rows = [row for row in known_frameworks() if row.name == subject.framework]
    model_calls = {
        name for row in rows if row.kind == ConstructKind.MODEL_CALL for name in row.last_names
    }
    makers = {name for row in rows for name in row.last_names} - model_calls | {"pipe"}
    if any(last_name(each) in makers and not _is_run_name(each) for each in function.returns):
        return False
    # In Python an inner function is a tool or a node, and in JavaScript often a callback.
    is_python = language_of(function.scope.module.path) is Language.PYTHON
    calls = [call for call in function.calls if call.scope is function.scope or not is_python]
    called = {last_name(call.callee) for call in calls}
    return (
        any(map(_is_run, calls)) or "query" in called or bool(model_calls and not called & makers)
    )


def _is_run_name(expr: Expr) -> bool:
    return bool(_RUNS_AGENT.fullmatch(last_name(expr)))


def _users(file: _File, holder: Function | None, names: tuple[str, ...]) -> list[Function]:
    """Return the module's functions that take an input and lead to the agent, outermost first."""
    public = [
        each
        for each in file.module.functions
        if each.name and not each.is_constructor and _is_reachable(each) and each is not holder
    ]
    owner = holder.owner if holder else None
    reached, found = {names[-1], *([holder.name] if holder else [])}, list[Function]()
    for _ in range(3):
        for function in public:
            is_sibling = isinstance(owner, Class) and function.owner is owner
            if function not in found and any(
                _uses(call, reached) or (is_sibling and _is_run(call)) for call in function.calls
            ):
                found.append(function)
                reached.add(function.name)
    return [each for each in reversed(found) if _takes_input(each) and each.name[0] != "_"]


def _is_reachable(function: Function) -> bool:
    owner = function.owner
    is_bound = function in final_values((owner or function.scope.module).scope, function.name)
    # A tool or a graph's node also takes an input, and runs inside the agent.
    is_part = any("tool" in last_name(each) for each in function.decorators)
    is_node = any(each.name.endswith("state") for each in function.parameters[:1])
    return is_bound and not isinstance(owner, Function) and not is_part and not is_node


def _uses(call: CallExpression, names: set[str]) -> bool:
    runs = {last_name(each) for each in (call.receiver, *call.arguments[:1])}
    return last_name(call.callee) in names or (_is_run(call) and bool(runs & names))


def _takes_input(function: Function) -> bool:
    names = [each.name for each in function.parameters]
    return bool(input_name(map(_snake_case, names))) or any(
        is_history(name) or name in ("req", "") for name in names
    )


def _snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _is_run(call: CallExpression) -> bool:
    name = last_name(call.callee)
    is_other = name == "run" and last_name(call.receiver) in ("asyncio", "subprocess", *_SERVERS)
    return not is_other and _is_run_name(call)


def _gives_dependencies(call: CallExpression) -> bool:
    return _is_run(call) and bool(_GIVES_DEPENDENCIES & call.keywords.keys())


def _gives_state(call: CallExpression) -> bool:
    """The prompts of Google's ADK are filled from the state of a session."""
    return last_name(call.callee) == "create_session" and "state" in call.keywords


def _is_page(file: _File) -> bool:
    has_field = any(last_name(call.callee) in _TEXT_WIDGETS for call in file.module.calls)
    return has_field and bool(_IMPORTS_STREAMLIT.search(file.content))


def _crew_of(module: Module, names: tuple[str, ...]) -> tuple[str, ...] | None:
    """In a @CrewBase class, each agent runs with the crew."""
    for function in module.functions:
        is_crew = "crew" in map(last_name, function.decorators)
        if is_crew and function.owner and function.owner.name == names[0]:
            return _names_of(function)
    return None


def _made_by_the_project(
    source: ProjectSource, file: _File, factory: Function, names: tuple[str, ...]
) -> Iterator[EntryPoint]:
    """A variable that holds what the factory made, since the project knows its arguments."""
    if factory.owner:
        return
    for each in filter(None, [file, *(_read(source, path) for path in _served(source, file))]):
        for call in each.on_import:
            if last_name(call.callee) == names[0] and call.context and not call.scope.owner:
                yield EntryPoint(Way.AGENT, each.module.path, call.context[:1])


def _served(source: ProjectSource, file: _File) -> list[str]:
    """Return the files of the graphs that the nearest langgraph.json names."""
    manifests = [path for path in source.paths if posixpath.basename(path) == "langgraph.json"]
    for manifest in nearest_first(manifests, file.module.path)[:1]:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            graphs = json.loads(source.read(manifest) or b"")["graphs"].values()
            places = [each if isinstance(each, str) else each["path"] for each in graphs]
            folder = posixpath.dirname(manifest)
            return [posixpath.normpath(posixpath.join(folder, at.split(":")[0])) for at in places]
    return []


def _scripts(
    subject: AgentSnapshot, source: ProjectSource, own: _File
) -> Iterator[tuple[EntryPoint, bool]]:
    """Each comes with whether it is likelier to work than an import of the agent's module."""
    path, first = own.module.path, subject.anchor.partition(".")[0].encode()
    stem = posixpath.basename(path).removesuffix(".py").encode()
    named = [each for each in source.paths if _SCRIPT_NAME.search(each) and each != path]
    others = filter(
        None, (_read(source, each) for each in nearest_first(named, path)[:_MOST_SCRIPTS])
    )
    uses = re.compile(rb"\b%b\b" % re.escape(first or stem))
    for file in [
        own,
        *(each for each in others if stem in each.content and uses.search(each.content)),
    ]:
        runs = [call for call in file.module.calls if _is_run(call)]
        asks = [call for call in file.module.calls if last_name(call.callee) == "input"]
        starts_on_import = any(call in file.on_import for call in (*runs, *asks))
        takes_argument = not asks and bool(_READS_ARGUMENTS.search(file.content))
        prepares = any(map(_gives_dependencies, runs)) or any(map(_gives_state, file.module.calls))
        is_better = prepares or (file is own and starts_on_import)
        if _is_page(file):
            is_inline = file is own and not _holder(own.module, tuple(subject.anchor.split(".")))
            yield EntryPoint(Way.SCRIPT, file.module.path, is_page=True), is_better or is_inline
            continue
        if _serves_requests(file) or not (runs or asks or takes_argument):
            continue
        # CrewAI's projects have a function run() that their manifest names as a command.
        commands = [call.context[:1] for call in runs if last_name(call.callee) == "kickoff"]
        if file.guard_line or starts_on_import:
            yield EntryPoint(Way.SCRIPT, file.module.path, (), takes_argument), is_better
        elif commands:
            yield EntryPoint(Way.SCRIPT, file.module.path, commands[0]), False


def _serves_requests(file: _File) -> bool:
    """Such a script would wait for requests, and never reach the agent."""
    return any(
        last_name(call.callee) in ("launch", "serve", "serve_forever", "run_polling")
        or (last_name(call.callee) == "run" and last_name(call.receiver) in _SERVERS)
        for call in file.module.calls
    )


def _read(source: ProjectSource, path: str) -> _File | None:
    with suppress(Unreadable, InvalidInput, RecursionError):
        if language_of(path) and (content := source.read(path)):
            return _File(content, read_module(path, content))
    return None
