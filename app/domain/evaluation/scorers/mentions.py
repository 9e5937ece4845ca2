"""Finds a case's labels in an output, and the labels of other cases that stand beside them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Self
from uuid import UUID

import regex
from sqlalchemy import select

from app.core.database import transaction
from app.core.text import as_text, normalise, one_line
from app.domain.datasets import Case
from app.integrations.case_files import Assertion

REGEX_SECONDS = 2
# A letter or digit of a script that puts spaces between its words.
_LETTER = (
    r"(?:(?![\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー])"
    r"[\p{L}\p{M}\p{N}]|(?<=[\p{L}\p{N}])_(?=[\p{L}\p{N}]))"
)
# "urgent" is not in "non-urgent", and 4 is not in 4.5, 1,400 or -4.
_START = rf"(?:(?<!{_LETTER})(?<!{_LETTER}-)|(?!{_LETTER}))(?!(?<=\d[.,]|(?<!\w)-)\d)"
_END = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))(?!(?<=\d)[.,]\d)"
_ANYTHING = regex.compile(r"^(\(\?[a-z]+\))?\^?\.\*\??|(?<!\\)\.\*\??\$?$")
_NO_WORD = regex.compile(r"\\[pP]\{\w+\}|\\.|\(\?P?<\w+>|\(\?[a-z]+[):]|\[[^\]]*\]")
_OR = regex.compile(r"(?i)\W*(?:or|/|maybe|perhaps|possibly)(?:\W+(?:maybe|perhaps|possibly))?\W*")
# The choices A and I are not the article and the pronoun.
_LETTERS_THAT_ARE_WORDS = {
    "a": r"(?<=\w:? )A|A(?! (?!is\b|or\b|and\b|because\b)[a-z])|a(?=\W*$|[).:])",
    "i": r"(?i:i)(?=\W*$|[).:,]| or\b)",
}
_MOST_PATTERNS = 500
_PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010", "''\"\"-")

Span = tuple[int, int]


@dataclass(frozen=True)
class Label:
    """A text, or a pattern, that an output should hold as whole words."""

    value: str
    is_pattern: bool = False
    ignores_case: bool = True

    @cached_property
    def key(self) -> str:
        """What makes two labels the same."""
        return self.value if self.is_pattern else normalise(searchable(self.value))

    @cached_property
    def names_words(self) -> bool:
        """Whether it holds words. A pattern such as `[0-9]+` is a form, and no class."""
        return not self.is_pattern or bool(regex.search(r"\p{L}{2}", _NO_WORD.sub("", self.value)))

    def spans(self, text: str) -> list[Span]:
        """Return where it stands in a `searchable` text. May raise regex.error or TimeoutError."""
        return [found.span() for found in self._compiled.finditer(text, timeout=REGEX_SECONDS)]

    @cached_property
    def _compiled(self) -> "regex.Pattern[str]":
        if self.is_pattern:
            regex.compile(self.value)
            if not self.names_words:
                return regex.compile(self.value)
            bare = _ANYTHING.sub(r"\1", self.value)
            return regex.compile(f"{_START}(?:{bare}){_END}")
        literal = regex.escape(searchable(self.value))
        if self.ignores_case and regex.fullmatch("[a-zA-Z]", self.value.strip()):
            literal = _LETTERS_THAT_ARE_WORDS.get(self.key, f"(?i:{literal})")
        elif self.ignores_case:
            literal = f"(?fi:{literal})"
        return regex.compile(f"{_START}(?:{literal}){_END}")


@dataclass(frozen=True)
class LabelSet:
    """The labels of a dataset's cases."""

    labels: tuple[Label, ...] = ()
    # Its labels repeat, as classes do. The answers to open questions do not.
    is_closed: bool = False

    @classmethod
    def of(cls, cases: Sequence[Iterable[Label]]) -> Self:
        """Return the set, given each case's labels. One that every case has is left out."""
        counts: Counter[str] = Counter()
        first: dict[str, Label] = {}
        for labels in cases:
            own = {label.key: label for label in labels if label.key.strip()}
            counts.update(own.keys())
            first.update(own)
        kept = [first[key] for key, count in counts.most_common() if count < len(cases)]
        kept = [label for label in kept if label.names_words]
        patterns = [label for label in kept if label.is_pattern][:_MOST_PATTERNS]
        texts = [label for label in kept if not label.is_pattern]
        repeated = sum(counts[label.key] > 1 for label in kept)
        return cls((*texts, *patterns), is_closed=repeated > len(kept) / 2)

    def rivals(self, text: str, own: Sequence[Label], question: str, allowed: int) -> list[str]:
        """Return the other labels that make the output a hedge, or none.

        Among classes, any other does. Elsewhere the output may repeat the question's words, and
        hold `allowed` others, as long as it does not offer them with "or".
        """
        taken = [span for label in own for span in label.spans(text)]
        own_keys, folded = {label.key for label in own}, normalise(text)
        found: dict[Label, list[Span]] = {}
        for label in self.labels:
            if label.key not in own_keys and (label.is_pattern or label.key in folded):
                spans = [it for it in _spans(label, text) if not _is_within(it, taken)]
                found |= {label: spans} if spans else {}
        if not self.is_closed and not any(
            _is_offered(text, span, taken) for spans in found.values() for span in spans
        ):
            found = {it: spans for it, spans in found.items() if not _spans(it, question)}
            found = found if len(found) > allowed else {}
        return [text[slice(*spans[0])] for spans in found.values()]


