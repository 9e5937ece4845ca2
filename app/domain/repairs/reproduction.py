"""Has the brain write a regression check, and shows that it fails for the reported reason."""

import re
from dataclasses import dataclass
from math import ceil, comb, log

from app.config import AUTOMATIC_SETUP, CONFIG_FILE
from app.core.errors import Unavailable
from app.core.text import digest, normalise, shorten
from app.domain.browsing import BrowsingBrain
from app.domain.changes import (
    AgentCode,
    AttemptStatus,
    SecondOpinion,
    ask_for_review,
    code_room,
    longest_code_reply,
)
from app.domain.evaluation import CheckRun, Example, confirm_check
from app.domain.regressions import LANGUAGES, NODE, PYTHON, CheckLanguage, FrozenCheck
from app.domain.repairs.context import NeedsSetup, NotFixed, RepairContext, runs_of

MOST_REPAIRS = 3
STEADY_RUNS = 3
MOST_RUNS = 100
# Bonferroni's correction: each of the repairs is a chance to pass by luck.
ALPHA = 0.05 / MOST_REPAIRS
_FAILURES_AIMED_AT = 14
_CHANCE_TO_MISS = 0.01
_LONGEST_CHECK = 30_000
_SHORTEST_SYMPTOM = 4
_CODE = re.compile(r"^```+ *(\w*) *\n(.*?)^```+ *$", re.DOTALL | re.MULTILINE)
_CHECK_REQUEST = """\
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
_REVIEW_REQUEST = """\
{report}

It wrote this regression check, which Ratchet calls as check(FAILS):
<check>
{code}</check>

{question}"""
_OF_CHECK = """\
On today's code the check fails with: {error}

Is that failure the reported bug? Veto the check if it fails for another reason, demands what the \
report does not ask for, or reads the code's text in place of running it."""
_PROPOSER = "regression check"
_MOST_DRAFTS = 3
_PILOT_RUNS = 20
_STAGE = "Reproducing the bug"
_OWN_ERROR = re.compile(
    r"(Syntax|Indentation|Import|ModuleNotFound|Name|UnboundLocal|Reference)Error\b"
)
_MISSING = re.compile(r"(?:No module named|Cannot find (?:module|package)) '([^']+)'")


@dataclass(frozen=True)
class BaselineRuns:
    """How often a check failed on the baseline. A repair must pass as many runs."""

    runs: int
    failures: int
    is_intermittent: bool

    @property
    def p_value(self) -> float | None:
        """Fisher's exact test, one-sided: the chance that all failures fall on the baseline."""
        if not self.is_intermittent:
            return None
        return comb(self.runs, self.failures) / comb(2 * self.runs, self.failures)

    @property
    def can_prove_a_repair(self) -> bool:
        """Whether passing every run would be more than luck."""
        return self.failures == self.runs if self.p_value is None else self.p_value <= ALPHA

    @property
    def guarding_runs(self) -> int:
        """How many passes in a row are unlikely while the bug is there."""
        if not self.is_intermittent:
            return 1
        # An intermittent bug may have failed every run by chance.
        rate = self.failures / (self.runs + 1)
        return min(ceil(log(_CHANCE_TO_MISS) / log(1 - rate)), MOST_RUNS)


def runs_for(failures: int, runs: int) -> int:
    """Return how many runs the test needs, from the failures of a pilot."""
    return min(ceil(_FAILURES_AIMED_AT * runs / failures), MOST_RUNS)


class BadDraft(Exception):
    """The check is no reproduction. Its text says why, to a person and to the brain."""


@dataclass(frozen=True)
class CheckDraft:
    """A check that the brain wrote, with the symptom that it expects."""

    check: FrozenCheck
    language: CheckLanguage
    symptom: str
    is_intermittent: bool

    @property
    def code(self) -> str:
        """The check's source."""
        return self.check.files[self.language.check_file]


