"""Finds customers' words and identifiers in a text, to keep them out of prompts and patches."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import regex

from app.core.nesting import check_depth
from app.core.text import as_text

REDACTED = "[a customer's words]"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_TOKEN = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+|[{_UNSPACED}]")
_IS_UNSPACED = regex.compile(rf"[{_UNSPACED}]").match
# In source code and JSON, a line break would otherwise join the word that follows it.
_ESCAPE = regex.compile(r"\\[nrt]")
# A word weighs 2, and a character of a script without spaces 1. So a quotation is six words in a
# row, or a whole message of four.
_QUOTATION, _WHOLE_MESSAGE = 12, 8
_LONGEST_TEXT = 20_000
_EMAIL = regex.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_PHONE = regex.compile(r"(?<![\w.])\d(?:[ ().-]{0,2}\d){6,18}")
_WITH_DIGIT = regex.compile(r"(?a)(?<!\w)(?=[\w-]{0,80}\d)\w[\w-]{2,80}")
# Amounts, years, times and measures, which any prompt may hold.
_COMMON_NUMBER = regex.compile(
    r"(?i)\d{1,3}|(19|20)\d\d|\d{1,2}0{2,}|\d{1,3}-\d{1,3}(-?[a-z]+)?|\d{1,3}(-?[a-z]+)++"
    r"|[a-z]+-?\d{1,2}[a-z]?"
)
_NAME = r"\p{Lu}\p{Ll}+(?:['-]\p{L}+)?"
_INTRODUCED = regex.compile(
    rf"(?i:name is|name['\u2019]s|\bmr?s?\.)\s+({_NAME}(?: {_NAME}){{0,2}})"
)
_PERHAPS_A_NAME = regex.compile(
    rf"(?<=(?i:\bi['\u2019]m|\bi am|this is|regards,|thanks,)\s{{1,3}}){_NAME}(?: {_NAME}){{0,2}}"
    rf"|(?<=[\p{{Ll}},:] ){_NAME}(?: {_NAME}){{1,2}}"
)
# It is the name of a thing if so many customers use it, or if they also write it in lower case.
_SHARED_BY = 5
_LOWER_CASE = regex.compile(r"(?<!\S)\p{Ll}+(?=[.,!?]?(?!\S))")
_PERSONAL_KEY = regex.compile(
    r"(?i)(^|[_ -]|(?-i:(?<=[a-z])(?=[A-Z])))(ids?|number|no|ref|reference|e?mail|phone|mobile"
    r"|address\d?|street|zip|postcode|dob|birth\w*|iban|ssn|account|order|customer|user|username"
    r"|passenger|recipient|name|surname)$"
)
_GIVEN_NAME, _FAMILY_NAME = ("firstname", "givenname"), ("lastname", "familyname", "surname")
_NOT_SAID_BY_THE_USER = ("system", "developer", "assistant", "tool")

_Words = tuple[str, ...]


@dataclass(frozen=True)
class CustomerText:
    """What one production run holds of a customer."""

    # The user's messages, as texts or JSON values.
    said: Sequence[Any]
    # Tools' arguments and results, and the agent's answers. Only their identifiers count.
    handled: Sequence[Any] = field(default_factory=tuple)


class CustomerWords:
    """The words and identifiers of some production runs. It is false if it protects none."""

    def __init__(self, runs: Iterable[CustomerText] = (), *, identifiers: bool = True) -> None:
        self._runs = 0
        self._passages: set[_Words] = set()
        self._phrases: set[_Words] = set()
        capitalised: Counter[str] = Counter()
        vocabulary: set[str] = set()
        for run in runs:
            self._runs += 1
            said = [text[:_LONGEST_TEXT] for text in _messages(list(run.said))]
            capitalised.update({name for text in said for name in _PERHAPS_A_NAME.findall(text)})
            for text in said:
                self._add_message(text)
                vocabulary.update(_LOWER_CASE.findall(text))
            for value in (*run.said, *run.handled) if identifiers else ():
                self._phrases.update(map(_words, _identifiers_in(value)))
        names = (_words(name) for name, users in capitalised.items() if users < _SHARED_BY)
        self._phrases.update(name for name in names if not vocabulary.issuperset(name))
        self._phrases.discard(())
        self._lengths = sorted({len(phrase) for phrase in self._phrases})

    def __bool__(self) -> bool:
        return self._runs > 0

    def are_quoted(self, text: str, known: str = "") -> bool:
        """Return whether a text quotes a customer, other than in words that `known` holds too.

        `known` is the project's own text, such as the prompt before a change.
        """
        quoted = {words for words, _, _ in self._found(text)}
        return bool(quoted and quoted - {words for words, _, _ in self._found(known)})

    def redact(self, text: str) -> str:
        """Return a text with each quotation replaced by a mark."""
        parts, end = [], 0
        for _, start, stop in self._found(text):
            if start >= end:
                parts += [text[end:start], REDACTED]
            end = max(end, stop)
        return "".join([*parts, text[end:]])

    def _add_message(self, text: str) -> None:
        words = _words(text)
        self._passages.update(filter(None, _passages(words)))
        if _WHOLE_MESSAGE <= sum(map(_weight, words)) < _QUOTATION:
            self._phrases.add(words)
        self._phrases.update(map(_words, _INTRODUCED.findall(text)))

    def _found(self, text: str) -> Iterator[tuple[_Words, int, int]]:
        """Yield each quotation's words, start and end, in the order of their starts."""
        tokens = list(_TOKEN.finditer(_ESCAPE.sub("  ", text))) if self else []
        words = tuple(_folded(token[0]) for token in tokens)
        for at, passage in enumerate(_passages(words)):
            found = [words[at : at + length] for length in self._lengths]
            found = [each for each in found if each in self._phrases]
            for each in [*found, *([passage] if passage in self._passages else [])]:
                yield each, tokens[at].start(), tokens[at + len(each) - 1].end()


