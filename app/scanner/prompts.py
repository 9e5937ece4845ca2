"""Follows a prompt back to the literals and files in which it is written."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import reduce
from itertools import islice
from typing import Any

from app.core.errors import InvalidInput
from app.scanner.found import PromptSite
from app.scanner.resolution.documents import Documents
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document, Foreign, Frame, Instance, Term, Value
from app.slots import Slot, entries_of, full_text, is_chat, join_address, join_keys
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

Keys = tuple[str, ...]

# In the order of how much they say.
_PROMPT_KEYS = (
    "system", "instruction", "backstory", "prompt", "template", "persona", "goal", "role",
)  # fmt: skip
# With YAML's anchors, a few lines can stand for billions.
_MOST_ENTRIES = 10_000
_MOST_PROMPTS = 20
_DEEPEST = 8


class PromptRole(Enum):
    """Whether a text instructs the model, or is sent to it as a user's message."""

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
_LEAST_LENGTH_SHARE = 0.03


@dataclass(frozen=True)
class _Route:
    """How a value was reached."""

    role: PromptRole
    # Less than this is a separator, a name or a value, and no prompt.
    least_words: int = 1

    def requiring(self, words: int) -> "_Route":
        return replace(self, least_words=max(words, self.least_words))


@dataclass
class FoundPrompts:
    """The places of an agent's prompts, by role."""

    system: dict[PromptSite, None] = field(default_factory=dict)
    user: dict[PromptSite, None] = field(default_factory=dict)
    # There are instructions, even if they come from somewhere that cannot be edited.
    has_instructions: bool = False

    def take_over(self, other: "FoundPrompts", with_user: bool) -> None:
        """Add another's system prompts, and its user prompts if `with_user`."""
        self.system |= other.system
        self.user |= other.user if with_user else {}
        self.has_instructions |= other.has_instructions

    @property
    def best(self) -> list[PromptSite]:
        """The system prompts, else the user prompts: longest first, without tiny ones."""
        sites = sorted(self.system or self.user, key=lambda site: -len(site.text))
        return [
            site
            for site in sites[:_MOST_SLOTS]
            if len(site.text) >= _LEAST_LENGTH_SHARE * len(sites[0].text)
        ]


