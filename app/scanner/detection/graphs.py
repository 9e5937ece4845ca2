"""What the nodes of a graph do: the functions that they reach, and the prompts in those."""

from dataclasses import dataclass, field

from app.scanner.detection.definitions import Definition, find_prompts
from app.scanner.detection.recognition import known_names, recognise
from app.scanner.found import PromptSite
from app.scanner.frameworks import Kind
from app.scanner.prompts.finder import PromptFinder, Role
from app.scanner.resolution.callers import called_functions
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Foreign, Instance, Term, Value
from app.scanner.syntax.tree import Call, Expr, Function, last_name

_ADDS_NODES = {
    "add_node",
    "addNode",
    "add_sequence",
    "add_conditional_edges",
    "addConditionalEdges",
}
_RUNS = {"invoke", "ainvoke", "stream", "astream", "batch", "abatch"}
_DEEPEST = 4
_MOST_FUNCTIONS = 150


@dataclass
class Nodes:
    # The nodes' own first, then those of their helpers.
    prompts: list[PromptSite] = field(default_factory=list)
    # By file and position. They are part of the graph, and no agents of their own.
    calls: set[tuple[str, int]] = field(default_factory=set)


def explore(resolver: Resolver, graph: Call) -> Nodes:
    nodes, depths = Nodes(), dict[PromptSite, int]()
    pending: list[tuple[Function, dict[Function, Call]]] = [
        (function, {}) for function in _node_functions(resolver, graph)
    ]
    for function, assumed in pending:
        for call in function.calls:
            nodes.calls.add((call.path, call.position))
            depths = dict.fromkeys(_prompts_of(resolver, call, assumed), len(assumed)) | depths
            resolver.begin()
            for inner in called_functions(resolver, call) if len(assumed) < _DEEPEST else []:
                entry = inner, {**assumed, inner: call}
                is_new = all(inner is not seen for seen, _ in pending)
                # A helper is followed for each node, since each may give it another prompt.
                is_helper = not assumed and inner.parameter_names and inner is not function
                if (is_new or is_helper) and len(pending) < _MOST_FUNCTIONS:
                    pending.append(entry)
    nodes.prompts = sorted(depths, key=lambda site: (depths[site], -len(site.text), site.slot))
    return nodes


def _node_functions(resolver: Resolver, graph: Call) -> list[Function]:
    module = graph.scope.module
    given: list[Expr] = [function for function in module.functions if graph in function.decorators]
    given += graph.arguments[1:] if last_name(graph.callee) == "entrypoint" else []
    for call in module.calls:
        if last_name(call.callee) in _ADDS_NODES:
            resolver.begin()
            builders = resolver.values(Term(call.receiver))
            origins = [
                each.origin for each in builders if isinstance(each, Foreign) and each.origin
            ]
            # A builder that was passed in is taken to be that of its file.
            if graph in origins or not origins:
                given += [*call.arguments, *call.keywords.values()]
    found = []
    for expr in given:
        resolver.begin()
        found += _functions_in(resolver, resolver.values(Term(expr)), _DEEPEST)
    return list(dict.fromkeys(found))


def _functions_in(resolver: Resolver, values: list[Value], depth: int) -> list[Function]:
    found = []
    for value in values if depth else []:
        inner: list[Value] = []
        match value:
            case Term(expr=Function() as function):
                found.append(function)
                # A node that was made by a function uses what that function prepared.
                found += [
                    owner
                    for owner in function.scope.owners()
                    if isinstance(owner, Function) and _made(owner, value)
                ]
            case Term(expr=expr) if items := getattr(expr, "items", None):
                inner = resolver.each(items, value.frame)
            case Instance():
                inner = resolver.members([value], "__call__")
            case Foreign(made_by=Term(expr=Call() as call) as made_by):
                if last_name(call.callee) in (
                    "partial",
                    "RunnableLambda",
                    "from",
                    "bind",
                ):
                    inner = resolver.each([*call.arguments[:1], call.receiver], made_by.frame)
        found += _functions_in(resolver, inner, depth - 1)
    return found


def _made(owner: Function, node: Term) -> bool:
    return node.frame is not None and node.frame.call is not None and node.frame.function is owner


def _prompts_of(resolver: Resolver, call: Call, assumed: dict[Function, Call]) -> list[PromptSite]:
    name = last_name(call.callee)
    resolver.assumed = dict(assumed)
    resolver.begin()
    if name in _RUNS and called_functions(resolver, call):
        return []
    # A system message may reach its model through the graph's state.
    if name in _RUNS or name == "SystemMessage":
        finder = PromptFinder(resolver)
        sent = [call.receiver, *call.arguments[:1]] if name in _RUNS else [call]
        finder.add(resolver.each(sent), Role.USER)
        return finder.found.best
    recognised = recognise(resolver, call) if name in known_names() else None
    if recognised and recognised.framework.kind == Kind.MODEL_CALL:
        return find_prompts(resolver, Definition(recognised, call, call, assumed)).best
    return []
