"""Asks for a code edit, from the brain itself or from a program such as `claude`."""

import shlex
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from math import isfinite
from pathlib import Path
from typing import Any, Protocol

from app.core.database import transaction
from app.core.errors import Unavailable
from app.core.settings import settings
from app.core.text import mask, shorten
from app.core.variables import from_environment
from app.domain.browsing import BrowsingBrain
from app.domain.changes.code import AgentCode, pack_files, unpack_files
from app.domain.execution import confinement
from app.domain.projects import scratch_folder
from app.domain.secrets import granted_variables, secret_names
from app.domain.tasks import CallKind, MeteredBrain, Paid, TaskRun, allow_unseen_spend
from app.integrations.brains import ModelProfile
from app.integrations.editors import (
    EDIT_FORMAT,
    LARGEST_FILE,
    BadEdit,
    Edit,
    EditorName,
    EditorReport,
    Invocation,
    Program,
    apply_blocks,
    file_states,
    json_objects,
    read_blocks,
    read_changes,
)
from app.integrations.runners import Command, Transcript, transcribe

Mask = Callable[[str], str]

_CODE_CHARACTERS, _LEAST_CODE_CHARACTERS = 120_000, 5000
_LEAST_REPLY_TOKENS = 800
_LONGEST_REPLY = 400_000
_RULES = """\
You may change only these paths: {owned}. Tests, checks, cases, ratchet.toml and the files that \
set up tests or dependencies must stay as they are. Keep the template variables of prompts. Make \
the smallest change that holds in general, and never special-case an example. [secret] stands for \
a hidden value: leave such lines as they are."""
_SECONDS = 900
_LEAST_USD = 0.0001
_PASSED = (
    "USER", "LANG", "LC_ALL", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
    "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
)  # fmt: skip
_ENDING = 'Edit the files in this folder. End with one line, "SUMMARY: " and what you changed.'


class Editor(Protocol):
    """What writes code edits: the brain itself, or a command-line program."""

    @property
    def is_tiny(self) -> bool:
        """Whether it is a tiny model, whose edits are slow and seldom usable."""

    def edit(self, code: AgentCode, request: str) -> Edit:
        """Return the edit for a request. Raises Unavailable when no further call would work."""


@dataclass(frozen=True)
class _ChosenEditor:
    name: str | None


def open_editor(task: TaskRun[Any], brain: MeteredBrain, mask: Mask) -> Editor:
    """Return the editor that the task's input names, or else the service's."""
    # In a step, since a resumed task must find its calls under the same editor.
    wanted = _ChosenEditor(task.input.editor or settings().editor)
    name = EditorName.parse(task.step("editor", lambda _: wanted, _ChosenEditor).name)
    if name.program:
        return _ProgramEditor(task, name.program, name.model, mask)
    return _ChatEditor(brain, mask)


def code_room(profile: ModelProfile) -> int:
    """Return how many characters of code a prompt may show."""
    return profile.room(_CODE_CHARACTERS, _LEAST_CODE_CHARACTERS)


def longest_code_reply(profile: ModelProfile) -> int | None:
    """Return the limit in tokens for a reply with code, where the model's usual one won't do."""
    return _LEAST_REPLY_TOKENS if profile.reply_tokens < _LEAST_REPLY_TOKENS else None


def _with_rules(code: AgentCode, request: str) -> str:
    return f"{request}\n\n{_RULES.format(owned=', '.join(code.owned_paths))}"


class _ChatEditor:
    """Has the brain write an edit in its reply."""

    def __init__(self, brain: MeteredBrain, mask: Mask) -> None:
        self._brain, self._mask = brain, mask

    @property
    def is_tiny(self) -> bool:
        return self._brain.profile.is_tiny

    def edit(self, code: AgentCode, request: str) -> Edit:
        request = _with_rules(code, request)
        profile, readable = self._brain.profile, code.readable(self._mask)
        listing = code.listing(request, code_room(profile), readable)
        reply = BrowsingBrain(self._brain, readable).ask(
            f"This is the code of an LLM agent.\n\n{listing}\n\n{request}\n\n{EDIT_FORMAT}",
            max_tokens=longest_code_reply(profile),
        )
        if reply.cut_off or len(reply.text) > _LONGEST_REPLY:
            return Edit(failure="The model's reply was cut off.")
        try:
            files = apply_blocks(read_blocks(reply.answer), code.read, self._mask)
        except BadEdit as error:
            return Edit(reply.answer, failure=str(error))
        return Edit(reply.answer, files, None if files else "The edit changes nothing.")


