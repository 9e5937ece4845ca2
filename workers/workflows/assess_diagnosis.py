"""The part of an assessment that needs a brain. Whatever the brain does, the rest is kept."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import BillingRefused, InvalidInput, Unavailable
from app.core.model_names import ModelName
from app.core.text import counted
from app.domain.agents import Agent, agents_of
from app.domain.browsing import (
    BrowsingBrain,
    CodePlace,
    ReadableFiles,
    places_defining,
    places_in_traceback,
)
from app.domain.issues import (
    TRACES_A_BRIEFING,
    Briefer,
    Briefing,
    CodeFile,
    DiagnosisRecorder,
    Issue,
    Occurrence,
    RecordedIssues,
    Run,
    UnusableDiagnosis,
    read_diagnoses,
    read_runs,
    tool_name,
)
from app.domain.projects import ProjectSource
from app.domain.secrets import Masker
from app.domain.tasks import AssessInput, BudgetSpent, MeteredBrain, TaskRun, open_brain
from app.integrations.brains import BrainReply, chosen_brain
from app.integrations.models import Models
from app.integrations.trace_formats import SpanKind, SpanStatus
from schemas.task_results import DiagnosisCounts, MissingSource

_NO_BRAIN = (
    "Ratchet has no model, so only the rules ran. For diagnoses, choose one under Settings or in "
    "RATCHET_MODEL."
)
_MOST_CALLS = 10
_MOST_CALLS_AN_AGENT = 3
_MOST_FILES = 7
_MOST_PLACES = 8
_MOST_KNOWN_ISSUES = 40
# Few fit into a small context, since ids take many tokens.
_CHARACTERS, _LEAST_CHARACTERS = 48_000, 10_000


@dataclass
class AssessmentLog:
    """What the parts of an assessment have recorded, missed and noted so far."""

    recorded: list[RecordedIssues] = field(default_factory=list)
    missing: list[MissingSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _PlanStep:
    # For each call of the brain: an agent's id, or "" for none, and the traces to show.
    calls: list[tuple[str, list[str]]]


@dataclass(frozen=True)
class _DiagnoseStep:
    recorded: RecordedIssues | None = None
    traces: int = 0
    findings: int = 0
    dropped: int = 0
    note: str | None = None


@dataclass(frozen=True)
class _Diagnoser:
    project_id: UUID
    source: ProjectSource | None
    masker: Masker
    model: ModelName
    brain: MeteredBrain

    def consult(self, agent_id: str, trace_ids: list[str], session: Session) -> _DiagnoseStep:
        with transaction() as reading:
            agent = Agent.get(reading, agent_id) if agent_id else None
        own = [*filter(None, [agent.path]), *agent.prompt_paths] if agent else []
        files = ReadableFiles(self.source, self.masker, own=own) if self.source else None
        briefing = self._brief(agent, trace_ids, files)
        if not briefing.traces and not briefing.lines:
            return _DiagnoseStep()
        try:
            found = read_diagnoses(self._ask(briefing, files), briefing, self.masker)
        except UnusableDiagnosis as fault:
            about = f" about {agent.name}" if agent else ""
            return _DiagnoseStep(note=f"A reply of the model{about} {fault}, and was not used.")
        revision = self.source.base.revision if self.source else None
        recorder = DiagnosisRecorder(self.project_id, agent, str(self.model), revision, briefing)
        recorded = recorder.record(session, found)
        return _DiagnoseStep(recorded, len(briefing.traces), len(found.diagnoses), found.dropped)

    def _ask(self, briefing: Briefing, files: ReadableFiles | None) -> BrainReply:
        if files is None:
            return self.brain.ask(briefing.prompt)
        browsing = BrowsingBrain(self.brain, files)
        reply = browsing.ask(briefing.prompt)
        # What it has read, it may cite.
        briefing.lines = browsing.lines_shown | briefing.lines
        return reply

    def _brief(
        self, agent: Agent | None, trace_ids: list[str], files: ReadableFiles | None
    ) -> Briefing:
        own = Issue.project_id == self.project_id, Issue.agent_id == (agent.id if agent else None)
        newest = select(Issue).where(*own).order_by(Issue.position.desc())
        cited = select(Occurrence).join(Issue).where(*own, Occurrence.trace_id.in_(trace_ids))
        flagged: dict[str, set[str]] = defaultdict(set)
        with transaction() as session:
            issues = session.scalars(newest.limit(_MOST_KNOWN_ISSUES)).all()
            for occurrence in session.scalars(cited):
                flagged[occurrence.trace_id].update(occurrence.span_ids)
        briefer = Briefer(self.masker, self.brain.profile.room(_CHARACTERS, _LEAST_CHARACTERS))
        runs = partial(read_runs, self.project_id, trace_ids, self.masker)
        code = _code_of(agent, files, runs()) if agent and files else []
        return briefer.brief(issues, code, runs(), len(trace_ids), flagged)


def diagnose(
    task: TaskRun[AssessInput],
    source: ProjectSource | None,
    samples: dict[str, list[str]],
    masker: Masker,
    log: AssessmentLog,
) -> DiagnosisCounts | None:
    """Ask the brain about each agent's sample of traces. Returns None if there is no brain."""
    name, access = chosen_brain(task.input.brain, None)
    if name is None:
        log.notes.append(_NO_BRAIN)
        return None
    calls = task.step("plan", partial(_plan, task.input, samples), _PlanStep).calls
    answers = []
    try:
        model = ModelName.parse(name)
        models = Models(task.processes, access, source.folder if source else Path.home())
        brain = open_brain(task, models, name, masker)
        diagnoser = _Diagnoser(task.input.project_id, source, masker, model, brain)
        for done, (agent_id, trace_ids) in enumerate(calls[:_MOST_CALLS]):
            task.report("Asking the model", done, len(calls[:_MOST_CALLS]))
            work = partial(diagnoser.consult, agent_id, trace_ids)
            answers.append(answer := task.step(f"diagnose {done}", work, _DiagnoseStep))
            if answer.recorded:
                log.recorded.append(answer.recorded)
            if answer.note and answer.note not in log.notes:
                log.notes.append(answer.note)
    except (InvalidInput, Unavailable, BillingRefused) as error:
        log.missing.append(MissingSource("brain", str(error)))
    except BudgetSpent as limit:
        log.missing.append(MissingSource("brain", f"The diagnosis stopped at {limit}."))
    counts = DiagnosisCounts(
        name,
        traces=sum(each.traces for each in answers),
        findings=sum(each.findings for each in answers),
        dropped=sum(each.dropped for each in answers),
    )
    if counts.dropped:
        dropped = counted(counts.dropped, "finding")
        log.notes.append(f"Dropped {dropped} of the model, for lack of a citation that exists.")
    asked, left = ({call[0] for call in part} for part in (calls[:_MOST_CALLS], calls))
    if left := left - asked:
        agents = counted(len(left), "agent")
        log.notes.append(f"The model was not asked about {agents}. Assess them one by one.")
    return counts