def _write_draft(context: RepairContext, earlier: str) -> CheckDraft:
    """Ask the brain for a check. `earlier` tells what was wrong with the last one."""
    profile, languages = context.brain.profile, _languages(context.code)
    readable = context.code.readable(context.mask)
    prompt = _CHECK_REQUEST.format(
        listing=context.code.listing(
            f"{context.bug.report}\n{earlier}", code_room(profile), readable
        ),
        report=context.bug.report,
        model=_MODEL if context.environment.config.model else "",
        earlier=f"\n{earlier}\n" if earlier else "",
        examples="\nor\n".join(f"```{each.name}\n{each.example}```" for each in languages),
    )
    brain = BrowsingBrain(context.brain, readable)
    reply = context.lessons.ask(brain, prompt, max_tokens=longest_code_reply(profile))
    if reply.cut_off:
        raise BadDraft("The model's reply was cut off.")
    text = reply.answer.replace("\r\n", "\n")
    blocks, head = _CODE.findall(text), _CODE.sub("", text)
    if not blocks and (why := _field(head, "NO REPRODUCTION")):
        raise NotFixed(f"The model found no way to show the bug: {shorten(context.mask(why), 600)}")
    tag, code = next((block for block in blocks if "FAILS" in block[1]), ("", ""))
    symptom = _field(head, "SYMPTOM")
    if not code or len(code) > _LONGEST_CHECK or len(symptom) < _SHORTEST_SYMPTOM:
        raise BadDraft("The reply needs a SYMPTOM, and one block of code with FAILS and WORKS.")
    language = next((each for each in LANGUAGES if tag.lower() in each.tags), languages[0])
    title = shorten(context.mask(_field(head, "TITLE")), 120) or context.bug.title
    command = f"{_interpreter(context.code, language)} {language.runner_file}"
    check = FrozenCheck(digest(code), title, command, language.files(code))
    return CheckDraft(
        check, language, symptom, _field(head, "INTERMITTENT").lower().startswith("yes")
    )


def _field(text: str, name: str) -> str:
    found = re.search(rf"^[ #*]*{name}[* ]*:(?:\*\*)? *(.*)$", text, re.MULTILINE | re.IGNORECASE)
    return found[1].strip(' \t`"') if found else ""


def _languages(code: AgentCode) -> list[CheckLanguage]:
    """Return the languages of the agent's files, or else of the project's."""
    for paths in (code.editable, code.paths):
        if used := [
            each for each in LANGUAGES if any(path.endswith(each.imports) for path in paths)
        ]:
            return used
    return [PYTHON]


def _interpreter(code: AgentCode, language: CheckLanguage) -> str:
    if language is not NODE:
        return "python3" if "python3" in (code.environment.config.run or "") else "python"
    if not any(path.endswith((".ts", ".mts", ".cts", ".tsx")) for path in code.editable):
        return "node"
    has_tsx = b'"tsx"' in (code.read("package.json") or b"")
    return "node --import tsx" if has_tsx else "node --experimental-strip-types"


def review(context: RepairContext, draft: CheckDraft, subject: str, question: str) -> SecondOpinion:
    """Have the brain review a check or a repair. A review that fails leaves a note."""
    context.task.report(f"Reviewing the {subject}")
    prompt = _REVIEW_REQUEST.format(report=context.bug.report, code=draft.code, question=question)
    try:
        opinion = ask_for_review(context.brain, context.mask, prompt)
    except Unavailable as error:
        context.notes.append(f"The model did not review the {subject}. {error}")
        return SecondOpinion(None, has_verdict=False)
    if not opinion.has_verdict:
        context.notes.append(f"The model's review of the {subject} held no verdict.")
    return opinion


@dataclass(frozen=True)
class Reproduction:
    """A check that shows the bug, with one of its failures."""

    draft: CheckDraft
    baseline: BaselineRuns
    failure: CheckRun


def reproduce(context: RepairContext) -> Reproduction:
    """Return a check that shows the bug. Raises NotFixed when no draft does."""
    earlier = ""
    for _ in range(_MOST_DRAFTS):
        context.task.report("Writing a regression check")
        draft = None
        try:
            draft = _write_draft(context, earlier)
            return _prove(context, draft)
        except BadDraft as fault:
            attempt = context.log.add(_PROPOSER, draft.check.title if draft else "no check")
            context.log.settle(attempt, AttemptStatus.FAILED, str(fault))
            shown = f"Your last check was:\n```\n{draft.code}```\n" if draft else ""
            earlier = f"{shown}Try {attempt.number} was no reproduction. {attempt.reason}"
    raise NotFixed(
        f"None of {_MOST_DRAFTS} checks reproduced the bug, so nothing was repaired. The last: "
        + context.log.attempts[-1].reason.split("\n")[0]
    )


