"""Reads Python."""

import sys

from tree_sitter import Node

from app.syntax.python_expressions import PythonExpressions
from app.syntax.tree import (
    ANY_KEY,
    UNKNOWN,
    Binding,
    Class,
    Each,
    Expr,
    Function,
    ImportedName,
    Items,
    MappingLiteral,
    MemberAccess,
    Name,
    Parameter,
    Reach,
    StringLiteral,
    last_name,
)

_SEQUENCES = ("pattern_list", "tuple_pattern", "list_pattern", "tuple")


class PythonReader(PythonExpressions):
    def on_block(self, node: Node) -> None:
        self.read_block(node)

    def on_import_statement(self, node: Node) -> None:
        for name, alias in self._imported_names(node):
            module = name if alias else name.partition(".")[0]
            self.bind(alias or module, ImportedName(self.module.path, module), node.start_byte)

    def on_import_from_statement(self, node: Node) -> None:
        module = "".join(self.source_of(node, "module_name").split())
        if node.named_children[-1].type == "wildcard_import":
            self.module.star_imports.append(ImportedName(self.module.path, module))
        for name, alias in self._imported_names(node):
            self.bind(alias or name, ImportedName(self.module.path, module, name), node.start_byte)

    def _imported_names(self, node: Node) -> list[tuple[str, str]]:
        return [
            (self.source_of(child, "name"), self.source_of(child, "alias"))
            if child.type == "aliased_import"
            else (self.source(child), "")
            for child in node.children_by_field_name("name")
        ]

    def on_decorated_definition(self, node: Node) -> None:
        *decorators, definition = self.children(node)
        values = [self.read_first(decorator) for decorator in decorators]
        if definition.type == "function_definition":
            self.on_function_definition(definition, values)
        else:
            self.read(definition)

    def on_function_definition(self, node: Node, decorators: list[Expr] | None = None) -> None:
        function = Function(self.source_of(node, "name"), self.line(node), self.new_scope())
        function.decorators = decorators or []
        is_method = isinstance(self.scope.owner, Class) and not any(
            last_name(decorator) == "staticmethod" for decorator in function.decorators
        )
        with self.inside(function):
            self._parameters(
                function, self.children(node.child_by_field_name("parameters"))[is_method:]
            )
            for statement in self.children(node.child_by_field_name("body")):
                self.read(statement)
        self.bind(function.name, function, node.start_byte)

    def on_lambda(self, node: Node) -> Expr:
        function = Function("", self.line(node), self.new_scope())
        with self.inside(function, is_named=False):
            self._parameters(function, self.children(node.child_by_field_name("parameters")))
            function.returns.append(self.field(node, "body"))
        return function

    def _parameters(self, function: Function, nodes: list[Node]) -> None:
        by_name_only = False
        for index, node in enumerate(node for node in nodes if node.type != "positional_separator"):
            inner = node.named_children[0] if node.type == "typed_parameter" else node
            spelled = self.source_of(inner, "name") or self.source(inner)
            by_name_only |= spelled.startswith("*")
            name = spelled.lstrip("*")
            parameter = Parameter(
                function,
                name,
                None if by_name_only else index,
                self.read_under(name, node.child_by_field_name("value")),
                self.read_unaddressed(node.child_by_field_name("type")),
                takes_other_keywords=spelled.startswith("**"),
            )
            function.parameters.append(parameter)
            self.bind(name, parameter, node.end_byte)

    def on_class_definition(self, node: Node) -> None:
        bases = [
            self.read(base) for base in self.children(node.child_by_field_name("superclasses"))
        ]
        owner = Class(self.source_of(node, "name"), self.line(node), self.new_scope(), bases)
        statements = self.children(node.child_by_field_name("body"))
        with self.inside(owner):
            first = self.children(statements[0])[:1] if statements else []
            if first and first[0].type in ("string", "concatenated_string"):
                docstring = self.read_under("__doc__", first[0])
                owner.docstring = docstring if isinstance(docstring, StringLiteral) else None
                del statements[0]
            for statement in statements:
                self.read(statement)
        self.bind(owner.name, owner, node.end_byte)

    def on_assignment(self, node: Node) -> Expr:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if isinstance(self.scope.owner, Class) and node.child_by_field_name("type"):
            self.scope.owner.fields.append(self.source(left))
        if left is None or right is None:
            return UNKNOWN
        value = self.read_under(self._target_name(left), right)
        reach = Reach.ASSIGNED if node.type == "assignment" else Reach.ADDED
        self._unpack(left, value, node.end_byte, reach)
        return value

    on_augmented_assignment = on_assignment

    def on_global_statement(self, node: Node) -> None:
        for name in map(self.source, self.children(node)):
            in_function = Name(name, self.scope, sys.maxsize - 1)
            binding = Binding(in_function, node.start_byte, sys.maxsize, Reach.ADDED)
            self.module.scope.bindings.setdefault(name, []).append(binding)

    def on_named_expression(self, node: Node) -> Expr:
        name = self.source_of(node, "name")
        value = self.read_under(name, node.child_by_field_name("value"))
        self.bind(name, value, node.end_byte)
        return value

    def _target_name(self, target: Node) -> str:
        if target.type == "attribute":
            return self.source_of(target, "attribute")
        return self.source(target) if target.type == "identifier" else ""

    def _unpack(self, target: Node | None, value: Expr, position: int, reach: Reach) -> None:
        if target is not None and target.type in _SEQUENCES:
            for index, item in enumerate(self.children(target)):
                self._unpack(item, MemberAccess(value, str(index)), position, reach)
        else:
            self.assign(self.read_unaddressed(target), value, position, reach)

    def on_for_statement(self, node: Node) -> None:
        self._loop_variable(node, node.start_byte)
        self.field(node, "body")
        self.field(node, "alternative")

    def on_list_comprehension(self, node: Node) -> Expr:
        body, *clauses = self.children(node)
        for clause in clauses:
            if clause.type == "for_in_clause":
                self._loop_variable(clause, node.start_byte)
            else:
                self.read(clause)
        if body.type == "pair":
            self.field(body, "key")
            return MappingLiteral({ANY_KEY: self.field(body, "value")})
        return Items([self.read(body)])

    on_generator_expression = on_dictionary_comprehension = on_list_comprehension

    def _loop_variable(self, loop: Node, position: int) -> None:
        item = Each(self.field(loop, "right"))
        self._unpack(loop.child_by_field_name("left"), item, position, Reach.ASSIGNED)

    def on_as_pattern(self, node: Node) -> None:
        value = self.read(self.children(node)[0])
        self.bind(self.source_of(node, "alias"), value, node.end_byte)

    def on_return_statement(self, node: Node) -> None:
        self.note_return(self.read_first(node))

    on_yield = on_return_statement
