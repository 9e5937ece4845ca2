"""Has the brain write a regression check."""

import re
from dataclasses import dataclass

from app.core.text import digest, shorten
from app.domain.browsing import BrowsingBrain
from app.domain.changes import Code, code_room, longest_code_reply
from app.domain.regressions import LANGUAGES, NODE, PYTHON, CheckLanguage, FrozenCheck
from app.domain.repairs.job import NotFixed, RepairContext

_LONGEST_CHECK = 30_000
_SHORTEST_SYMPTOM = 4
_CODE = re.compile(r"^```+ *(\w*) *\n(.*?)^```+ *$", re.DOTALL | re.MULTILINE)
_REQUEST = """\
This is the code of an LLM agent.

{listing}

{report}

Write a regression check that shows this bug. Do not repair it. The check lies in the project's \
top folder, and must run the project's real code. Where the bug is not in a model's answer, stand \
in for models and the network. It has three parts:
- check(example) raises an error when the code misbehaves on that example. Put all imports at \
the top, unless importing is what fails.
- FAILS is an example that shows the bug: check(FAILS) fails today, and passes once it is repaired.
- WORKS is an example with which check passes today, to prove that it can. Where no input gives a \
right result today, let it expect today's wrong one.
{model}{earlier}
Reply in this form, or with the one line "NO REPRODUCTION: " and why no check can show the bug.

TITLE: what the check guards, in one line
SYMPTOM: a few words that today's error message for FAILS holds, letter for letter
INTERMITTENT: no, or yes if the bug shows only in some runs
{examples}"""
_MODEL = "The agent's own model is at OPENAI_BASE_URL, with OPENAI_API_KEY and OPENAI_MODEL.\n"


class BadDraft(Exception):
    """The check is no reproduction. Its text says why, to a person and to the brain."""


@dataclass(frozen=True)
class CheckDraft:
    check: FrozenCheck
    language: CheckLanguage
    symptom: str
    is_intermittent: bool

    @property
    def code(self) -> str:
        return self.check.files[self.language.check_file]


def write_draft(job: RepairContext, earlier: str) -> CheckDraft:
    """`earlier` tells what was wrong with the last one."""
    profile, languages = job.brain.profile, _languages(job.code)
    readable = job.code.readable(job.mask)
    prompt = _REQUEST.format(
        listing=job.code.listing(f"{job.bug.report}\n{earlier}", code_room(profile), readable),
        report=job.bug.report,
        model=_MODEL if job.environment.config.model else "",
        earlier=f"\n{earlier}\n" if earlier else "",
        examples="\nor\n".join(f"```{each.name}\n{each.example}```" for each in languages),
    )
    brain = BrowsingBrain(job.brain, readable)
    reply = job.lessons.ask(brain, prompt, max_tokens=longest_code_reply(profile))
    if reply.cut_off:
        raise BadDraft("The model's reply was cut off.")
    text = reply.answer.replace("\r\n", "\n")
    blocks, head = _CODE.findall(text), _CODE.sub("", text)
    if not blocks and (why := _field(head, "NO REPRODUCTION")):
        raise NotFixed(f"The model found no way to show the bug: {shorten(job.mask(why), 600)}")
    tag, code = next((block for block in blocks if "FAILS" in block[1]), ("", ""))
    symptom = _field(head, "SYMPTOM")
    if not code or len(code) > _LONGEST_CHECK or len(symptom) < _SHORTEST_SYMPTOM:
        raise BadDraft("The reply needs a SYMPTOM, and one block of code with FAILS and WORKS.")
    language = next((each for each in LANGUAGES if tag.lower() in each.tags), languages[0])
    title = shorten(job.mask(_field(head, "TITLE")), 120) or job.bug.title
    command = f"{_interpreter(job.code, language)} {language.runner_file}"
    check = FrozenCheck(digest(code), title, command, language.files(code))
    return CheckDraft(
        check, language, symptom, _field(head, "INTERMITTENT").lower().startswith("yes")
    )


def _field(text: str, name: str) -> str:
    found = re.search(rf"^[ #*]*{name}[* ]*:(?:\*\*)? *(.*)$", text, re.MULTILINE | re.IGNORECASE)
    return found[1].strip(' \t`"') if found else ""


def _languages(code: Code) -> list[CheckLanguage]:
    """Those of the agent's own files. Where it owns only prompts, those of the project."""
    for paths in (code.editable, code.paths):
        if used := [
            each for each in LANGUAGES if any(path.endswith(each.imports) for path in paths)
        ]:
            return used
    return [PYTHON]


def _interpreter(code: Code, language: CheckLanguage) -> str:
    if language is not NODE:
        return "python3" if "python3" in (code.environment.config.run or "") else "python"
    if not any(path.endswith((".ts", ".mts", ".cts", ".tsx")) for path in code.editable):
        return "node"
    has_tsx = b'"tsx"' in (code.read("package.json") or b"")
    return "node --import tsx" if has_tsx else "node --experimental-strip-types"
