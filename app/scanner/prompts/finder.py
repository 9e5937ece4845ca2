"""Follows a prompt back to the literals and files in which it is written."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from app.scanner.found import PromptSite
from app.scanner.prompts.in_files import prompts_in
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document, Foreign, Frame, Instance, Term, Value
from app.slots import join_address
from app.syntax import (
    CallExpression,
    Class,
    Expr,
    Function,
    Items,
    Joined,
    MappingLiteral,
    StringLiteral,
    last_name,
)


class PromptRole(Enum):
    SYSTEM = auto()
    USER = auto()


_ROLES = {
    "system": PromptRole.SYSTEM,
    "developer": PromptRole.SYSTEM,
    "user": PromptRole.USER,
    "human": PromptRole.USER,
}
_ALL_ROLES = {*_ROLES, "assistant", "ai", "model", "tool", "function", "placeholder"}
# The keys and keywords under which text is passed on.
_CARRIERS = (
    "content", "text", "parts", "template", "messages", "prompt", "instructions", "instruction",
    "system_prompt", "append", "value", "backstory", "goal", "prefix", "suffix",
)  # fmt: skip
# Foreign calls whose result holds the text that they were given, unlike a model's reply.
_PASSES_TEXT = re.compile(
    r"format|dedent|strip|trim|render|substitute|replace|cleandoc|template|prompt|instruction|signature"
    r"|message$|messages$|textblock|messageparam$|^(join|str|string|concat|partial|pipe|compile|content|part|from_text)$"
    r"|^(Runnable(Lambda|Sequence)|bind|bind_?tools|with_\w+|with[A-Z]\w+)$",
    re.IGNORECASE,
)
# These fill in their receiver, so their arguments are mostly values.
_FILLS_IN = ("format", "render", "substitute", "replace", "partial")
# These are given tools and settings.
_CONFIGURES = re.compile(r"bind|with_?structured|with_config", re.IGNORECASE)
_LISTS = {"list", "List", "UserList", "deque", "Array"}
_PIECE_WORDS = 3
_HOLE_WORDS = 8
_MOST_STEPS = 1500
_MOST_SLOTS = 20
_SCRAP_SHARE = 0.03


@dataclass(frozen=True)
class _Way:
    """How a value was reached."""

    role: PromptRole
    # Less than this is a separator, a name or a value, and no prompt.
    least_words: int = 1

    def wanting(self, words: int) -> "_Way":
        return replace(self, least_words=max(words, self.least_words))


@dataclass
class FoundPrompts:
    system: dict[PromptSite, None] = field(default_factory=dict)
    user: dict[PromptSite, None] = field(default_factory=dict)
    # There are instructions, even if they come from somewhere that cannot be edited.
    has_instructions: bool = False

    def take_over(self, other: "FoundPrompts", with_user: bool) -> None:
        self.system |= other.system
        self.user |= other.user if with_user else {}
        self.has_instructions |= other.has_instructions

    @property
    def best(self) -> list[PromptSite]:
        """The longest first, and without scraps."""
        sites = sorted(self.system or self.user, key=lambda site: -len(site.text))
        return [
            site
            for site in sites[:_MOST_SLOTS]
            if len(site.text) >= _SCRAP_SHARE * len(sites[0].text)
        ]


class PromptFinder:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._seen: set[tuple[Value, _Way]] = set()
        self.found = FoundPrompts()

    def add(self, values: list[Value], role: PromptRole) -> None:
        self._follow(values, _Way(role, 1 if role is PromptRole.SYSTEM else _PIECE_WORDS))

    def _follow(self, values: Iterable[Value], way: _Way) -> None:
        for value in values:
            if (value, way) in self._seen or len(self._seen) > _MOST_STEPS:
                continue
            self._seen.add((value, way))
            self.found.has_instructions |= way.role is PromptRole.SYSTEM
            match value:
                case Term():
                    self._literal(value, way)
                case Document():
                    self._document(value, way)
                case Instance():
                    self._instance(value, way)
                case Foreign(made_by=Term(expr=CallExpression() as call) as made_by):
                    self._foreign(made_by, call, way)

    def _literal(self, term: Term, way: _Way) -> None:
        each = self._resolver.each
        match term.expr:
            case StringLiteral() as text:
                self._text(term, text, way)
            case Joined(operator=operator, parts=parts):
                added = parts[: 1 if operator == "%" else None]
                self._follow(each(added, term.frame), way.wanting(_PIECE_WORDS))
            case Items(items=[StringLiteral(static=role), content]) if role in _ALL_ROLES:
                self._message([role], lambda: each([content], term.frame), way)
            case Items(items=items):
                self._follow(each(items, term.frame), way)
            case MappingLiteral():
                self._message(self._roles(term), lambda: self._carried(term), way)
            case Function(returns=returns) as function:
                self._follow(each(returns, Frame(function, None, outer=term.frame)), way)
            case Class(docstring=StringLiteral() as docstring):
                self._text(term, docstring, way)

    def _instance(self, instance: Instance, way: _Way) -> None:
        """Of a class of the project: a message, a prompt, or a list of either."""
        carried = self._carried(instance)
        bases = {last_name(base) for of in self._resolver.lineage(instance.of) for base in of.bases}
        if instance.made_by and bases & _LISTS:
            carried += self._resolver.argument(instance.made_by, "messages", 0)
        self._message(self._roles(instance), lambda: carried, way.wanting(_PIECE_WORDS))

    def _roles(self, message: Value) -> list[str]:
        return self._resolver.strings(self._resolver.members([message], "role"))

    def _message(self, roles: list[str], content: Callable[[], list[Value]], way: _Way) -> None:
        """Users' and tools' messages lead all over a project, so they are read only if needed."""
        if not roles or roles[0] not in _ALL_ROLES:
            self._follow(content(), way)
        elif (role := _ROLES.get(roles[0])) and (
            role is PromptRole.SYSTEM or not self.found.system
        ):
            self.add(content(), role)

    def _carried(self, holder: Value) -> list[Value]:
        found = (value for key in _CARRIERS for value in self._resolver.members([holder], key))
        return [value for value in found if not isinstance(value, Foreign) or value.made_by]

    def _text(self, term: Term, text: StringLiteral, way: _Way) -> None:
        if files := self._resolver.documents.named(text.static, text.path):
            self._follow(files, way)
            return
        # A DSPy signature such as "question -> answer" is code.
        is_signature = re.fullmatch(r"[\w\s,:\[\]|]*->[\w\s,:\[\]|]*", text.static[:300])
        if text.address and not is_signature and _count_words(text.static) >= way.least_words:
            site = PromptSite(text.path, text.line, join_address(text.path, text.address))
            self._note([replace(site, text=text.static)], way)
        is_only_holes = not _count_words(text.static)
        inner = way.wanting(_PIECE_WORDS if is_only_holes else _HOLE_WORDS)
        self._follow(self._resolver.each([hole.value for hole in text.holes], term.frame), inner)

    def _document(self, document: Document, way: _Way) -> None:
        sites = prompts_in(self._resolver.documents, document, list(self._resolver.hints))
        for site, is_chat in sites:
            if _count_words(site.text) >= way.least_words or is_chat:
                self._note([site], _Way(PromptRole.SYSTEM) if is_chat else way)

    def _foreign(self, term: Term, call: CallExpression, way: _Way) -> None:
        name = last_name(call.callee)
        spelled = f"{last_name(call.receiver)}.{name}"
        if not _PASSES_TEXT.search(name) or re.search(r"\b(AI|Tool)Message|Placeholder", spelled):
            return
        each = self._resolver.each
        if roles := self._roles_given(term, spelled):
            content = [*call.arguments, *_carried_by(call), call.receiver]
            self._message(roles, lambda: each(content, term.frame), way)
            return
        as_piece = way.wanting(_PIECE_WORDS)
        self._follow(each([call.receiver], term.frame), as_piece if name == "join" else way)
        if name.startswith(_FILLS_IN):
            filled_in = [*call.arguments, *call.keywords.values()]
            self._follow(each(filled_in, term.frame), way.wanting(_HOLE_WORDS))
        elif not _CONFIGURES.match(name):
            self._follow(each([*call.arguments, *_carried_by(call)], term.frame), as_piece)

    def _roles_given(self, term: Term, spelled: str) -> list[str]:
        """By its class, as text, or as a library's constant such as MessageRole.SYSTEM."""
        if named := re.search("(System|Developer|Human|User)Message", spelled):
            return [named[1].lower()]
        roles = self._resolver.argument(term, "role")
        constants = [
            role.name.rpartition(".")[2].lower() for role in roles if isinstance(role, Foreign)
        ]
        return self._resolver.strings(roles) or [name for name in constants if name in _ALL_ROLES]

    def _note(self, sites: list[PromptSite], way: _Way) -> None:
        found = self.found.system if way.role is PromptRole.SYSTEM else self.found.user
        found.update(dict.fromkeys(sites))


def _carried_by(call: CallExpression) -> list[Expr]:
    return [call.keywords[key] for key in _CARRIERS if key in call.keywords]


def _count_words(text: str) -> int:
    """In a script without spaces, two characters count as a word."""
    return len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\W\d]\S*", text[:400]))
