"""Has the brain write the runner of an agent that no template fits."""

import ast
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from app.core.errors import InvalidInput
from app.core.folders import nearest_first
from app.core.text import first_of, shorten
from app.domain.browsing import (
    BrowsingBrain,
    CodePlace,
    ReadableFiles,
    excerpts,
    places_in_traceback,
)
from app.domain.datasets import Case
from app.domain.drafting.draft import EvaluatorDraft
from app.domain.drafting.runners import NODE_FILE, PYTHON_FILE, RunnerChoice, runner_of
from app.domain.tasks import MeteredBrain
from app.scanner import is_test
from app.syntax import Language, language_of

_CODE_CHARACTERS, _LEAST_CODE_CHARACTERS = 60_000, 6000
_MOST_USERS = 4
_MOST_VARIABLES = 30
_LONGEST_FAILURE = 3000
_FENCED = re.compile(r"^(`{3,})\w*[ \t]*\r?\n(.*?)^\1[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_DEFINES_ANSWER = re.compile(r"\b(def|function|const|let|var|as|import)\s+answer\b|(?m:^answer\b)")
_FORMS = {
    Language.PYTHON: f"the Python file {PYTHON_FILE}, with a function `answer(case_input)`",
    Language.TYPESCRIPT: f"the ES module {NODE_FILE}, with `async function answer(input)`",
}
_IMPORTS = {
    Language.PYTHON: "That folder, its src/ and the project's top are on the import path. The "
    "function may be async.",
    Language.TYPESCRIPT: "Import the project's files by their paths from its top, with their "
    "extensions.",
}
_REQUEST = """\
Write a runner for the agent "{name}" of this project: {form}. The file lies at the project's top.
The agent is {where}. A change to its prompts must reach its model: {prompts}.
The function gives one input to the agent and returns its final answer, as text or JSON values. \
It is called for many inputs in one process, so keep nothing from one to the next.{turns}
It starts in the folder {folder}. {imports}
Import the project's own code, and run the agent as the application does, with the context and \
tools that it needs. Its model must get the input. Copy none of its prompts or logic, call no \
model yourself, and catch no errors. Start no server, and do not read standard input.
The model's key and URL are in the environment already: set none. Its variables are: {variables}.
Where the code must be told a model, give it {model}.

Inputs, with the answers that are expected where those are known:
{inputs}

The project's files: {paths}

{code}
{failures}{unusable}
Reply with the whole file in one code fence, and nothing else."""
_TURN_FORMS = {
    Language.PYTHON: "answer(case_input, session=None, history=None)",
    Language.TYPESCRIPT: "answer(input, { session, history })",
}
_TURNS = """
The exception is a conversation, so write it as `{form}`. It is called once for each turn, with \
the user's next message. `session` is the conversation's id, and `history` has its earlier \
{{role, content}} messages. Keep what the application keeps between turns (its framework's own \
messages with their tool calls, the active agent, the context) for as long as `session` stays the \
same. Start afresh when it changes or is missing."""
_SERVED_MODEL = "the one in OPENAI_MODEL"
_OWN_MODEL = "the project's default, or one that its README uses, of a provider whose key is set"


def write_runner(
    draft: EvaluatorDraft,
    brain: MeteredBrain,
    language: Language,
    train: Sequence[Case],
    failures: Sequence[tuple[RunnerChoice, str]],
    variables: Collection[str],
    unusable: str | None,
) -> RunnerChoice:
    """Ask the brain for a runner. Raises InvalidInput if its reply holds none.

    `unusable` says why its last reply held none.
    """
    draft.task.report("The model writes a runner")
    agent = draft.agent
    own = [*filter(None, [agent.path]), *agent.declared.prompt_paths]
    files = ReadableFiles(draft.source, brain.masked, own=own)
    room = brain.profile.room(_CODE_CHARACTERS, _LEAST_CODE_CHARACTERS)
    places = [
        *_definition(draft, files),
        *(place for _, text in failures[-1:] for place in places_in_traceback(files, text)),
        *_uses(draft, files),
        *(CodePlace(path, 1) for path in draft.code),
    ]
    folder = draft.layout.start_folder
    has_model = draft.options.agent_model or agent.declared.model
    request = _REQUEST.format(
        name=agent.name,
        form=_FORMS[language],
        turns=_TURNS.format(form=_TURN_FORMS[language]) * any(it.is_conversation for it in train),
        where=_where(draft),
        prompts=first_of(agent.prompts, 8) or "none are known",
        folder="at the project's top" if folder == "." else f"{folder}/",
        imports=_IMPORTS[language],
        model=_SERVED_MODEL if has_model else _OWN_MODEL,
        variables=first_of(sorted(variables), _MOST_VARIABLES) or "none",
        unusable=f"\nYour last reply was of no use. {unusable}" if unusable else "",
        inputs="\n".join(map(_example, train[:3])),
        paths=shorten(", ".join(nearest_first(files.paths, agent.path or "")), room // 10),
        code=excerpts(files, places, room),
        failures="".join(_described_failure(*failure) for failure in failures[-1:]),
    )
    reply = BrowsingBrain(brain, files).ask(request)
    blocks = [code for _, code in _FENCED.findall(reply.answer) if _DEFINES_ANSWER.search(code)]
    if reply.cut_off or not blocks:
        raise InvalidInput("The model's reply held no whole runner.")
    if language is Language.PYTHON:
        try:
            ast.parse(blocks[-1])
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InvalidInput(f"The model's runner does not parse: {error}.") from None
    origin = "The model wrote it, and it passed the checks."
    runner = runner_of(language, blocks[-1], agent, draft.source, origin)
    return replace(runner, is_worth_keeping=True)


def _where(draft: EvaluatorDraft) -> str:
    agent = draft.agent
    if not agent.path:
        return f"in {', '.join(agent.owned_paths)}"
    return f"`{agent.anchor}` in {agent.path}" if agent.anchor else f"in {agent.path}"


def _name_in_code(draft: EvaluatorDraft) -> str:
    """Return the name by which other files import the agent: its own, its class's or its file's."""
    stem = (draft.agent.path or "").rpartition("/")[2].partition(".")[0]
    name = draft.agent.anchor.partition(".")[0]
    return name if name.isidentifier() else stem


def _definition(draft: EvaluatorDraft, files: ReadableFiles) -> list[CodePlace]:
    path = draft.agent.path
    return [_first_mention(files, path, _name_in_code(draft)) or CodePlace(path, 1)] if path else []


def _uses(draft: EvaluatorDraft, files: ReadableFiles) -> list[CodePlace]:
    """Return where other code names the agent, since that shows how it is meant to be called."""
    name, own = _name_in_code(draft), draft.agent.path or ""
    if not name:
        return []
    others = [path for path in files.holding(name) if language_of(path) and path != own]
    ranked = sorted(nearest_first(others, own), key=is_test)
    mentions = (_first_mention(files, path, name) for path in ranked[: 10 * _MOST_USERS])
    return list(islice(filter(None, mentions), _MOST_USERS))


def _first_mention(files: ReadableFiles, path: str, name: str) -> CodePlace | None:
    text = files.text(path) or ""
    found = re.search(rf"\b{re.escape(name)}\b", text)
    return found and CodePlace(path, text.count("\n", 0, found.start()) + 1)


def _example(case: Case) -> str:
    shown = shorten(json.dumps(case.input), 600)
    if case.is_conversation:
        turns = shorten(json.dumps(case.turns), 600)
        shown = f"A conversation with the turns {turns}" if case.turns else "A user's text messages"
    return (
        shown if case.expected is None else f"{shown} -> {shorten(json.dumps(case.expected), 200)}"
    )


def _described_failure(runner: RunnerChoice, failure: str) -> str:
    written = runner.files.get(PYTHON_FILE) or runner.files.get(NODE_FILE)
    shown = f"\n```\n{written}```" if written and runner.is_worth_keeping else f" {runner.origin}"
    what = shorten(failure, _LONGEST_FAILURE)
    return f"\nAn earlier runner failed.{shown}\nWhat happened:\n{what}\n"
