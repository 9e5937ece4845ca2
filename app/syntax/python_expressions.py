"""Reads Python's expressions."""

from tree_sitter import Node

from app.syntax.builder import Builder
from app.syntax.escapes import unescape_python
from app.syntax.tree import (
    UNKNOWN,
    CallExpression,
    Each,
    Either,
    Expr,
    Hole,
    Items,
    Joined,
    MappingLiteral,
    MemberAccess,
    Name,
    StringLiteral,
    This,
    last_name,
)


class PythonExpressions(Builder):
    on_parenthesized_expression = on_await = on_type = Builder.read_first

    def on_generic_type(self, node: Node) -> Expr:
        name, parameters = self.children(node)
        return MemberAccess(self.read(name), self.read_first(parameters))

    def on_identifier(self, node: Node) -> Expr:
        name = self.source(node)
        if name in ("self", "cls") and (owner := self.enclosing_class):
            return This(owner)
        return Name(name, self.scope, node.start_byte)

    def on_attribute(self, node: Node) -> Expr:
        return MemberAccess(self.field(node, "object"), self.source_of(node, "attribute"))

    def on_subscript(self, node: Node) -> Expr:
        key = node.child_by_field_name("subscript")
        return MemberAccess(self.field(node, "value"), self.read_unaddressed(key))

    def on_call(self, node: Node) -> Expr:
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

    def on_list(self, node: Node) -> Expr:
        return Items(self.read_all(node))

    on_tuple = on_set = on_expression_list = on_list

    def on_list_splat(self, node: Node) -> Expr:
        return Each(self.read_first(node))

    def on_dictionary(self, node: Node) -> Expr:
        table = MappingLiteral({})
        for child in self.children(node):
            if child.type != "pair":
                table.spreads.append(self.read_first(child))
                continue
            key = self.read_unaddressed(child.child_by_field_name("key"))
            name = key.static if isinstance(key, StringLiteral) else self.source_of(child, "key")
            table.entries[name] = self.read_under(name, child.child_by_field_name("value"))
        return table

    def on_binary_operator(self, node: Node) -> Expr:
        left, right = self.field(node, "left"), self.field(node, "right")
        operator = self.source_of(node, "operator")
        if operator == "|":
            # LangChain's chains, in the form that they have in JavaScript.
            call = self.new_call(MemberAccess(left, "pipe"), node)
            call.arguments.append(right)
            return call
        return Joined(operator, [left, right]) if operator in "+/%" else UNKNOWN

    def on_boolean_operator(self, node: Node) -> Expr:
        return Either(self.read_all(node))

    def on_conditional_expression(self, node: Node) -> Expr:
        return Either(self.read_all(node)[::2])

    def on_string(self, node: Node) -> Expr:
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

    on_concatenated_string = on_string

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
