"""What the nodes of a graph do: the functions that they reach, and the prompts in those."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, product

from app.scanner.detection.definitions import AgentDefinition, find_prompts
from app.scanner.detection.description import chat_models
from app.scanner.detection.recognition import known_names, recognise
from app.scanner.detection.references import agents_in, agents_run_by, items_in
from app.scanner.detection.tools import FoundTool, tools_in
from app.scanner.found import FoundLink, PromptSite
from app.scanner.frameworks import ConstructKind
from app.scanner.graph import LinkKind
from app.scanner.prompts import PromptFinder, PromptRole
from app.scanner.resolution.callers import called_functions
from app.scanner.resolution.options import options
from app.scanner.resolution.resolver import Assumed, Resolver
from app.scanner.resolution.values import Foreign, Instance, Term, Value, is_function
from app.syntax import CallExpression, Expr, Function, Items, last_name

_ADDS_NODES = (
    "add_node", "addNode", "add_sequence", "add_conditional_edges", "addConditionalEdges",
)  # fmt: skip
_ADDS_EDGES = ("add_edge", "addEdge", "set_entry_point", "setEntryPoint")
# The calls that send a run to a node, each with the option that names it.
_JUMPS = {"Command": "goto", "Send": "0"}
_START, _END = "__start__", "__end__"
_WRAPS_NODE = {"partial", "RunnableLambda", "from", "bind"}
_RUNS = {"invoke", "ainvoke", "stream", "astream", "batch", "abatch"}
_TAKES_TOOLS = ("ToolNode", "bind_tools", "bindTools")
_DEEPEST = 4
_MOST_FUNCTIONS = 150


@dataclass
class Nodes:
    """The prompts, calls, files and models of a graph's nodes."""

    # The nodes' own first, then those of their helpers.
    prompts: list[PromptSite] = field(default_factory=list)
    # By file and position. They are part of the graph, and no agents of their own.
    calls: set[tuple[str, int]] = field(default_factory=set)
    # The files of the nodes and their helpers.
    paths: set[str] = field(default_factory=set)
    models: set[str] = field(default_factory=set)
    tools: list[FoundTool] = field(default_factory=list)
    # Its edges, and the agents that its nodes run.
    links: list[FoundLink] = field(default_factory=list)


def explore(resolver: Resolver, graph: CallExpression) -> Nodes:
    """Follow a graph's nodes and the functions that they call."""
    nodes, depths = Nodes(), dict[PromptSite, int]()
    given_tools = graph.scope.module.calls_named(_TAKES_TOOLS)
    for function, assumed in _reached(resolver, _node_functions(resolver, graph)):
        nodes.paths.add(function.scope.module.path)
        for call in function.calls:
            nodes.calls.add((call.path, call.position))
            given_tools += [call] if last_name(call.callee) in _TAKES_TOOLS else []
            for site in _prompts_of(resolver, call, assumed):
                depths.setdefault(site, len(assumed))
            if last_name(call.callee) in _RUNS:
                nodes.models |= chat_models(resolver, resolver.values(Term(call.receiver)))
    nodes.prompts = sorted(depths, key=lambda site: (depths[site], -len(site.text), site.slot))
    for call in resolver.one_by_one(dict.fromkeys(given_tools)):
        resolver.begin({})
        nodes.tools += tools_in(resolver, options(resolver, Term(call), ("0", "tools")))
    for call in resolver.calls_named(graph.scope.module, (*_ADDS_NODES, *_ADDS_EDGES)):
        resolver.begin({})
        nodes.links += _links_of(resolver, call) if _may_add_to(resolver, call, graph) else []
    return nodes


def _links_of(resolver: Resolver, call: CallExpression) -> Iterator[FoundLink]:
    """Yield what one call such as add_edge(…) adds to a graph."""

    def given(keyword: str, index: int) -> list[Value]:
        return resolver.argument(Term(call), keyword, index)

    sources: list[str]
    match last_name(call.callee).replace("_", "").lower():
        case "addnode":
            named = _node_names(resolver, given("node", 0))
            sources = named[:1] or [last_name(each) for each in call.arguments[:1]]
            action = given("action", 1) or given("node", 0)
            functions = _functions_in(resolver, action, _DEEPEST)
            agents = agents_in(resolver, action)
            agents += [agent for each in functions for agent in agents_run_by(resolver, each)]
            yield from (FoundLink(LinkKind.RUNS, each, name) for name in sources for each in agents)
            targets = _destinations(resolver, functions, with_names=False)
        case "addedge":
            sources = _node_names(resolver, given("start_key", 0))
            targets = _node_names(resolver, given("end_key", 1))
        case "setentrypoint":
            sources, targets = [_START], _node_names(resolver, given("key", 0))
        case "addconditionaledges":
            sources, routers = _node_names(resolver, given("source", 0)), given("path", 1)
            targets = _node_names(resolver, given("path_map", 2))
            targets = targets or _destinations(resolver, _functions_in(resolver, routers, 1))
            if not targets and any(isinstance(each, Foreign) for each in routers):
                # The router that LangGraph ships.
                targets = ["tools"]
        case _:
            names = _node_names(resolver, given("nodes", 0))
            yield from (FoundLink(LinkKind.NEXT, after, each) for each, after in pairwise(names))
            return
    for source, target in product(sources, targets):
        if target != _END:
            is_first = source == _START
            yield FoundLink(
                LinkKind.RUNS if is_first else LinkKind.NEXT, target, None if is_first else source
            )


