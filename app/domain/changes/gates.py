"""The checks that refuse a changed prompt or file before it costs a run."""

import json
import re
import tomllib
import unicodedata
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

import yaml

from app.config import CONFIG_FILE, AgentConfig, Holding
from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.text import MASK, as_text, normalise, one_line, shorten
from app.domain.changes.code import AgentCode, Files
from app.domain.datasets import Case
from app.domain.evaluation import asserted_labels
from app.domain.projects import ProjectSource
from app.domain.regressions import CHECK_PREFIX
from app.domain.secrets import NO_CUSTOMER_WORDS, CustomerWords
from app.integrations.editors import LARGEST_FILE, MOST_FILES
from app.scanner import is_test
from app.slots import Prompt, Slot, Template, full_text, split_address
from app.syntax import Unreadable, decode_source, import_name, language_of, read_source

Prompts = Mapping[str, Prompt]

# A shorter input can turn up in a prompt by chance, so it counts only beside its answer.
_DISTINCT_WORDS = 5
_DISTINCT_CHARACTERS = 24
_NEARBY_CHARACTERS = 40
# With the spellings that some file systems take for `.git`, or for another file's name.
_UNSAFE_PART = re.compile(r"|\.git|git~\d|.*[. ]|.*[\\:].*", re.IGNORECASE)
_LONGEST_PART_BYTES = 255
_LONGEST_PATH = 500
Reader = Callable[[str, str], object]


class CandidateRefused(Exception):
    """A change did not pass a gate or a review. Its text says why."""


def open_slots(source: ProjectSource, config: AgentConfig) -> dict[str, Slot]:
    """Return the agent's slots by address. Raises InvalidInput for one that cannot be used."""
    slots = {}
    for address in config.prompts:
        path, _ = split_address(address)
        if path in (CONFIG_FILE, config.cases) or is_test(path):
            raise InvalidInput(
                f"{path} is part of the evaluation or the tests, which Ratchet never edits. "
                f"Take it out of `prompts` in {CONFIG_FILE}."
            )
        content = source.read(path)
        if content is None:
            fix = "Commit it" if (source.folder / path).is_file() else "Correct `prompts`"
            if "/" not in path and not (source.folder / path).is_file():
                fix += ". " + NextStep.LIST_AGENT_PROMPTS.link("See the prompts that it can name")
            raise InvalidInput(
                f"{CONFIG_FILE} names the prompt {path}, which is not among the project's "
                f"{'files' if source.base.is_snapshot else 'committed files'}. {fix}."
            )
        slots[address] = Slot(address, content)
    return slots


class Gates:
    """Checks that a change keeps an agent's prompts usable, and gives away none of its cases."""

    def __init__(
        self,
        slots: Mapping[str, Slot],
        train: Sequence[Case],
        validation: Sequence[Case],
        customer_words: CustomerWords = NO_CUSTOMER_WORDS,
        descriptions: Collection[str] = (),
    ) -> None:
        self._slots, self.customer_words = slots, customer_words
        # A code edit may remove a tool or a parameter, and its description with it.
        self._descriptions = descriptions
        self._own_words = "\n".join(full_text(slot.plain) for slot in slots.values())
        self._train = sorted((_words(as_text(case.input)) for case in train), key=len, reverse=True)
        self._validation = [
            (_words(as_text(case.input)), _words(_answer_of(case))) for case in validation
        ]

    def files_for(self, prompts: Prompts, earlier: Files | None = None) -> Files:
        """Return the earlier changes with the prompts written in. Raises CandidateRefused."""
        files = dict(earlier or {})
        for address, prompt in prompts.items():
            if address not in self._slots:
                raise CandidateRefused(f"{address} is not one of the agent's prompts.")
            # Several slots may share a file.
            slot, original = self._slot_in(files, address), self._slots[address]
            if prompt != slot.plain:
                require_sound_prompt(slot.template, slot.plain, prompt)
                self._require_no_leak(original.plain, prompt)
                if slot is original and slot.path in files:
                    raise CandidateRefused(f"An earlier change removed {address}.")
                try:
                    files[slot.path] = slot.write(slot.styled(prompt))
                except InvalidInput as error:
                    raise CandidateRefused(f"It cannot be written: {error}.") from None
        return files

    def prompts_in(self, files: Files) -> Prompts:
        """Return the agent's prompts as they are with these changed files."""
        return {address: self._slot_in(files, address).plain for address in self._slots}

    def require_sound(self, files: Files, read_base: Callable[[str], bytes | None]) -> None:
        """Refuse files that break a prompt or quote a case. Code may add a variable."""
        for address, prompt in self.prompts_in(files).items():
            slot = self._slots[address]
            require_sound_prompt(slot.template, slot.plain, prompt, may_add=True)
            require_no_customer_words(self.customer_words, self._own_words, full_text(prompt))
        for path, content in files.items():
            old, new = (
                (each or b"").decode(errors="replace") for each in (read_base(path), content)
            )
            self._require_no_leak(old, new)
            if self._quoted(path, new, files) - self._quoted(path, old, {}):
                raise CandidateRefused(f"It special-cases a training input in {path}.")

    def _quoted(self, path: str, text: str, files: Files) -> set[str]:
        """Return the training inputs in a file, apart from the examples in its prompts."""
        addresses = [address for address, slot in self._slots.items() if slot.path == path]
        prompts = _words(" ".join(full_text(self._slot_in(files, x).plain) for x in addresses))
        whole = _words(text)
        distinct = filter(_is_distinct, self._train)
        return {each for each in distinct if whole.count(each) > prompts.count(each)}

    def _slot_in(self, files: Files, address: str) -> Slot:
        """Return a slot as these files have it. A removed description stays as it was."""
        slot = self._slots[address]
        if slot.path not in files:
            return slot
        problem = f"It deletes {slot.path}, which holds a prompt."
        if (content := files[slot.path]) is not None:
            try:
                return Slot(address, content)
            except InvalidInput as error:
                problem = f"It breaks a prompt: {error}"
        if address in self._descriptions:
            return slot
        raise CandidateRefused(problem)

    def _require_no_leak(self, old: Prompt, new: Prompt) -> None:
        require_no_customer_words(
            self.customer_words, f"{self._own_words}\n{full_text(old)}", full_text(new)
        )
        before, text = _words(full_text(old)), _words(full_text(new))
        for question, answer in self._validation:
            if question.strip() and question in text and question not in before:
                # Training cases are fair to quote, also one that contains a validation input.
                rest = text
                for example in self._train:
                    rest = rest.replace(example, " ¶ ") if question in example else rest
                if _gives_away(rest, question, answer):
                    raise CandidateRefused("It quotes a validation case, which is leakage.")


