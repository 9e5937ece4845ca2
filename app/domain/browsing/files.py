"""A project's files at one commit, without those that no model may read.

Cases, keys, .env files and links are withheld. A model that has seen a holdout case can fit a
change to it, so a doubtful file is withheld too.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from sqlalchemy import select

from app.config import CONFIG_FILE, parse_config
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.domain.datasets import Case, Dataset, Split
from app.domain.projects import ProjectSource
from app.integrations.case_files import AmbiguousColumns, read_case_file
from app.syntax import decode_source

_LARGEST_FILE = 2**20

_SECRET = re.compile(
    r"(?i)(^|/)(\.env[^/]*(/|$)|\.(ssh|aws|gnupg|kube|docker|ratchet)/"
    r"|([^/]*\.(env|pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfvars|tfstate)"
    r"|id_(rsa|dsa|ecdsa|ed25519)[^/]*|\.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials)"
    r"|\.dev\.vars|\.flaskenv"
    r"|([^/]*[._-])?(secrets?|credentials?|keys?|tokens?|service[_-]?account)([._-][^/]*)?"
    r"\.(json|ya?ml|toml|ini|cfg|conf|properties|txt)"
    r"|\.?(secrets?|credentials))$)"
)
_TABLE = re.compile(r"(?i)\.(csv|tsv|jsonl|ndjson|xlsx?|parquet|arrow|ipynb|log|snap)$")
_DOCUMENT = re.compile(r"(?i)\.(json5?|ya?ml|txt|xml)$")
_NAMED_LIKE_CASES = re.compile(
    r"(?i)(?<![a-z])(cases?|evals?|evalsets?|evaluations?|datasets?|golden|labels?|labell?ed"
    r"|benchmarks?|tests?|testcases?|testdata|fixtures?|expected|answers|holdout|results"
    r"|trajectories|ground.?truth)(?![a-z])|promptfoo"
)
# Where a text may start and end within a line of code, a table or a list.
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\.)*)"|\'((?:[^\'\\\n]|\\.)*)\'|`([^`\n]*)`')
_CELL_BORDER = re.compile(r"[|\t]|^\W*\w{0,20}[:=.)] |->|=>")
_ESCAPE = re.compile(r"\\[nrt]")
# Thai, Japanese and Chinese put no spaces between words, so two characters count as one.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,2}}|[^\W{_UNSPACED}]+")
# One input of this many words is no coincidence, and neither are this many shorter ones.
_TELLING_WORDS = 4
_TELLING_INPUTS = 3


class ReadableFiles:
    """The committed files and `changes` that a model may read, by their paths in the project.

    `own` are the agent's code and prompts, whose tables and examples are not taken for cases on
    suspicion alone.
    """

    def __init__(
        self,
        source: ProjectSource,
        mask: Callable[[str], str],
        *,
        own: Collection[str] = (),
        hidden: Collection[str] = (),
        changes: Mapping[str, bytes | None] | None = None,
    ) -> None:
        self._source, self._mask = source, mask
        self._own, self._hidden, self._changes = set(own), set(hidden), changes or {}
        self._withheld = WithheldFiles(source)
        self._texts: dict[str, str | None] = {}

    @cached_property
    def paths(self) -> list[str]:
        """The paths that may be listed. `text` may still refuse one for what it holds."""
        deleted = {path for path, content in self._changes.items() if content is None}
        present = {*self._source.paths, *self._changes} - deleted - self._hidden
        return sorted(
            path
            for path in present
            if not self._withheld.is_sealed(path)
            and (path in self._own or not self._withheld.is_named_like_data(path))
        )

    def text(self, path: str) -> str | None:
        """Return a file's masked text, or None if it is missing, withheld, binary or huge."""
        path = posixpath.normpath(path)
        if path not in self._texts:
            self._texts[path] = self._read(path) if path in self._listed else None
        return self._texts[path]

    def holding(self, words: str) -> Iterator[str]:
        """Yield the paths whose text may hold these words in any case. It still needs checking."""
        found = {*self._source.paths_holding(words), *self._changes}
        return (path for path in self.paths if path in found)

    @cached_property
    def _listed(self) -> set[str]:
        return set(self.paths)

    def _read(self, path: str) -> str | None:
        content = self._changes.get(path, b"") if path in self._changes else self._source.read(path)
        if content is None or len(content) > _LARGEST_FILE or b"\0" in content:
            return None
        try:
            text = decode_source(path, content).text.replace("\r\n", "\n")
        except InvalidInput:
            return None
        if path not in self._own and self._withheld.holds_cases(path, content, text):
            return None
        return self._mask(text)


