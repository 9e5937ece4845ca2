"""Reads TypeScript and JavaScript into the shared tree."""

from collections.abc import Iterator

from tree_sitter import Node

from app.syntax.builder import Builder
from app.syntax.escapes import unescape_javascript
from app.syntax.tree import (
    DEFAULT_EXPORT,
    UNKNOWN,
    Class,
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

_VISITS_ITEMS = {"map", "flatMap", "forEach"}
_FIELD_MARKS = ("accessibility_modifier", "readonly")


class TypeScriptReader(Builder):
    """Builds the tree of a file in TypeScript and JavaScript."""

    _on_parenthesized_expression = _on_await_expression = _on_as_expression = Builder.read_first
    _on_satisfies_expression = _on_non_null_expression = Builder.read_first
    _on_type_annotation = _on_generic_type = _on_instantiation_expression = Builder.read_first
    _on_type_identifier = _on_shorthand_property_identifier = Builder._on_identifier

    def _on_this(self, _: Node) -> Expr:
        return This(owner) if (owner := self.enclosing_class) else UNKNOWN

    def _on_super(self, _: Node) -> Expr:
        return Either(owner.bases) if (owner := self.enclosing_class) else UNKNOWN

    def _on_member_expression(self, node: Node) -> Expr:
        return MemberAccess(self.field(node, "object"), self.source_of(node, "property"))

    def _on_subscript_expression(self, node: Node) -> Expr:
        key = node.child_by_field_name("index")
        return MemberAccess(self.field(node, "object"), self.read_unaddressed(key))

    def _on_call_expression(self, node: Node) -> Expr:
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

    _on_new_expression = _on_call_expression

    def _on_array(self, node: Node) -> Expr:
        return Items(self.read_all(node))

    def _on_spread_element(self, node: Node) -> Expr:
        return Each(self.read_first(node))

    def _on_object(self, node: Node) -> Expr:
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

    _on_enum_body = _on_object

    def _on_binary_expression(self, node: Node) -> Expr:
        sides = [self.field(node, "left"), self.field(node, "right")]
        operator = self.source_of(node, "operator")
        if operator == "+":
            return Joined(operator, sides)
        return Either(sides[operator == "&&" :]) if operator in ("??", "||", "&&") else UNKNOWN

    def _on_ternary_expression(self, node: Node) -> Expr:
        return Either(self.read_all(node)[1:])

    def _on_string(self, node: Node) -> Expr:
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

    _on_template_string = _on_string

    # Statements and definitions.

    def _on_statement_block(self, node: Node) -> None:
        self.read_block(node)

    def _on_interface_declaration(self, _: Node) -> None:
        """Types hold no agents."""

    _on_type_alias_declaration = _on_interface_declaration

    def _on_import_statement(self, node: Node) -> None:
        module = self.source_of(node, "source")[1:-1]
        clauses = [child for child in node.named_children if child.type == "import_clause"]
        for child in self.children(clauses[0]) if clauses else []:
            if child.type == "identifier":
                self.bind(
                    self.source(child), ImportedName(self.module.path, module, DEFAULT_EXPORT), 0
                )
            else:
                self._bind_names(child, module)

    def _on_export_statement(self, node: Node) -> None:
        module = self.source_of(node, "source")[1:-1]
        tokens = {child.type for child in node.children}
        if "*" in tokens:
            self.module.star_imports.append(ImportedName(self.module.path, module))
        for child in self.children(node):
            if child.type in ("export_clause", "namespace_export"):
                self._bind_names(child, module)
            elif not module:
                value = self.read(child)
                if "default" in tokens:
                    self.bind(DEFAULT_EXPORT, value, node.end_byte)

    def _bind_names(self, clause: Node, module: str) -> None:
        for child in self.children(clause):
            name, alias = self.source_of(child, "name"), self.source_of(child, "alias")
            if clause.type.startswith("namespace"):
                self.bind(self.source(child), ImportedName(self.module.path, module), 0)
            elif module:
                self.bind(alias or name, ImportedName(self.module.path, module, name), 0)
            elif alias:
                self.bind(alias, Name(name, self.scope, clause.end_byte), clause.end_byte)

    def _on_variable_declarator(self, node: Node) -> None:
        target = node.child_by_field_name("name")
        name = self.source(target) if target and target.type == "identifier" else ""
        value = self.read_under(name, node.child_by_field_name("value"))
        is_var = node.parent is not None and node.parent.type == "variable_declaration"
        self._unpack(target, value, node.end_byte, Reach.ASSIGNED if is_var else Reach.DECLARED)

    def _on_assignment_expression(self, node: Node) -> Expr:
        target = self.read_unaddressed(node.child_by_field_name("left"))
        value = self.read_under(last_name(target), node.child_by_field_name("right"))
        match target:
            case MemberAccess(owner=Name(name="module"), key="exports"):
                self.bind(DEFAULT_EXPORT, value, node.end_byte)
            case MemberAccess(
                owner=Name(name="exports") | MemberAccess(key="exports"), key=str(name)
            ):
                self.bind(name, value, node.end_byte)
            case _:
                reach = Reach.ASSIGNED if node.type == "assignment_expression" else Reach.ADDED
                self.assign(target, value, node.end_byte, reach)
        return value

    _on_augmented_assignment_expression = _on_assignment_expression

    def _unpack(self, target: Node | None, value: Expr, position: int, reach: Reach) -> None:
        if target is None:
            return
        if target.type in ("object_pattern", "array_pattern"):
            for index, child in self._by_position(target):
                key = self.source_of(child, "key") or self.source_of(child, "left")
                key = str(index) if target.type == "array_pattern" else key or self.source(child)
                part = value if child.type == "rest_pattern" else MemberAccess(value, key)
                self._unpack(child.child_by_field_name("value") or child, part, position, reach)
        elif target.type.endswith("assignment_pattern"):
            left = target.child_by_field_name("left")
            default = self.read_under(self.source(left), target.child_by_field_name("right"))
            self._unpack(left, Either([value, default]), position, reach)
        else:
            self.bind(self.source(target).lstrip("."), value, position, reach)

    @staticmethod
    def _by_position(pattern: Node) -> Iterator[tuple[int, Node]]:
        """Commas are counted, since a position may be left empty."""
        index = 0
        for child in pattern.children:
            index += child.type == ","
            if child.is_named and child.type != "comment":
                yield index, child

    def _on_for_in_statement(self, node: Node) -> None:
        item = Each(self.field(node, "right"))
        self._unpack(node.child_by_field_name("left"), item, node.start_byte, Reach.ASSIGNED)
        self.field(node, "body")

    def _on_arrow_function(self, node: Node) -> Expr:
        declared = self.source_of(node, "name")
        is_callback = node.parent is not None and node.parent.type == "arguments"
        name = declared or ("" if is_callback else self.given_name)
        function = Function(name, self.line(node), self.new_scope())
        body = node.child_by_field_name("body")
        with self.inside(function, is_named=bool(declared)):
            single = node.child_by_field_name("parameter")
            listed = self.children(node.child_by_field_name("parameters"))
            for index, parameter in enumerate([single] if single else listed):
                self._parameter(function, index, parameter)
            if body is not None and body.type == "statement_block":
                self.read_all(body)
            else:
                function.returns.append(self.read(body))
        if any(child.type == "get" for child in node.children):
            function.decorators.append(Name("property", self.scope, 0))
        if declared and (node.parent is None or node.parent.type != "object"):
            # A declaration counts from the start of its scope.
            self.bind(declared, function, 0)
        return function

    _on_function_expression = _on_function_declaration = _on_method_definition = _on_arrow_function
    _on_generator_function = _on_generator_function_declaration = _on_arrow_function

    def _parameter(self, function: Function, index: int, node: Node) -> None:
        pattern = node.child_by_field_name("pattern") or node
        name = self.source(pattern) if pattern.type == "identifier" else ""
        default = self.read_under(name, node.child_by_field_name("value"))
        annotation = self.read_unaddressed(node.child_by_field_name("type"))
        parameter = Parameter(function, name, index, default, annotation)
        function.parameters.append(parameter)
        self._unpack(pattern, parameter, node.end_byte, Reach.ASSIGNED)
        is_field = node.child_count and node.children[0].type in _FIELD_MARKS
        if is_field and (owner := self.enclosing_class):
            self.assign(MemberAccess(This(owner), name), parameter, node.end_byte, Reach.ADDED)

    def _on_class_declaration(self, node: Node) -> Expr:
        bases = [
            self.field(clause, "value")
            for heritage in node.named_children
            if heritage.type == "class_heritage"
            for clause in heritage.named_children
            if clause.type == "extends_clause"
        ]
        declared = self.source_of(node, "name")
        owner = Class(declared or self.given_name, self.line(node), self.new_scope(), bases)
        with self.inside(owner, is_named=bool(declared)):
            self.field(node, "body")
        self.bind(declared, owner, 0)
        return owner

    _on_class = _on_abstract_class_declaration = _on_class_declaration

    def _on_enum_declaration(self, node: Node) -> None:
        name = self.source_of(node, "name")
        self.bind(name, self.read_under(name, node.child_by_field_name("body")), 0)

    def _on_public_field_definition(self, node: Node) -> None:
        name = self.source_of(node, "name")
        if (value := self.read_under(name, node.child_by_field_name("value"))) is not UNKNOWN:
            self.bind(name, value, node.end_byte)

    def _on_return_statement(self, node: Node) -> None:
        self.note_return(self.read_first(node))