def _plan(asked: AssessInput, samples: dict[str, list[str]], session: Session) -> _PlanStep:
    """Plan the brain's calls. Every agent gets one before any gets a second.

    An agent without traces has its code read.
    """
    in_code = [
        str(agent.id)
        for agent in agents_of(session, asked.project_id)
        if agent.active and agent.path and asked.agent_id in (None, agent.id)
    ]
    first, *later = (
        [
            (agent_id, trace_ids[start : start + TRACES_A_BRIEFING])
            for agent_id, trace_ids in samples.items()
            if trace_ids[start:]
        ]
        for start in range(0, _MOST_CALLS_AN_AGENT * TRACES_A_BRIEFING, TRACES_A_BRIEFING)
    )
    untraced = [] if asked.trace_ids else [each for each in in_code if each not in samples]
    first += [(agent_id, []) for agent_id in untraced]
    return _PlanStep([call for calls in (first, *later) for call in calls])


def _code_of(agent: Agent, files: ReadableFiles, runs: Iterable[Run]) -> list[CodeFile]:
    """Return the agent's files and those that its runs point to, with the lines that matter."""
    declared = [(agent.path, agent.line), *((each.path, each.line) for each in agent.prompts)]
    places = [*declared, *((place.path, place.line) for place in _places_in(runs, files))]
    paths = dict.fromkeys([*(path for path, _ in places), *agent.owned_paths])
    found = (
        CodeFile(path, text, [line for within, line in places if within == path and line] or [1])
        for path in paths
        if path and (text := files.text(path))
    )
    return list(islice(found, _MOST_FILES))


def _places_in(runs: Iterable[Run], files: ReadableFiles) -> list[CodePlace]:
    """Return the lines that errors name, then where the tools are defined, failed ones first."""
    frames: list[CodePlace] = []
    has_failed: dict[str, bool] = {}
    for run in runs:
        for span in run.errors[:_MOST_PLACES]:
            frames += places_in_traceback(files, span.error or "")[:2]
        for span in run.spans:
            if span.kind is SpanKind.TOOL:
                name = tool_name(span)
                has_failed[name] = has_failed.get(name) or span.status is SpanStatus.ERROR
    tools = sorted(has_failed, key=lambda name: not has_failed[name])[:_MOST_PLACES]
    definitions = [place for name in tools for place in places_defining(files, name)[:2]]
    return list(dict.fromkeys([*frames, *definitions]))[:_MOST_PLACES]
