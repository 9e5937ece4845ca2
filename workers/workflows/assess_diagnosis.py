"""The part of an assessment that needs a brain. Whatever the brain does, the rest is kept."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.core.database import transaction
from app.core.errors import BillingRefused, InvalidInput, NotFound, Unavailable
from app.core.model_names import ModelName
from app.core.next_steps import NextStep
from app.core.text import counted
from app.domain.agents import Agent, agents_of
from app.domain.browsing import (
    BrowsingBrain,
    CodePlace,
    ReadableFiles,
    places_defining,
    places_in_traceback,
)
from app.domain.datasets import is_in_holdout
from app.domain.issues import (
    Briefer,
    Briefing,
    CodeFile,
    DiagnosisRecorder,
    GroupedTrace,
    Issue,
    Occurrence,
    RecordedIssues,
    Run,
    TraceOwners,
    UnusableDiagnosis,
    in_batches,
    read_diagnoses,
    read_runs,
)
from app.domain.projects import ProjectSource
from app.domain.secrets import Masker
from app.domain.tasks import AssessInput, BudgetSpent, MeteredBrain, TaskRun, open_brain
from app.domain.traces import get_trace, spans_of, tool_name
from app.integrations.brains import BrainReply, chosen_brain
from app.integrations.models import Models
from app.integrations.trace_formats import SpanKind, SpanStatus
from schemas.task_results import DiagnosisCounts, MissingSource
from workers.workflows.assess_sizing import Sizer

_NO_BRAIN = (
    "Ratchet has no model, so only the rules ran. For diagnoses, "
    f"{NextStep.CHOOSE_MODEL.link('choose a model')}."
)
# To find issues, and to size them. A monitor's assessment has five minutes, and comes daily.
_MOST_CALLS, _MOST_SIZING_CALLS = 10, 10
_MONITOR_CALLS, _MONITOR_SIZING_CALLS = 3, 2
_TRACES_A_CALL = 12
_MOST_CANDIDATES = 600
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
    grouped: dict[str, list[GroupedTrace]]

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
        traces = self.grouped.get(str(agent.id) if agent else "", [])
        sizes = Counter(trace.group for trace in traces)
        groups = {
            it.trace_id: {
                "request": self.masker(it.request_kind),
                "similar_traces": sizes[it.group],
            }
            for it in traces
            if it.trace_id in trace_ids
        }
        # The oldest first, so that an issue keeps its label from call to call.
        return briefer.brief(issues[::-1], code, runs(), len(trace_ids), flagged, groups)


def diagnose(
    task: TaskRun[AssessInput],
    source: ProjectSource | None,
    grouped: dict[str, list[GroupedTrace]],
    masker: Masker,
    log: AssessmentLog,
) -> DiagnosisCounts | None:
    """Ask the brain about each agent's sample of traces. Returns None if there is no brain."""
    name, access = chosen_brain(task.input.brain, None)
    if name is None:
        log.notes.append(_NO_BRAIN)
        return None
    most = _MONITOR_CALLS if task.input.monitor_id else _MOST_CALLS
    calls: list[tuple[str, list[str]]] = []
    answers = []
    try:
        model = ModelName.parse(name)
        models = Models(task.processes, access, source.folder if source else Path.home())
        brain = open_brain(task, models, name, masker)
        diagnoser = _Diagnoser(task.input.project_id, source, masker, model, brain, grouped)
        room = brain.profile.room(_CHARACTERS, _LEAST_CHARACTERS)
        calls = task.step(
            "plan", partial(_plan, task.input, grouped, masker, room), _PlanStep
        ).calls
        for done, (agent_id, trace_ids) in enumerate(calls[:most]):
            task.report("Asking the model", done, len(calls[:most]))
            work = partial(diagnoser.consult, agent_id, trace_ids)
            answers.append(answer := task.step(f"diagnose {done}", work, _DiagnoseStep))
            if answer.recorded:
                log.recorded.append(answer.recorded)
            if answer.note and answer.note not in log.notes:
                log.notes.append(answer.note)
        _size(task, diagnoser, calls[:most], log)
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
    asked, left = ({call[0] for call in part} for part in (calls[:most], calls))
    if left := left - asked:
        agents = counted(len(left), "agent")
        log.notes.append(f"The model was not asked about {agents}. Assess them one by one.")
    return counts


def _size(
    task: TaskRun[AssessInput],
    diagnoser: _Diagnoser,
    calls: list[tuple[str, list[str]]],
    log: AssessmentLog,
) -> None:
    """Size the issues of each agent that has more traces than the brain was shown."""
    if task.input.trace_ids:
        return
    shown = Counter(agent_id for agent_id, trace_ids in calls for _ in trace_ids)
    most = _MONITOR_SIZING_CALLS if task.input.monitor_id else _MOST_SIZING_CALLS
    larger = [
        (agent_id, traces)
        for agent_id, traces in diagnoser.grouped.items()
        if shown[agent_id] and len(traces) > min(shown[agent_id], _TRACES_A_CALL)
    ][:most]
    for agent_id, traces in larger:
        model, masker = str(diagnoser.model), diagnoser.masker
        sizer = Sizer(task, diagnoser.brain, model, masker, agent_id, traces)
        sizer.size(most // len(larger), log.recorded)


def _plan(
    asked: AssessInput,
    grouped: dict[str, list[GroupedTrace]],
    masker: Masker,
    room: int,
    session: Session,
) -> _PlanStep:
    """Plan the brain's calls. Every agent gets one before any gets a second.

    An agent without traces has its code read. No trace of a holdout is shown, since what the brain
    writes reaches proposers.
    """
    agents = agents_of(session, asked.project_id)
    in_code = [
        str(agent.id)
        for agent in agents
        if agent.active and agent.path and asked.agent_id in (None, agent.id)
    ]

    def may_be_shown(candidate: GroupedTrace) -> bool:
        with suppress(NotFound):
            trace = get_trace(session, asked.project_id, candidate.trace_id)
            spans = spans_of(session, trace)
            concerned = TraceOwners(agents).all_of(trace)
            return not any(is_in_holdout(session, it.id, trace, spans, masker) for it in concerned)
        return False

    rounds: list[list[tuple[str, list[str]]]] = [[] for _ in range(_MOST_CALLS)]
    for agent_id, traces in grouped.items():
        # The rest of a prompt holds the request, the instructions, and the code if there is any.
        own_room = room // 2 if agent_id in in_code else room * 7 // 10
        showable = filter(may_be_shown, traces[:_MOST_CANDIDATES])
        most = -(-_MOST_CALLS // len(grouped))
        for calls, batch in zip(
            rounds, in_batches(showable, own_room, _TRACES_A_CALL, most), strict=False
        ):
            # The shortest first, so that the room which they leave goes to the longer ones.
            batch.sort(key=lambda trace: trace.characters)
            calls.append((agent_id, [trace.trace_id for trace in batch]))
    untraced = [] if asked.trace_ids else [each for each in in_code if each not in grouped]
    rounds[0] += [(agent_id, []) for agent_id in untraced]
    return _PlanStep([call for calls in rounds for call in calls])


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