class PromptFinder:
    """Collects the places in which the text of some values is written."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._seen: set[tuple[Value, _Route]] = set()
        self.found = FoundPrompts()

    def add(self, values: list[Value], role: PromptRole) -> None:
        """Follow these values, and add their places to `found`."""
        self._follow(values, _Route(role, 1 if role is PromptRole.SYSTEM else _PIECE_WORDS))

    def _follow(self, values: Iterable[Value], route: _Route) -> None:
        for value in values:
            if (value, route) in self._seen or len(self._seen) > _MOST_STEPS:
                continue
            self._seen.add((value, route))
            self.found.has_instructions |= route.role is PromptRole.SYSTEM
            match value:
                case Term():
                    self._literal(value, route)
                case Document():
                    self._document(value, route)
                case Instance():
                    self._instance(value, route)
                case Foreign(made_by=Term(expr=CallExpression() as call) as made_by):
                    self._foreign(made_by, call, route)

    def _literal(self, term: Term, route: _Route) -> None:
        each = self._resolver.each
        match term.expr:
            case StringLiteral() as text:
                self._text(term, text, route)
            case Joined(operator=operator, parts=parts):
                added = parts[: 1 if operator == "%" else None]
                self._follow(each(added, term.frame), route.requiring(_PIECE_WORDS))
            case Items(items=[StringLiteral(static=role), content]) if role in _ALL_ROLES:
                self._message([role], lambda: each([content], term.frame), route)
            case Items(items=items):
                self._follow(each(items, term.frame), route)
            case MappingLiteral():
                self._message(self._roles(term), lambda: self._carried(term), route)
            case Function(returns=returns) as function:
                self._follow(each(returns, Frame(function, None, outer=term.frame)), route)
            case Class(docstring=StringLiteral() as docstring):
                self._text(term, docstring, route)

    def _instance(self, instance: Instance, route: _Route) -> None:
        """Of a class of the project: a message, a prompt, or a list of either."""
        carried = self._carried(instance)
        bases = {last_name(base) for of in self._resolver.lineage(instance.of) for base in of.bases}
        if instance.made_by and bases & _LISTS:
            carried += self._resolver.argument(instance.made_by, "messages", 0)
        self._message(self._roles(instance), lambda: carried, route.requiring(_PIECE_WORDS))

    def _roles(self, message: Value) -> list[str]:
        return self._resolver.strings(self._resolver.members([message], "role"))

    def _message(self, roles: list[str], content: Callable[[], list[Value]], route: _Route) -> None:
        """Users' and tools' messages lead all over a project, so they are read only if needed."""
        if not roles or roles[0] not in _ALL_ROLES:
            self._follow(content(), route)
        elif (role := _ROLES.get(roles[0])) and (
            role is PromptRole.SYSTEM or not self.found.system
        ):
            self.add(content(), role)

    def _carried(self, holder: Value) -> list[Value]:
        found = (value for key in _CARRIERS for value in self._resolver.members([holder], key))
        return [value for value in found if not isinstance(value, Foreign) or value.made_by]

    def _text(self, term: Term, text: StringLiteral, route: _Route) -> None:
        if files := self._resolver.documents.named(text.static, text.path):
            self._follow(files, route)
            return
        # A DSPy signature such as "question -> answer" is code.
        is_signature = re.fullmatch(r"[\w\s,:\[\]|]*->[\w\s,:\[\]|]*", text.static[:300])
        if text.address and not is_signature and _count_words(text.static) >= route.least_words:
            site = PromptSite(text.path, text.line, join_address(text.path, text.address))
            written = "".join(each if isinstance(each, str) else each.source for each in text.parts)
            self._note([replace(site, text=text.static, written=written)], route)
        is_only_holes = not _count_words(text.static)
        inner = route.requiring(_PIECE_WORDS if is_only_holes else _HOLE_WORDS)
        self._follow(self._resolver.each([hole.value for hole in text.holes], term.frame), inner)

    def _document(self, document: Document, route: _Route) -> None:
        sites = prompts_in(self._resolver.documents, document, list(self._resolver.hints))
        for site, has_messages in sites:
            if _count_words(site.text) >= route.least_words or has_messages:
                self._note([site], _Route(PromptRole.SYSTEM) if has_messages else route)

    def _foreign(self, term: Term, call: CallExpression, route: _Route) -> None:
        name = last_name(call.callee)
        spelled = f"{last_name(call.receiver)}.{name}"
        if not _PASSES_TEXT.search(name) or re.search(r"\b(AI|Tool)Message|Placeholder", spelled):
            return
        each = self._resolver.each
        if roles := self._roles_given(term, spelled):
            content = [*call.arguments, *_carried_by(call), call.receiver]
            self._message(roles, lambda: each(content, term.frame), route)
            return
        as_piece = route.requiring(_PIECE_WORDS)
        self._follow(each([call.receiver], term.frame), as_piece if name == "join" else route)
        if name.startswith(_FILLS_IN):
            filled_in = [*call.arguments, *call.keywords.values()]
            self._follow(each(filled_in, term.frame), route.requiring(_HOLE_WORDS))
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

    def _note(self, sites: list[PromptSite], route: _Route) -> None:
        found = self.found.system if route.role is PromptRole.SYSTEM else self.found.user
        found.update(dict.fromkeys(sites))


def _carried_by(call: CallExpression) -> list[Expr]:
    return [call.keywords[key] for key in _CARRIERS if key in call.keywords]


def _count_words(text: str) -> int:
    """In a script without spaces, two characters count as a word."""
    return len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|[^\W\d]\S*", text[:400]))


def prompts_in(
    documents: Documents, document: Document, hints: list[str]
) -> Iterator[tuple[PromptSite, bool]]:
    """Yield each prompt in a text or data file, with whether it is a list of messages."""
    data, content = documents.data(document.path), documents.content(document.path)
    for keys in [()] if data is None else _keys(data, document.keys, hints):
        address = join_address(document.path, join_keys(keys))
        try:
            slot = Slot(address, content)
        except InvalidInput:
            continue
        site = PromptSite(document.path, slot.line, address, full_text(slot.prompt))
        yield site, not isinstance(slot.prompt, str)


def _keys(data: Any, followed: Keys, hints: list[str]) -> list[Keys]:
    """Where the code's own keys could not all be followed, the strings that it passed stand in."""
    if _is_prompt(reduce(lambda value, key: entries_of(value).get(key), followed, data)):
        return [followed]
    entries = islice(_entries(data, ()), _MOST_ENTRIES)
    leaves = [
        keys for keys, value in entries if _is_prompt(value) and _holds_in_order(keys, followed)
    ]
    if not followed or (leaves and leaves[0][: len(followed)] != followed):
        for hint in hints:
            wanted = tuple(re.split(r"[./]", hint))
            leaves = [keys for keys in leaves if _holds_in_order(keys, wanted)] or leaves
    if len(leaves) == 1:
        return leaves
    ranked = [keys for word in _PROMPT_KEYS for keys in leaves if word in keys[-1].lower()]
    return list(dict.fromkeys(ranked))[:_MOST_PROMPTS]


def _entries(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    yield keys, value
    if len(keys) < _DEEPEST and not _is_prompt(value):
        for key, inner in entries_of(value).items():
            yield from _entries(inner, (*keys, key))


def _is_prompt(value: Any) -> bool:
    return isinstance(value, str) or is_chat(value)


def _holds_in_order(keys: Keys, wanted: Keys) -> bool:
    rest = iter(keys)
    return all(key in rest for key in wanted)
