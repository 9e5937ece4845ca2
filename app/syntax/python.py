"""Reads Python into the shared tree."""

import re
import sys

from tree_sitter import Node

from app.syntax.builder import Builder
from app.syntax.docstrings import split_docstring
from app.syntax.escapes import unescape_python
from app.syntax.tree import (
    ANY_KEY,
    UNKNOWN,
    Binding,
    CallExpression,
    Class,
    DocstringLayout,
    Each,
    Either,
    Expr,
    Function,
    Hole,
    ImportedName,
    Items,
    Joined,
    MappingLiteral,
    MemberAccess,
    Name,
    Parameter,
    Reach,
    StringLiteral,
    This,
    last_name,
)

_SEQUENCES = ("pattern_list", "tuple_pattern", "list_pattern", "tuple")


class PythonReader(Builder):
    """Builds the tree of a file in Python."""

    _on_parenthesized_expression = _on_await = _on_type = Builder.read_first

    def _on_generic_type(self, node: Node) -> Expr:
        name, parameters = self.children(node)
        return MemberAccess(self.read(name), self.read_first(parameters))

    def _on_identifier(self, node: Node) -> Expr:
        name = self.source(node)
        if name in ("self", "cls") and (owner := self.enclosing_class):
            return This(owner)
        return Name(name, self.scope, node.start_byte)

    def _on_attribute(self, node: Node) -> Expr:
        return MemberAccess(self.field(node, "object"), self.source_of(node, "attribute"))

    def _on_subscript(self, node: Node) -> Expr:
        key = node.child_by_field_name("subscript")
        return MemberAccess(self.field(node, "value"), self.read_unaddressed(key))

    def _on_call(self, node: Node) -> Expr:
        call = self.new_call(self.field(node, "function"), node)
        match call.callee:
            case MemberAccess(owner=CallExpression(callee=Name(name="super")), key=key) if (
                self.enclosing_class
            ):
                bases = Either(self.enclosing_class.bases)
                call.is_super = key == "__init__"
                call.callee = bases if call.is_super else MemberAccess(bases, key)
        arguments = node.child_by_field_name("arguments")
        is_list = arguments is not None and arguments.type == "argument_list"
        for argument in self.children(arguments) if is_list else [arguments]:
            if argument is not None and argument.type == "keyword_argument":
                name = self.source_of(argument, "name")
                call.keywords[name] = self.read_under(name, argument.child_by_field_name("value"))
            elif argument is not None and argument.type == "dictionary_splat":
                call.spreads.append(self.read_first(argument))
            else:
                call.arguments.append(self.read(argument))
        if call.arguments and last_name(call.callee) == "to_thread":
            call.callee = call.arguments.pop(0)
        self.note_addition(call)
        return call

    def _on_list(self, node: Node) -> Expr:
        return Items(self.read_all(node))

    _on_tuple = _on_set = _on_expression_list = _on_list

    def _on_list_splat(self, node: Node) -> Expr:
        return Each(self.read_first(node))

    def _on_dictionary(self, node: Node) -> Expr:
        table = MappingLiteral({})
        for child in self.children(node):
            if child.type != "pair":
                table.spreads.append(self.read_first(child))
                continue
            key = self.read_unaddressed(child.child_by_field_name("key"))
            name = key.static if isinstance(key, StringLiteral) else self.source_of(child, "key")
            table.entries[name] = self.read_under(name, child.child_by_field_name("value"))
        return table

    def _on_binary_operator(self, node: Node) -> Expr:
        left, right = self.field(node, "left"), self.field(node, "right")
        operator = self.source_of(node, "operator")
        if operator == "|":
            # LangChain's chains, in the form that they have in JavaScript.
            call = self.new_call(MemberAccess(left, "pipe"), node)
            call.arguments.append(right)
            return call
        return Joined(operator, [left, right]) if operator in "+/%" else UNKNOWN

    def _on_boolean_operator(self, node: Node) -> Expr:
        return Either(self.read_all(node))

    def _on_conditional_expression(self, node: Node) -> Expr:
        return Either(self.read_all(node)[::2])

    def _on_string(self, node: Node) -> Expr:
        pieces = [node] if node.type == "string" else self.children(node)
        parts: list[str | Hole] = []
        for piece in pieces:
            if piece.type != "string":
                continue
            opening = self.source(piece.children[0]).lower()
            if "b" in opening:
                return UNKNOWN
            parts += self._parts(piece, opening)
        return self.new_text(node, parts)

    _on_concatenated_string = _on_string

    def _parts(self, string: Node, opening: str) -> list[str | Hole]:
        prefix = opening.rstrip("'\"")
        has_holes = "f" in prefix or "t" in prefix

        def static(start: int, end: int) -> str:
            source = self.between(start, end)
            if has_holes:
                source = source.replace("{{", "{").replace("}}", "}")
            return unescape_python(source, is_raw="r" in prefix)

        parts: list[str | Hole] = []
        position = string.start_byte + len(opening)
        for child in string.children if has_holes else []:
            if child.type == "interpolation":
                value = self.read_unaddressed(child.child_by_field_name("expression"))
                parts += [static(position, child.start_byte), Hole(self.source(child), value)]
                position = child.end_byte
        return [*parts, static(position, string.end_byte - len(opening) + len(prefix))]

    # Statements and definitions.

    def _on_block(self, node: Node) -> None:
        self.read_block(node)

    def _on_import_statement(self, node: Node) -> None:
        for name, alias in self._imported_names(node):
            module = name if alias else name.partition(".")[0]
            self.bind(alias or module, ImportedName(self.module.path, module), node.start_byte)

    def _on_import_from_statement(self, node: Node) -> None:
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

    def _on_decorated_definition(self, node: Node) -> None:
        *decorators, definition = self.children(node)
        values = [self.read_first(decorator) for decorator in decorators]
        if definition.type == "function_definition":
            self._on_function_definition(definition, values)
        else:
            self.read(definition)

    def _on_function_definition(self, node: Node, decorators: list[Expr] | None = None) -> None:
        function = Function(self.source_of(node, "name"), self.line(node), self.new_scope())
        function.decorators = decorators or []
        for call in (each for each in function.decorators if isinstance(each, CallExpression)):
            for keyword, value in call.keywords.items():
                self.name_text(value, function.name, keyword)
        is_method = isinstance(self.scope.owner, Class) and not any(
            last_name(decorator) == "staticmethod" for decorator in function.decorators
        )
        with self.inside(function):
            self._parameters(
                function, self.children(node.child_by_field_name("parameters"))[is_method:]
            )
            statements = self.children(node.child_by_field_name("body"))
            for statement in statements:
                self.read(statement)
            first = self.children(statements[0]) if statements else []
            if (
                first
                and first[0].type == "string"
                and first[0].byte_range == statements[0].byte_range
            ):
                self._docstring(function, first[0])
        self.bind(function.name, function, node.start_byte)

    def _docstring(self, function: Function, node: Node) -> None:
        """Record the parts of a docstring, as `f.__doc__` and `f.__doc__.PARAMETER`."""
        opening = self.source(node.children[0])
        quote, is_raw = opening.lstrip("rRuU"), "r" in opening.lower()
        if quote[0] not in "'\"":
            return
        first = node.start_byte + len(opening)
        inside = self.between(first, node.end_byte - len(quote))
        before = self.between(node.start_byte - node.start_point[1], node.start_byte)
        parameters = {parameter.name: parameter for parameter in function.parameters}
        for part in split_docstring(inside, "" if before.strip() else before):
            source = inside[part.start : part.end]
            start = first + len(inside[: part.start].encode())
            lines = re.sub(rf"\n[ \t]{{0,{len(part.indent)}}}", "\n", source)
            text = StringLiteral(
                self.module.path,
                self.line(node, below=inside.count("\n", 0, part.start)),
                start,
                start + len(source.encode()),
                [unescape_python(lines, is_raw)],
                within=DocstringLayout(quote, is_raw, part.indent),
            )
            if part.parameter is None:
                function.description = text
                self.name_text(text, "__doc__")
            elif part.parameter in parameters:
                parameters[part.parameter].documented = text
                self.name_text(text, "__doc__", part.parameter)

    def _annotated(self, name: str, annotation: Node | None) -> Expr:
        """Return the text in `Annotated[T, "…"]` or `Annotated[T, Field(description="…")]`."""
        if annotation is None or "Annotated[" not in self.source(annotation):
            return UNKNOWN
        if not re.match(r"[\w.]*Annotated\[", self.source(annotation)) or annotation.type == "type":
            found = (self._annotated(name, inner) for inner in self.children(annotation))
            return next((each for each in found if each is not UNKNOWN), UNKNOWN)
        given = self.children(annotation)[1:]
        if annotation.type == "generic_type":
            given = [each.named_children[0] for each in self.children(given[0])]
        for node in given[1:]:
            options = self.children(node.child_by_field_name("arguments"))
            described = [each for each in options if self.source_of(each, "name") == "description"]
            if described or node.type.endswith(("string", "parenthesized_expression")):
                text = self.read_unaddressed(
                    described[0].child_by_field_name("value") if described else node
                )
                self.name_text(text, name, "description")
                return text
        return UNKNOWN

    def _on_lambda(self, node: Node) -> Expr:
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
                description=self._annotated(name, node.child_by_field_name("type")),
            )
            function.parameters.append(parameter)
            self.bind(name, parameter, node.end_byte)

    def _on_class_definition(self, node: Node) -> None:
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

    def _on_assignment(self, node: Node) -> Expr:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if isinstance(self.scope.owner, Class) and node.child_by_field_name("type"):
            name, annotation = self.source(left), node.child_by_field_name("type")
            self.scope.owner.fields.append(name)
            self.scope.owner.descriptions[name] = self._annotated(name, annotation)
        if left is None or right is None:
            return UNKNOWN
        value = self.read_under(self._target_name(left), right)
        reach = Reach.ASSIGNED if node.type == "assignment" else Reach.ADDED
        self._unpack(left, value, node.end_byte, reach)
        return value

    _on_augmented_assignment = _on_assignment

    def _on_global_statement(self, node: Node) -> None:
        for name in map(self.source, self.children(node)):
            in_function = Name(name, self.scope, sys.maxsize - 1)
            binding = Binding(in_function, node.start_byte, sys.maxsize, Reach.ADDED)
            self.module.scope.bindings.setdefault(name, []).append(binding)

    def _on_named_expression(self, node: Node) -> Expr:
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

    def _on_for_statement(self, node: Node) -> None:
        self._loop_variable(node, node.start_byte)
        self.field(node, "body")
        self.field(node, "alternative")

    def _on_list_comprehension(self, node: Node) -> Expr:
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

    _on_generator_expression = _on_dictionary_comprehension = _on_list_comprehension

    def _loop_variable(self, loop: Node, position: int) -> None:
        item = Each(self.field(loop, "right"))
        self._unpack(loop.child_by_field_name("left"), item, position, Reach.ASSIGNED)

    def _on_as_pattern(self, node: Node) -> None:
        value = self.read(self.children(node)[0])
        self.bind(self.source_of(node, "alias"), value, node.end_byte)

    def _on_return_statement(self, node: Node) -> None:
        self.note_return(self.read_first(node))

    _on_yield = _on_return_statement
