"""Reads the expressions of TypeScript and JavaScript."""

from tree_sitter import Node

from app.syntax.builder import Builder
from app.syntax.escapes import unescape_javascript
from app.syntax.tree import (
    UNKNOWN,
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
    StringLiteral,
    This,
    last_name,
)

_VISITS_ITEMS = {"map", "flatMap", "forEach"}


class TypeScriptExpressions(Builder):
    on_parenthesized_expression = on_await_expression = on_as_expression = Builder.read_first
    on_satisfies_expression = on_non_null_expression = Builder.read_first
    on_type_annotation = on_generic_type = on_instantiation_expression = Builder.read_first
    on_type_identifier = on_shorthand_property_identifier = Builder.on_identifier

    def on_this(self, _: Node) -> Expr:
        return This(owner) if (owner := self.enclosing_class) else UNKNOWN

    def on_super(self, _: Node) -> Expr:
        return Either(owner.bases) if (owner := self.enclosing_class) else UNKNOWN

    def on_member_expression(self, node: Node) -> Expr:
        return MemberAccess(self.field(node, "object"), self.source_of(node, "property"))

    def on_subscript_expression(self, node: Node) -> Expr:
        key = node.child_by_field_name("index")
        return MemberAccess(self.field(node, "object"), self.read_unaddressed(key))

    def on_call_expression(self, node: Node) -> Expr:
        called = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        callee, arguments = self.read(called), node.child_by_field_name("arguments")
        if arguments is not None and arguments.type == "template_string":
            # String.raw keeps backslashes as they are, so the text would be misread.
            return UNKNOWN if last_name(callee) == "raw" else self.read(arguments)
        keyword = self.source(called) if called and called.named_child_count == 0 else ""
        if keyword in ("require", "import"):
            module = self.read_unaddressed(next(iter(self.children(arguments)), None))
            return (
                ImportedName(self.module.path, module.static)
                if isinstance(module, StringLiteral)
                else UNKNOWN
            )
        call = self.new_call(callee, node)
        call.is_super = keyword == "super"
        call.arguments += [self.read(argument) for argument in self.children(arguments)]
        match call.arguments:
            case [Function(parameters=[item, *_])] if last_name(callee) in _VISITS_ITEMS:
                item.default = Each(call.receiver)
        self.note_addition(call)
        return call

    on_new_expression = on_call_expression

    def on_array(self, node: Node) -> Expr:
        return Items(self.read_all(node))

    def on_spread_element(self, node: Node) -> Expr:
        return Each(self.read_first(node))

    def on_object(self, node: Node) -> Expr:
        table = MappingLiteral({})
        for child in self.children(node):
            if child.type == "spread_element":
                table.spreads.append(self.read_first(child))
            elif child.type in ("pair", "enum_assignment"):
                name = self.source(child.children[0]).strip("'\"")
                table.entries[name] = self.read_under(name, child.child_by_field_name("value"))
            else:
                name = self.source_of(child, "name") or self.source(child)
                table.entries[name] = self.read(child)
        return table

    on_enum_body = on_object

    def on_binary_expression(self, node: Node) -> Expr:
        sides = [self.field(node, "left"), self.field(node, "right")]
        operator = self.source_of(node, "operator")
        if operator == "+":
            return Joined(operator, sides)
        return Either(sides[operator == "&&" :]) if operator in ("??", "||", "&&") else UNKNOWN

    def on_ternary_expression(self, node: Node) -> Expr:
        return Either(self.read_all(node)[1:])

    def on_string(self, node: Node) -> Expr:
        parts: list[str | Hole] = []
        position = node.start_byte + 1
        for child in node.named_children:
            if child.type == "template_substitution":
                static = unescape_javascript(self.between(position, child.start_byte))
                value = self.read_unaddressed(next(iter(self.children(child)), None))
                parts += [static, Hole(self.source(child), value)]
                position = child.end_byte
        parts.append(unescape_javascript(self.between(position, node.end_byte - 1)))
        return self.new_text(node, parts)

    on_template_string = on_string