class WithheldFiles:
    """Decides what to withhold. It knows all agents' cases, and guesses at those not imported."""

    def __init__(self, source: ProjectSource) -> None:
        self._source = source

    def is_sealed(self, path: str) -> bool:
        """Return whether it is known to be a case file, a file of secrets, or a link."""
        return path in self._known or bool(_SECRET.search(path))

    def is_named_like_data(self, path: str) -> bool:
        """Return whether its name alone suggests cases, or results on them."""
        is_document = _DOCUMENT.search(path) and "requirements" not in path
        return bool(_TABLE.search(path) or (is_document and _NAMED_LIKE_CASES.search(path)))

    def holds_cases(self, path: str, content: bytes, text: str) -> bool:
        """Return whether it reads as a case file, or quotes inputs of a holdout, as a test may."""
        quoted = self._holdout_texts.intersection(_texts_in(text)) if self._holdout_texts else ()
        if len(quoted) >= _TELLING_INPUTS or any(len(each) >= _TELLING_WORDS for each in quoted):
            return True
        if not path.lower().endswith((".json", ".yaml", ".yml")):
            return False
        try:
            rows = read_case_file(content, path).rows
        except InvalidInput as error:
            return isinstance(error, AmbiguousColumns) and _is_list(text)
        return len(rows) > 1 or rows[0].expected is not None

    @cached_property
    def _known(self) -> set[str]:
        source = self._source
        of_project = select(Dataset).filter_by(project_id=source.project_id)
        with transaction() as session:
            datasets = session.scalars(of_project).all()
        names = {posixpath.basename(name) for dataset in datasets for name in dataset.names}
        named = [path for path in source.paths if posixpath.basename(path) in names]
        copies = source.copies_of([it.blob for it in datasets], [*named, *self._declared()])
        return {*source.links, *(path.removeprefix(source.base.prefix) for path in copies)}

    def _declared(self) -> Iterator[str]:
        """Yield the case files that any ratchet.toml names, also one in a subfolder."""
        for path in self._source.paths:
            folder, name = posixpath.split(path)
            if name == CONFIG_FILE:
                with suppress(InvalidInput):
                    for config in parse_config(self._source.read(path) or b"").values():
                        if config.cases:
                            yield posixpath.join(folder, config.cases)

    @cached_property
    def _holdout_texts(self) -> set[tuple[str, ...]]:
        """The words of each text in a holdout's inputs, but not those that many inputs share."""
        holdout = (
            select(Case.fingerprint, Case.input)
            .join(Dataset)
            .where(Dataset.project_id == self._source.project_id, Case.split == Split.HOLDOUT)
        )
        with transaction() as session:
            rows = session.execute(holdout.execution_options(yield_per=1000))
            # The same case may be in several datasets.
            texts = {case: set(map(_words, _strings(value))) for case, value in rows}
        counts = Counter(words for of_case in texts.values() for words in of_case)
        return {words for words, count in counts.items() if words and count <= 2}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _texts_in(text: str) -> Iterator[tuple[str, ...]]:
    for quotes in _QUOTED.findall(text):
        yield _words(_ESCAPE.sub(" ", "".join(quotes)))
    for block in re.split(r'"""|\'\'\'|\n\s*\n', text):
        yield _words(block)
    for line in text.splitlines():
        yield from map(_words, (line, *_CELL_BORDER.split(line)))


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _is_list(text: str) -> bool:
    """Settings are an object, whose keys a reader of cases may find ambiguous too."""
    return bool(re.match(r"(\s|#.*\n|---)*[\[-]", text))