def require_sound_prompt(
    template: Template, old: Prompt, new: Prompt, may_add: bool = False
) -> None:
    """Refuse a prompt that changes the template variables, or holds the mask of a secret."""
    before, after = full_text(old), full_text(new)
    if objection := template.objection(before, after, may_add):
        raise CandidateRefused(objection)
    if MASK in after and MASK not in before:
        raise CandidateRefused(
            f"It holds {MASK}, which stands for a granted secret or another hidden credential."
        )


def require_no_customer_words(words: CustomerWords, old: str, new: str) -> None:
    """Refuse a text that newly quotes a customer. The reason is stored, so it quotes nothing."""
    if words.are_quoted(new, known=old):
        raise CandidateRefused(
            "It quotes a customer's words, name or identifier from production. State the rule in "
            "general terms, without an example from these runs."
        )


def _answer_of(case: Case) -> str:
    """Return its expected answer, or else the first text that its assertions ask for."""
    asserted = [label.value for each in case.assertions or () for label in asserted_labels(each)]
    return asserted[0] if asserted and case.expected is None else as_text(case.expected)


def _is_distinct(question: str) -> bool:
    return len(question.split()) >= _DISTINCT_WORDS or len(question) > _DISTINCT_CHARACTERS


def _gives_away(text: str, question: str, answer: str) -> bool:
    if _is_distinct(question):
        return question in text
    return question != answer and any(
        answer in f" {after[: _NEARBY_CHARACTERS + len(answer)]}"
        for after in text.split(question)[1:]
    )


def _words(text: str) -> str:
    """Return the words without case or punctuation, padded so that only whole words match."""
    words = re.findall(r"[^\W_]+", normalise(text))
    return f" {' '.join(words)} "


def require_allowed(code: AgentCode, files: Files) -> None:
    """Refuse files that the agent does not own, that are protected, or that are broken."""
    if len(files) > MOST_FILES:
        raise CandidateRefused(f"It changes over {MOST_FILES} files.")
    for path in files:
        _require_plain(path)
        if role := code.role_of(path):
            raise CandidateRefused(f"It touches {path}, which is {role}.")
        if not code.owns(path):
            owned = ", ".join(code.owned_paths)
            raise CandidateRefused(
                f"It touches {path}, which is outside the agent's own paths ({owned})."
            )
    _require_free_names(code, files)
    _require_no_shadow(code, files)
    for path, content in files.items():
        if content is not None:
            _require_valid(path, code.read(path), content)
    _require_tools_stay_held(code, files)


def _require_tools_stay_held(code: AgentCode, files: Files) -> None:
    """Refuse code that renames a write tool or calls it itself. The gateway holds tools by name."""
    paths = [path for path in files if language_of(path)]
    old, new = (
        b"\n".join(read(path) or b"" for path in paths).decode(errors="replace")
        for read in (code.read, files.get)
    )
    config = code.environment.config
    for name in config.held_tools:
        (calls, names), (new_calls, new_names) = _tool_uses(name, old), _tool_uses(name, new)
        # Without a list, a tool under a new name is held like any unknown one.
        if new_calls > calls or (names != new_names and config.holding is Holding.DECLARED):
            raise CandidateRefused(
                f"It renames, removes or itself calls the write tool {name}, which might then "
                "really run. Keep the tool's name, and leave calling it to the model."
            )