def _node_names(resolver: Resolver, values: list[Value]) -> list[str]:
    names = []
    for value in items_in(resolver, values):
        match value:
            case Term(expr=Function(name=name)):
                names.append(name)
            case Foreign(name=name) if name.endswith((".START", ".END")):
                names.append(_START if name.endswith("START") else _END)
            case Foreign(name=name) if name.endswith(".ToolNode()"):
                names.append("tools")
            case _:
                names += resolver.strings([value])
    return names


def _destinations(
    resolver: Resolver, functions: list[Function], with_names: bool = True
) -> list[str]:
    """Return the nodes that these functions name: by Command and Send, or as their result."""
    calls = [call for function in functions for call in function.calls]
    values = [
        value
        for call in calls
        if (path := _JUMPS.get(last_name(call.callee)))
        for value in options(resolver, Term(call), [path])
    ]
    returned = [each for function in functions for each in function.returns] if with_names else []
    return _node_names(resolver, [*values, *resolver.each(returned)])


def _reached(resolver: Resolver, nodes: list[Function]) -> list[tuple[Function, Assumed]]:
    """The nodes and the functions that they call, each with the calls that lead to it."""
    reached: list[tuple[Function, Assumed]] = [(node, {}) for node in nodes]
    seen = set(nodes)
    for function, assumed in reached:
        resolver.begin(assumed)
        for call in resolver.one_by_one(function.calls if len(assumed) < _DEEPEST else []):
            for inner in called_functions(resolver, call):
                # A helper is followed for each node, since each may give it another prompt.
                is_helper = not assumed and inner.parameters and inner is not function
                if (inner not in seen or is_helper) and len(reached) < _MOST_FUNCTIONS:
                    reached.append((inner, {**assumed, inner: call}))
                    seen.add(inner)
    return reached


def _node_functions(resolver: Resolver, graph: CallExpression) -> list[Function]:
    module = graph.scope.module
    given: list[Expr] = []
    if last_name(graph.callee) == "entrypoint":
        given += [function for function in module.functions if graph in function.decorators]
        given += graph.arguments[1:]
    for call in resolver.calls_named(module, _ADDS_NODES):
        if _may_add_to(resolver, call, graph):
            given += [*call.arguments, *call.keywords.values()]
    found = []
    for expr in resolver.one_by_one(given):
        found += _functions_in(resolver, resolver.values(Term(expr)), _DEEPEST)
    return list(dict.fromkeys(found))


def _may_add_to(resolver: Resolver, call: CallExpression, graph: CallExpression) -> bool:
    builders = resolver.values(Term(call.receiver))
    origins = [each.origin for each in builders if isinstance(each, Foreign) and each.origin]
    # A builder that was passed in is taken to be that of its file.
    return graph in origins or not origins


def _functions_in(resolver: Resolver, values: list[Value], depth: int) -> list[Function]:
    found = []
    for value in values if depth else []:
        inner: list[Value] = []
        match value:
            case Term(expr=Function() as function, frame=frame):
                found.append(function)
                # A node that was made by a function uses what that function prepared.
                maker = frame.function if frame and frame.call else None
                found += [maker] if maker and maker in function.scope.owners() else []
            case Term(expr=Items(items=items), frame=frame):
                inner = resolver.each(items, frame)
            case Instance():
                inner = resolver.members([value], "__call__")
            case Foreign(made_by=Term(expr=CallExpression() as call, frame=frame)):
                if last_name(call.callee) in _WRAPS_NODE:
                    inner = resolver.each([*call.arguments[:1], call.receiver], frame)
        found += _functions_in(resolver, inner, depth - 1)
    return found


def _prompts_of(resolver: Resolver, call: CallExpression, assumed: Assumed) -> list[PromptSite]:
    name = last_name(call.callee)
    resolver.begin(assumed)
    if name in _RUNS and called_functions(resolver, call):
        return []
    # A system message may reach its model through the graph's state.
    if name in _RUNS or name == "SystemMessage":
        finder = PromptFinder(resolver)
        sent = [call.receiver, *call.arguments[:1]] if name in _RUNS else [call]
        # A function that is invoked is a tool, and what it returns is no prompt.
        finder.add([each for each in resolver.each(sent) if not is_function(each)], PromptRole.USER)
        return finder.found.best
    recognised = recognise(resolver, call) if name in known_names() else None
    if recognised and recognised.framework.kind == ConstructKind.MODEL_CALL:
        return find_prompts(resolver, AgentDefinition(recognised, call, call, assumed)).best
    return []
