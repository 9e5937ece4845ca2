"""What the nodes of a graph do: the functions that they reach, and the prompts in those."""

from dataclasses import dataclass, field

from app.scanner.detection.definitions import AgentDefinition, find_prompts
from app.scanner.detection.description import chat_models, files_of_tools
from app.scanner.detection.recognition import known_names, recognise
from app.scanner.found import PromptSite
from app.scanner.frameworks import ConstructKind
from app.scanner.prompts import PromptFinder, PromptRole
from app.scanner.resolution.callers import called_functions
from app.scanner.resolution.resolver import Assumed, Resolver
from app.scanner.resolution.values import Foreign, Instance, Term, Value, is_function
from app.syntax import CallExpression, Expr, Function, Items, last_name

_ADDS_NODES = (
    "add_node", "addNode", "add_sequence", "add_conditional_edges", "addConditionalEdges",
)  # fmt: skip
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
    # The files of the nodes, their helpers and their tools.
    paths: set[str] = field(default_factory=set)
    models: set[str] = field(default_factory=set)


def explore(resolver: Resolver, graph: CallExpression) -> Nodes:
    """Follow a graph's nodes and the functions that they call."""
    nodes, depths = Nodes(), dict[PromptSite, int]()
    for function, assumed in _reached(resolver, _node_functions(resolver, graph)):
        nodes.paths.add(function.scope.module.path)
        for call in function.calls:
            nodes.calls.add((call.path, call.position))
            for site in _prompts_of(resolver, call, assumed):
                depths.setdefault(site, len(assumed))
            if last_name(call.callee) in _RUNS:
                nodes.models |= chat_models(resolver, resolver.values(Term(call.receiver)))
    nodes.prompts = sorted(depths, key=lambda site: (depths[site], -len(site.text), site.slot))
    for call in resolver.calls_named(graph.scope.module, _TAKES_TOOLS):
        resolver.begin({})
        nodes.paths |= files_of_tools(resolver, resolver.each(call.arguments[:1]))
    return nodes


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