def _tool_uses(name: str, text: str) -> tuple[int, set[str]]:
    """Return how often code calls a tool's function, and the ways in which it names the tool."""
    word = re.escape(name)
    defined = re.findall(rf"((?:@.*\n\s*)*)(?:async )?(?:def|function) {word}\(", text)
    stated = re.findall(r"""(?:\(|name\w*=)["']([\w.-]+)["']""", "".join(defined))
    ways = {
        "function": defined,
        "schema": re.search(rf"""\b(name\w*|id)["']?\s*[:=]\s*["']{word}["']""", text),
        "key": re.search(rf"\b{word}\s*[:=]\s*\w*[tT]ool\(", text),
    }
    calls = len(re.findall(rf"\b{word}\(", text)) - len(defined)
    return calls, {*stated, *(way for way, found in ways.items() if found)}


def _require_plain(path: str) -> None:
    parts = path.split("/")
    if (
        not path.isprintable()
        or len(path) > _LONGEST_PATH
        or any(_UNSAFE_PART.fullmatch(part) for part in parts)
        or any(len(part.encode()) > _LONGEST_PART_BYTES for part in parts)
    ):
        raise CandidateRefused(
            f"It touches {path[:200]!r}, which is not a plain path inside the project."
        )


def _require_free_names(code: AgentCode, files: Files) -> None:
    """Refuse a path that collides with a folder, a link, or a name spelt alike."""
    barriers = {*code.source.links, *code.source.nested_repositories}
    taken = {*code.paths, *files}
    folders = _folders(taken | barriers)
    spellings: dict[str, set[str]] = {}
    for name in taken | folders | barriers:
        spellings.setdefault(_folded(name), set()).add(name)
    for path in files:
        above = _folders([path])
        for name in sorted({path, *above}):
            if name in barriers:
                raise CandidateRefused(
                    f"It writes through {name}, a link or a repository of its own."
                )
            if others := spellings[_folded(name)] - {name}:
                raise CandidateRefused(f"Some file systems cannot tell {name} from {min(others)}.")
        if path in folders or above & taken:
            raise CandidateRefused(f"With {path}, one name would be both a file and a folder.")


def _require_no_shadow(code: AgentCode, files: Files) -> None:
    """Refuse a file that would be imported in place of the harness, as x.ts for x.js."""
    harness = {_module_name(path): path for path in code.harness.roles if language_of(path)}
    for path in files.keys() - set(code.paths):
        if language_of(path) and (hidden := harness.get(_module_name(path))):
            raise CandidateRefused(f"It adds {path}, which could be imported in place of {hidden}.")


def _module_name(path: str) -> str:
    return import_name(path).casefold()


def _require_valid(path: str, old: bytes | None, new: bytes) -> None:
    if len(new) > max(LARGEST_FILE, len(old or b"")):
        raise CandidateRefused(f"It makes {path} larger than 1 MiB.")
    if _times(MASK, new) > _times(MASK, old):
        raise CandidateRefused(f"It writes {MASK} into {path}, which stood for a hidden value.")
    if _times(CHECK_PREFIX, new) > _times(CHECK_PREFIX, old):
        raise CandidateRefused(
            f"It makes {path} name the regression check, which no agent has cause to do."
        )
    if problem := _why_unparsable(path, old, new):
        raise CandidateRefused(f"{path} would not parse: {problem.rstrip('.')}.")


def _times(word: str, content: bytes | None) -> int:
    return (content or b"").lower().count(word.encode())


def _folders(paths: Iterable[str]) -> set[str]:
    return {str(parent) for path in paths for parent in PurePosixPath(path).parents} - {"."}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _why_unparsable(path: str, old: bytes | None, new: bytes) -> str | None:
    """Return the syntax error, unless that parser rejects the old file too."""
    for reader in _readers(path):
        if (problem := _problem(reader, path, new)) and not (old and _problem(reader, path, old)):
            return problem
    return None


def _readers(path: str) -> list[Reader]:
    suffix = path.lower().rpartition(".")[2]
    return [*([_read_code] if language_of(path) else []), *_BY_SUFFIX.get(suffix, [])]


def _problem(reader: Reader, path: str, content: bytes) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            reader(path, decode_source(path, content).text)
    except (
        Unreadable, InvalidInput, SyntaxError, ValueError, RecursionError, MemoryError,
        yaml.YAMLError,
    ) as error:  # fmt: skip
        return shorten(one_line(str(error)), 200)
    return None


def _read_code(path: str, text: str) -> None:
    if line := read_source(path, text).unread_line:
        raise Unreadable(f"a syntax error in line {line}")


# Python's compiler also finds what the grammar lets pass, such as a stray indent.
_BY_SUFFIX: dict[str, list[Reader]] = {
    "py": [lambda path, text: compile(text, path, "exec", dont_inherit=True)],
    "json": [lambda _, text: json.loads(text)],
    "toml": [lambda _, text: tomllib.loads(text)],
    "yaml": [lambda _, text: list(yaml.compose_all(text, yaml.SafeLoader))],
    "yml": [lambda _, text: list(yaml.compose_all(text, yaml.SafeLoader))],
}