class _ProgramEditor:
    """Has a program edit a worktree without history or case files, as one recorded call."""

    is_tiny = False

    def __init__(self, task: TaskRun, program: Program, model: str | None, masker: Mask) -> None:
        self._task, self._program, self._model, self._mask = task, program, model, masker
        self._path = task.shell_path
        self._asked: Counter[str] = Counter()
        executable = shutil.which(program.name, path=self._path)
        if executable is None:
            raise Unavailable(
                f"The editor {program.name} is not on the PATH. Run `npm install -g "
                f"{program.package}`, or choose the editor chat."
            )
        self._executable = executable

    def edit(self, code: AgentCode, request: str) -> Edit:
        if not self._program.keeps_a_cost_limit:
            fact = f"The editor {self._program.name} takes no limit on its cost."
            allow_unseen_spend(self._task, "editor's spend", fact)
        prompt = f"{self._mask(_with_rules(code, request))}\n\n{_ENDING}"
        revision = code.source.commit(code.changes) if code.changes else code.source.base.revision
        self._asked[revision + prompt] += 1
        left = self._task.budget.usd_left
        usd = max(left, _LEAST_USD) if isfinite(left) else None
        recorded = self._task.call(
            CallKind.BRAIN,
            {"editor": self._program.name, "revision": revision, "prompt": prompt},
            self._asked[revision + prompt],
            lambda: self._run(code, revision, prompt, usd),
        )
        return Edit(**{**recorded, "files": unpack_files(recorded["files"])})

    def _run(self, code: AgentCode, revision: str, prompt: str, usd: float | None) -> Paid:
        granted, source = self._granted(code), code.source
        keys = [granted[name] for name in self._program.keys if name in granted]
        secrets = [*keys, *code.environment.secrets]
        with (
            source.worktree(revision, code.protected.hidden) as folder,
            scratch_folder() as home,
        ):
            top = source.top_of(folder)
            _mask_files(top, secrets)
            before = file_states(top)
            command = self._command(
                code, folder, home, Invocation(self._model, granted, bool(keys), usd)
            )
            seconds = min(_SECONDS, self._task.budget.seconds_left)
            transcript = transcribe(command, self._task.processes, seconds, prompt.encode())
            edit = read_changes(before, top, folder)
        self._task.budget.require_time()

        def shown(text: str) -> str:
            return self._mask(mask(text, secrets))

        report = self._report(transcript, shown)
        if report.error:
            edit = Edit(failure=f"{self._program.name} failed: {shorten(shown(report.error), 400)}")
        elif any(new and _masked(new, secrets) != new for new in edit.files.values()):
            edit = Edit(refusal="It writes a credential into a file.")
        elif not (edit.files or edit.refusal):
            edit = Edit(failure="The edit changes nothing.")
        edit = replace(edit, said=shown(report.message)[-20_000:])
        files = pack_files(edit.files)
        return Paid({**asdict(edit), "files": files}, report.cost_usd, report.tokens)

    def _report(self, transcript: Transcript, shown: Callable[[str], str]) -> EditorReport:
        program = self._program
        report = program.read_report(list(json_objects(transcript.lines)), self._model)
        if transcript.exit_code is None:
            return replace(report or EditorReport(), error=f"it {transcript.ending}.")
        # It never reached its model, as with a wrong key, so another try would end the same.
        if report is None or (report.error and not report.tokens):
            said = report.error if report and report.error else transcript.tail(3)
            raise Unavailable(
                f"The editor {program.name} {transcript.ending}: {shorten(shown(said), 400)}\n"
                f"Check that it is up to date, and signed in or given {program.keys[0]}."
            )
        return report

    def _granted(self, code: AgentCode) -> dict[str, str]:
        """Return its variables, all from the project or all from the service.

        A key must stay with its URL.
        """
        project_id, names = code.source.project_id, self._program.variables
        with transaction() as session:
            stored = set(secret_names(session, project_id)).intersection(names)
            granted = granted_variables(session, project_id, stored or names)
        return {name: value for name, value in granted.items() if value}

    def _command(
        self, code: AgentCode, folder: Path, home: Path, invocation: Invocation
    ) -> Command:
        launch = self._program.launch(invocation)
        for name, text in launch.home_files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        variables = {
            **from_environment(_PASSED),
            **launch.variables,
            "PATH": self._path,
            "HOME": str(home if invocation.has_key else Path.home()),
            "GIT_CEILING_DIRECTORIES": str(settings().home),
        }
        login = [Path.home() / name for name in self._program.login_paths if not invocation.has_key]
        writable = [code.source.top_of(folder), home, *login]
        repository = code.source.top_of(code.source.folder)
        sealed = [repository / path for path in code.protected.hidden]
        sandbox = confinement(code.source, [*sealed, *code.environment.case_copies], writable)
        line = shlex.join(["exec", self._executable, *launch.arguments])
        return Command(line, folder, variables, sandbox)


def _mask_files(top: Path, secrets: list[str]) -> None:
    """Mask committed secrets, since the program shows files to its model."""
    for path, state in file_states(top).items():
        if state.is_file and path.stat().st_size <= LARGEST_FILE:
            content = path.read_bytes()
            if (hidden := _masked(content, secrets)) != content:
                path.write_bytes(hidden)


def _masked(content: bytes, secrets: list[str]) -> bytes:
    return mask(content.decode(errors="surrogateescape"), secrets).encode(errors="surrogateescape")
