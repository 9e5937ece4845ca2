"""Has the brain write the runner of an agent that no template fits."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import replace

from app.core.errors import InvalidInput
from app.core.text import shorten
from app.domain.drafting.draft import Draft
from app.domain.drafting.runners import NODE_FILE, PYTHON_FILE, Runner, runner_of
from app.domain.evaluation.models import Case
from app.domain.tasks.metered_brain import MeteredBrain
from app.scanner.syntax.languages import Language

_CODE_CHARACTERS = 40_000
_MOST_PATHS = 150
_FENCED = re.compile(r"^```\w*[ \t]*\r?\n(.*?)^```", re.DOTALL | re.MULTILINE)
_FORMS = {
    Language.PYTHON: f"the Python file {PYTHON_FILE}, with a function `answer(case_input)`",
    Language.TYPESCRIPT: f"the ES module {NODE_FILE}, with `async function answer(input)`",
}
_REQUEST = """\
Write a runner for the agent "{name}" of this project: {form}. The file lies at the project's top.
The function gives one input to the agent and returns its final answer, as text or JSON values.
Import the project's own code and call it. Copy none of its prompts or logic, call no model \
yourself, and catch no errors. Do not read standard input.

Inputs look like these:
{inputs}

The project's files: {paths}

{code}
{failures}
Reply with the whole file in one code fence, and nothing else."""


def write_runner(
    draft: Draft,
    brain: MeteredBrain,
    language: Language,
    train: Sequence[Case],
    failures: Sequence[tuple[Runner, str]],
) -> Runner:
    """Raises InvalidInput for a reply that is no runner."""
    draft.task.report("The model writes a runner")
    code = "\n\n".join(f"{path}:\n```\n{text}\n```" for path, text in _sources(draft).items())
    reply = brain.ask(
        _REQUEST.format(
            name=draft.subject.name,
            form=_FORMS[language],
            inputs="\n".join(shorten(json.dumps(case.input), 600) for case in train[:3]),
            paths=", ".join(draft.source.paths[:_MOST_PATHS]),
            code=shorten(code, _CODE_CHARACTERS),
            failures="".join(_told(*failure) for failure in failures[-1:]),
        )
    )
    fenced = _FENCED.search(reply.answer)
    if reply.cut_off or not fenced or not re.search(r"\banswer\b", fenced[1]):
        raise InvalidInput("The model's reply held no whole runner.")
    if language is Language.PYTHON:
        try:
            ast.parse(fenced[1])
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InvalidInput(f"The model's runner does not parse: {error}.") from None
    origin = "The model wrote it, and it passed the checks."
    runner = runner_of(language, fenced[1], draft.subject, draft.source, origin)
    return replace(runner, is_worth_keeping=True)


def _sources(draft: Draft) -> dict[str, str]:
    """With the files that import the agent's, since they show how it is meant to be called."""
    stems = {path.rpartition("/")[2].partition(".")[0] for path in draft.code}
    imports = re.compile(rf"(import|from|require)\b.*\b({'|'.join(map(re.escape, stems))})\b")
    entries = [
        path
        for path in draft.source.paths
        if re.search(r"(^|/)(_*main_*|app|cli|server|run|index)\.(py|[cm]?[jt]s)$", path)
    ]
    users = {path: text for path in entries[:10] if imports.search(text := draft.text_of(path))}
    return draft.code | users


def _told(runner: Runner, failure: str) -> str:
    written = "".join(runner.files.values()) if runner.is_worth_keeping else ""
    shown = f"\n```\n{written}```" if written else f" {runner.origin}"
    return f"\nAn earlier runner failed.{shown}\nWhat happened:\n{shorten(failure, 2000)}\n"