@dataclass(frozen=True)
class DatasetLabels:
    """A dataset's labels, as each scorer reads them."""

    # For each case.
    answers: Sequence[list[Any]] = ()
    assertions: Sequence[list[Assertion]] = ()

    @cached_property
    def texts(self) -> LabelSet:
        """The expected answers, as texts to look for."""
        return LabelSet.of([chain.from_iterable(map(text_labels, it)) for it in self.answers])

    @cached_property
    def patterns(self) -> LabelSet:
        """The expected answers, as regular expressions."""
        return LabelSet.of([map(pattern_label, each) for each in self.answers])

    @cached_property
    def asserted(self) -> LabelSet:
        """What the assertions ask outputs to hold."""
        return LabelSet.of(
            [chain.from_iterable(map(asserted_labels, it)) for it in self.assertions]
        )


def labels_around(case: Case) -> DatasetLabels:
    """Return the labels of the case's dataset. A case that is not stored has no others."""
    return _labels_of(case.dataset_id) if case.dataset_id else DatasetLabels()


# A dataset's labels never change.
@lru_cache(maxsize=4)
def _labels_of(dataset_id: UUID) -> DatasetLabels:
    columns = select(Case.expected, Case.also_accepted, Case.assertions)
    with transaction() as session:
        rows = session.execute(columns.where(Case.dataset_id == dataset_id)).all()
    answers = [[it for it in (row[0], *(row[1] or ())) if it is not None] for row in rows]
    return DatasetLabels(answers, [row[2] or [] for row in rows])


def text_labels(answer: Any) -> list[Label]:
    """Return a label for an answer, or for each item of one that is a list."""
    return [Label(as_text(each)) for each in (answer if isinstance(answer, list) else [answer])]


def pattern_label(answer: Any) -> Label:
    """Return an answer as a regular expression."""
    return Label(as_text(answer), is_pattern=True)


def asserted_labels(assertion: Assertion) -> list[Label]:
    """Return what an assertion asks an output to hold."""
    kind, value = assertion["type"], assertion.get("value")
    if kind == "regex":
        return [pattern_label(value)]
    if not kind.startswith(("contains", "icontains")) or kind == "contains-json":
        return []
    values = value if isinstance(value, list) else [value]
    return [Label(as_text(each), ignores_case=kind.startswith("i")) for each in values]


def searchable(value: Any) -> str:
    """Return text in which width, spacing and the style of quotes make no difference."""
    return one_line(unicodedata.normalize("NFKC", as_text(value))).translate(_PLAIN_PUNCTUATION)


def _spans(label: Label, text: str) -> list[Span]:
    """Return where another case's label stands. Its broken pattern does not fail this case."""
    try:
        return label.spans(text)
    except regex.error:
        return []


def _is_within(span: Span, others: Sequence[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)


def _is_offered(text: str, span: Span, taken: Sequence[Span]) -> bool:
    gaps = ((end, span[0]) if end <= span[0] else (span[1], start) for start, end in taken)
    return any(0 < end - start < 20 and _OR.fullmatch(text[start:end]) for start, end in gaps)
