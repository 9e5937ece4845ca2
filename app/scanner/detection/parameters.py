"""Finds the descriptions of a tool's parameters: in a signature, a model, JSON Schema or zod."""

from collections.abc import Iterator

from app.scanner.resolution.names import final_values
from app.scanner.resolution.options import entries, option
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document, Foreign, Instance, Term, Value
from app.slots import entries_of
from app.syntax import (
    CallExpression,
    Class,
    Expr,
    Function,
    MappingLiteral,
    last_name,
)

# Frameworks fill such a parameter themselves, and hide it from the model.
_CONTEXT_TYPES = ("RunContext", "RunContextWrapper", "ToolContext", "ToolRuntime", "RunnableConfig")
_NESTED_LEVELS = 3
_LONGEST_CHAIN = 12

# A parameter's name, dotted if it is nested, and the values of its description.
Described = tuple[str, list[Value]]


def of_function(
    resolver: Resolver, function: Function, with_docstring: bool
) -> Iterator[Described]:
    """Yield the parameters that a function's signature or docstring describes."""
    for parameter in function.parameters:
        if last_name(parameter.annotation) in _CONTEXT_TYPES or parameter.name == "tool_context":
            continue
        texts = _of_field(resolver, parameter.description, [parameter.default])
        # Frameworks differ in which of the two they send.
        texts += [Term(parameter.documented)] if parameter.documented and with_docstring else []
        yield parameter.name, texts
        types = resolver.values(Term(parameter.annotation))
        models = [each for each in types if isinstance(each, Term) and isinstance(each.expr, Class)]
        yield from _nested(resolver, parameter.name, [*models], _NESTED_LEVELS)


def of_schema(
    resolver: Resolver, schemas: list[Value], levels: int = _NESTED_LEVELS
) -> Iterator[Described]:
    """Yield the parameters that a model class, a JSON Schema or a zod object describes."""
    for schema in schemas if levels else []:
        match schema:
            case Term(expr=Class() as model) | Instance(of=model):
                yield from _of_model(resolver, model)
            case Foreign(made_by=Term() as made_by):
                # As in z.object({…}).strict(), jsonSchema({…}) and Model.model_json_schema().
                for call in _chain(resolver, made_by):
                    assert isinstance(call.expr, CallExpression)
                    inner = resolver.each(
                        [*call.expr.arguments[:1], call.expr.receiver], call.frame
                    )
                    own: list[Value] = [each for each in inner if not isinstance(each, Foreign)]
                    if last_name(call.expr.callee) in ("array", "zodSchema"):
                        own = resolver.each(call.expr.arguments[:1], call.frame)
                    yield from of_schema(resolver, own, levels - (own == schemas))
            case Term(expr=MappingLiteral()) | Document():
                tables = entries(resolver, [schema], "properties")
                if items := entries(resolver, [schema], "items") if not tables else []:
                    yield from of_schema(resolver, items, levels - 1)
                for table in tables or [schema]:
                    for name in _keys(resolver, table):
                        fields = resolver.members([table], name)
                        yield name, _description(resolver, fields)
                        yield from (
                            _nested(resolver, name, fields, levels)
                            if tables or _is_zod(fields)
                            else ()
                        )


def _nested(
    resolver: Resolver, name: str, schemas: list[Value], levels: int
) -> Iterator[Described]:
    for inner, texts in of_schema(resolver, schemas, levels - 1):
        yield f"{name}.{inner}", texts


def _is_zod(fields: list[Value]) -> bool:
    return all(isinstance(each, Foreign) for each in fields)


def _of_model(resolver: Resolver, model: Class) -> Iterator[Described]:
    for of in resolver.lineage(model):
        for name, annotated in of.descriptions.items():
            yield name, _of_field(resolver, annotated, final_values(of.scope, name))


def _of_field(resolver: Resolver, annotated: Expr, defaults: list[Expr]) -> list[Value]:
    fields = [Term(each) for each in defaults if isinstance(each, CallExpression)]
    given = [value for field in fields for value in resolver.argument(field, "description")]
    return given or resolver.values(Term(annotated))


def _keys(resolver: Resolver, table: Value) -> list[str]:
    match table:
        case Term(expr=MappingLiteral(entries=own)):
            return list(own)
        case Document():
            return list(entries_of(resolver.documents.value_at(table)))
    return []


def _description(resolver: Resolver, fields: list[Value]) -> list[Value]:
    for field in fields:
        calls = _chain(resolver, field.made_by) if isinstance(field, Foreign) else ()
        for call in calls:
            assert isinstance(call.expr, CallExpression)
            is_described = last_name(call.expr.callee) == "describe"
            if texts := option(resolver, call, "0" if is_described else "description"):
                return texts
    return entries(
        resolver, [each for each in fields if not isinstance(each, Foreign)], "description"
    )


def _chain(resolver: Resolver, call: Term | None) -> Iterator[Term]:
    """Yield the calls of `a().b().c()`, the last first."""
    for _ in range(_LONGEST_CHAIN):
        if call is None or not isinstance(call.expr, CallExpression):
            return
        yield call
        receivers = resolver.values(call.at(call.expr.receiver))
        call = next((each.made_by for each in receivers if isinstance(each, Foreign)), None)