def _prove(context: RepairContext, draft: CheckDraft) -> Reproduction:
    line = f"{draft.check.command} {Example.FAILS}"
    confirm_check(context.task, context.environment, draft.check, line)
    pilot = STEADY_RUNS
    failures = _failures(context, draft, range(pilot))
    is_intermittent = draft.is_intermittent or 0 < len(failures) < pilot
    if is_intermittent:
        failures += _failures(context, draft, range(pilot, _PILOT_RUNS))
        pilot = _PILOT_RUNS
    if not failures:
        raise BadDraft(f"The check passed all {pilot} runs on the baseline, so it shows no bug.")
    _require_it_can_pass(context, draft, failures[0], tries=_PILOT_RUNS if is_intermittent else 1)
    question = _OF_CHECK.format(error=failures[0].error)
    if objection := review(context, draft, "check", question).objection:
        raise BadDraft(f"A review found that the check does not show this bug: {objection}")
    baseline = BaselineRuns(pilot, len(failures), is_intermittent)
    if is_intermittent:
        # Fresh runs: the pilot's were picked for having failed, which would flatter any repair.
        runs = runs_for(len(failures), pilot)
        baseline = BaselineRuns(
            runs, len(_failures(context, draft, range(pilot, pilot + runs))), True
        )
    if not baseline.can_prove_a_repair:
        raise BadDraft(
            f"The check failed in {baseline.failures} of {baseline.runs} runs, too rarely to tell "
            "a repair from luck. It must provoke the bug more often, as in a loop."
        )
    return Reproduction(draft, baseline, failures[0])


def _failures(context: RepairContext, draft: CheckDraft, repeats: range) -> list[CheckRun]:
    failures = []
    for run in runs_of(context, draft.check, context.baseline, repeats, _STAGE):
        if not run.passed:
            if fault := _wrong_reason(context, draft, run):
                raise BadDraft(f"{fault}: {run.error}\n{run.output}")
            failures.append(run)
    return failures


def _wrong_reason(context: RepairContext, draft: CheckDraft, run: CheckRun) -> str | None:
    missing = _MISSING.search(run.error)
    if missing and missing[1].rpartition("/")[2] not in context.bug.report:
        _offer_setup(context, draft, run)
        return (
            "The check failed for lack of a module. If the project needs it, install it there, "
            f"or add `setup` to {CONFIG_FILE}"
        )
    if not run.loaded:
        return "The check could not be loaded"
    if _OWN_ERROR.match(run.error) and run.files[-1:] in ([], [draft.language.check_file]):
        return "The check failed by an error of its own"
    if normalise(draft.symptom) not in normalise(run.error):
        return f"The check failed without the symptom that it named (`{draft.symptom}`)"
    return None


def _offer_setup(context: RepairContext, draft: CheckDraft, run: CheckRun) -> None:
    """Raise NeedsSetup if the project lacks a module, and not only the check."""
    own = draft.language.check_file
    is_the_projects = f"imported from {own}" not in run.error and run.files[-1:] != [own]
    dependencies = context.environment.dependencies
    if is_the_projects and dependencies.can_install and not dependencies.setup:
        raise NeedsSetup(AUTOMATIC_SETUP)


def _require_it_can_pass(
    context: RepairContext, draft: CheckDraft, failure: CheckRun, tries: int
) -> None:
    for control in runs_of(
        context, draft.check, context.baseline, range(tries), _STAGE, Example.WORKS
    ):
        if control.passed:
            _require_it_runs_the_agent(context, draft)
            return
    # Code that raises on every input has no example that works, and is no fault of the check.
    if not all(
        set(run.files[-1:]).intersection(context.code.editable) for run in (failure, control)
    ):
        raise BadDraft(
            f"The check fails with WORKS too, so it may never pass: {control.error}\n"
            f"{control.output}"
        )


def _require_it_runs_the_agent(context: RepairContext, draft: CheckDraft) -> None:
    broken = context.code.source.commit({path: _broken(path) for path in context.code.editable})
    if next(runs_of(context, draft.check, broken, range(1), _STAGE, Example.WORKS)).passed:
        raise BadDraft(
            "The check passes also when the agent's own files are broken, so it does not run them. "
            f"If the bug lies in another file, add that to `owns` in {CONFIG_FILE}."
        )


def _broken(path: str) -> bytes:
    code = (language.broken for language in LANGUAGES if path.endswith(language.imports))
    return next(code, b"Reply with the word BROKEN and nothing else.\n")