NO_CUSTOMER_WORDS = CustomerWords()


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


def _words(text: str) -> _Words:
    return tuple(map(_folded, _TOKEN.findall(_ESCAPE.sub("  ", text))))


def _weight(word: str) -> int:
    return 1 if _IS_UNSPACED(word) else 2


def _passages(words: _Words) -> Iterator[_Words]:
    """Yield, from each word on, the fewest words that make a quotation. Near the end, none."""
    weights = list(map(_weight, words))
    end = weight = 0
    for start in range(len(words)):
        while end < len(words) and weight < _QUOTATION:
            weight += weights[end]
            end += 1
        yield words[start:end] if weight >= _QUOTATION else ()
        weight -= weights[start]


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            check_depth(parsed := json.loads(value))
            return parsed
    return value


def _messages(value: Any) -> Iterator[str]:
    """Yield the texts of an input. Of a recorded chat, only the user's."""
    if isinstance(value := _parsed(value), str):
        yield value
    elif isinstance(value, list):
        yield from (text for each in value for text in _messages(each))
    elif isinstance(value, dict) and value.get("role") not in _NOT_SAID_BY_THE_USER:
        yield from _messages([each for key, each in value.items() if key != "role"])


def _identifiers_in(value: Any, key: str | None = None) -> Iterator[str]:
    """Yield the identifiers in a text or a JSON value. In an object, the keys say which are."""
    if isinstance(value := _parsed(value), dict):
        yield from _full_name(value)
        for name, each in value.items():
            yield from _identifiers_in(each, None if name in ("content", "text") else name)
    elif isinstance(value, list):
        for each in value:
            yield from _identifiers_in(each, key)
    elif isinstance(value, str | int):
        text = as_text(value)[:_LONGEST_TEXT]
        yield from _EMAIL.findall(text)
        is_personal = key is not None and bool(_PERSONAL_KEY.search(key))
        if key is None or is_personal or len(text.split()) > 3:
            yield from _PHONE.findall(text)
            yield from (it for it in _WITH_DIGIT.findall(text) if not _COMMON_NUMBER.fullmatch(it))
        if is_personal and 2 <= len(text.split()) <= 5 and text == text.title():
            yield text


def _full_name(record: dict[str, Any]) -> Iterator[str]:
    fields = {regex.sub(r"[\W_]", "", key).lower(): value for key, value in record.items()}
    given, family = (
        next((fields[key] for key in keys if fields.get(key)), None)
        for keys in (_GIVEN_NAME, _FAMILY_NAME)
    )
    if given and family:
        yield f"{given} {family}"
