"""Draws a dataset from an agent's traces: those of a focus, mixed with ordinary runs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import ceil
from typing import Any

from sqlalchemy import ColumnElement, false, func, or_, select
from sqlalchemy.orm import Session, aliased

from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.text import counted, digest, first_of
from app.domain.agents import Agent
from app.domain.datasets.models import CasePart, Dataset, NewCase, Split, TraceDraw
from app.domain.datasets.sources import store_dataset
from app.domain.datasets.splits import earlier_versions, fingerprint
from app.domain.datasets.store import (
    all_cases,
    newest_in_use,
    next_version,
    searched_inputs,
    store_version,
)
from app.domain.datasets.trace_cases import TraceCase, cases_of_session, with_offered_tools
from app.domain.issues import Issue, Occurrence, Review, require_own_issue, score_floor
from app.domain.secrets import masker_for
from app.domain.traces import Trace, cite, conversation_of, request_kinds, spans_of
from app.integrations.trace_formats import SpanStatus

PART_NAMES = {
    CasePart.ISSUE: "runs that showed the issue",
    CasePart.LOW_SCORE: "runs that scored low",
    CasePart.ERROR: "runs that had an error",
    CasePart.RARE_KIND: "rarer kinds of request",
    CasePart.ORDINARY: "ordinary runs",
}
_NAME_ENDINGS = {
    CasePart.ISSUE: ", for an issue",
    CasePart.LOW_SCORE: ", with low scores",
    CasePart.ERROR: ", with errors",
}
# Of the focus, and of the rest, the newest so many traces are drawn from.
_MOST_TRACES = 10_000
_MOST_TRACES_A_SESSION = 20
# So many sessions are read to tell the kinds of request.
_MOST_GROUPED = 3000
# Sessions are read until the cases are found, or so many times that number.
_READS_A_CASE = 4
# More than the focus has would dilute its gain, but fewer than this could not show a loss.
_FEWEST_ORDINARY = 60

_Traces = list[Trace]


@dataclass
class _Drawing:
    """The state of one draw."""

    session: Session
    agent: Agent
    draw: TraceDraw
    # The fingerprints of cases that were seen before. A session with one of them is left out.
    barred: Collection[str] = ()
    cases: dict[str, TraceCase] = field(default_factory=dict)
    without_input: _Traces = field(default_factory=list)
    # The traces to draw from, and those of them that are in the focus.
    total: int = 0
    in_focus: int = 0

    def run(self, *conditions: ColumnElement[bool]) -> None:
        """Draw the cases from the traces that meet these conditions too."""
        is_focus, limit = func.coalesce(_focus(self.draw), False), self.draw.limit
        fitting = select(Trace).where(*_window(self.agent, self.draw), *conditions)
        counts = fitting.with_only_columns(func.count(), func.count().filter(is_focus))
        self.total, self.in_focus = self.session.execute(counts).one()
        newest = fitting.order_by(Trace.dated_at.desc(), Trace.key.desc()).limit(_MOST_TRACES)
        focus, rest = (self.session.scalars(newest.where(it)).all() for it in (is_focus, ~is_focus))
        keys = {trace.key for trace in focus}
        sessions = _sessions([*focus, *rest])
        ordinary = [each for each in sessions if keys.isdisjoint(it.key for it in each)]
        if self.draw.focus is CasePart.RARE_KIND:
            self._spread(ordinary)
            return
        showing = [each for each in sessions if not keys.isdisjoint(it.key for it in each)]
        self._take(showing, self.draw.focus, ceil(limit / 2), keys)
        if taken := len(self.cases):
            self._take(
                ordinary, CasePart.ORDINARY, min(max(taken, _FEWEST_ORDINARY), limit - taken)
            )

    def _spread(self, sessions: list[_Traces]) -> None:
        """Take a random half, and then the other from whichever kind has the fewest."""
        limit = self.draw.limit
        sessions = sessions[: max(_MOST_GROUPED, _READS_A_CASE * limit)]
        firsts = (conversation_of(self.session, each[0]) for each in sessions)
        kinds = request_kinds(firsts) if len(sessions) > limit else []
        if len(set(kinds)) < 2:
            self._take(sessions, CasePart.ORDINARY, limit)
            return
        read = self._take(sessions, CasePart.ORDINARY, ceil(limit / 2))
        counts, ranks = Counter(kinds[:read]), []
        for kind in kinds[read:]:
            counts[kind] += 1
            ranks.append(counts[kind])
        rarest_first = sorted(zip(ranks, sessions[read:], strict=True), key=lambda it: it[0])
        self._take([it for _, it in rarest_first], CasePart.RARE_KIND, limit - len(self.cases))

    def _take(
        self, sessions: Sequence[_Traces], part: CasePart, count: int, keys: Collection[int] = ()
    ) -> int:
        """Add up to so many cases, which hold one of `keys` if given. Return the sessions read."""
        # Every request repeats the instructions and tools, which are masked only once.
        mask = lru_cache(masker_for(self.session, self.agent.project_id).__call__)
        until = len(self.cases) + count
        share, read = ceil(count / max(len(sessions), 1)), 0
        for traces in sessions[: _READS_A_CASE * count]:
            if len(self.cases) >= until:
                break
            read += 1
            if keys:
                last = max(at for at, trace in enumerate(traces) if trace.key in keys)
                traces = traces[: last + 1][-_MOST_TRACES_A_SESSION:]
            runs = [(it, spans_of(self.session, it)) for it in traces[:_MOST_TRACES_A_SESSION]]
            found = cases_of_session(runs, mask, part)
            used = {trace.key for each in found for trace in each.traces}
            self.without_input += [trace for trace, _ in runs if trace.key not in used]
            marked = {fingerprint(each.case.input): each for each in found}
            if not any(mark in self.barred for mark in marked):
                new = [
                    (mark, each)
                    for mark, each in marked.items()
                    if mark not in self.cases
                    and (not keys or any(trace.key in keys for trace in each.traces))
                ]
                self.cases.update(new[: min(share, until - len(self.cases))])
        return read

    def require_cases(self) -> None:
        """Raise InvalidInput with the reason if no case was drawn."""
        name, draw = self.agent.name, self.draw
        within = " in that time" if draw.since or draw.until else ""
        if self.cases:
            return
        if not self.total:
            raise InvalidInput(
                f"{name} has no finished trace{within}. "
                f"{NextStep.SEND_TRACES.link('Send or import some')}, and "
                f"{NextStep.SET_SELECTOR.link('check which traces are its own')}."
            )
        if not self.without_input:
            raise InvalidInput(
                f"The {counted(self.total, 'finished trace')} of {name}{within} hold no "
                f"{PART_NAMES[draw.focus]}."
            )
        raise NoContent(
            f"None of the {counted(len(self.without_input), 'trace')} of {name} that were read "
            f"holds its input. {self._advice()}".rstrip()
        )

    def notes(self, cases: Sequence[NewCase]) -> list[str]:
        """Return notes on the mix, and on the traces that gave no case."""
        notes, focus = [], self.draw.focus
        drawn = sum(case.part is focus for case in cases)
        if focus is not CasePart.RARE_KIND:
            notes.append(
                f"{PART_NAMES[focus].capitalize()} are {drawn:,} of the "
                f"{counted(len(cases), 'case')} drawn, and {self.in_focus:,} of the "
                f"{counted(self.total, 'trace')}. The other cases are ordinary runs."
            )
        elif drawn:
            notes.append(
                f"Of the {counted(len(cases), 'case')} drawn from {counted(self.total, 'trace')}, "
                f"{drawn:,} were chosen to cover {PART_NAMES[focus]}. The others are ordinary runs."
            )
        if self.without_input:
            left_out = counted(len(self.without_input), "trace")
            notes.append(f"{left_out} held no whole input. {self._advice()}".rstrip())
        return notes

    def _advice(self) -> str:
        return conversation_of(self.session, self.without_input[0]).missing_content or ""


class NoContent(InvalidInput):
    """An agent's traces hold no inputs. The message names the setting that records them."""


def dataset_from_traces(session: Session, asked: TraceDraw, author: str | None = None) -> Dataset:
    """Store a dataset of cases from an agent's finished traces. Raises InvalidInput."""
    agent = Agent.get(session, asked.agent_id)
    if asked.issue_id:
        require_own_issue(session, agent, asked.issue_id)
    draw = replace(_with_threshold(session, agent, asked), last_trace_key=_last_key(session, agent))
    drawing = _Drawing(session, agent, draw)
    drawing.run()
    drawing.require_cases()
    found, cited = list(drawing.cases.values()), _cited(session, draw)
    cases, tool_notes = with_offered_tools([each.case for each in found])
    # Proposers read the issue's diagnosis, so the traces behind it cannot be in the holdout.
    placed = [Split.TRAIN if each.holds_any(cited) else None for each in found]
    name = f"Traces of {agent.name}{_NAME_ENDINGS.get(draw.focus, '')}"
    notes = [*drawing.notes(cases), *tool_notes]
    dataset = store_dataset(
        session, agent.project_id, name, cases, notes, author=author, draw=draw, placed=placed
    )
    cite(session, agent.project_id, dataset, (it.trace_id for each in found for it in each.traces))
    return dataset


def with_fresh_holdout(session: Session, dataset: Dataset, author: str | None = None) -> Dataset:
    """Store a version with the same training and validation cases, and a holdout of new traces.

    No case of that holdout, nor a near-duplicate or another of its session, was seen before.
    Raises InvalidInput if there are too few.
    """
    if not (earlier := dataset.draw):
        raise InvalidInput(f"{dataset.name} was not drawn from traces, so they give it no holdout.")
    agent, own = Agent.get(session, earlier.agent_id), all_cases(session, dataset)
    current = newest_in_use(session, dataset)
    kept = [case for case in all_cases(session, current) if case.split is not Split.HOLDOUT]
    seen = searched_inputs(session) | {case.fingerprint: case.input for case in [*own, *kept]}
    barred = {*seen, *(each.fingerprint for each in current.corrections if each.is_removed)}
    size = dataset.split_counts[Split.HOLDOUT]
    draw = replace(earlier, until=None, last_trace_key=_last_key(session, agent))
    drawing = _Drawing(session, agent, replace(draw, limit=max(size, draw.limit * 2 // 5)), barred)
    drawing.run(*_arrived_after(agent, earlier.last_trace_key or 0))
    found = _unseen(drawing.cases, seen, _cited(session, draw))
    if len(found) < (least := max(ceil(size / 2), 1)) or (
        draw.focus is not CasePart.RARE_KIND and all(it.case.part is not draw.focus for it in found)
    ):
        among = "" if draw.focus is CasePart.RARE_KIND else f", with {PART_NAMES[draw.focus]}"
        raise InvalidInput(
            f"The {counted(drawing.total, 'trace')} that arrived since {dataset.name} was drawn "
            f"gave {counted(len(found), 'new case')}, and a fresh holdout needs {least:,}{among}."
            + (" An assessment finds those among new traces." if draw.issue_id else "")
        )
    fresh, tool_notes = with_offered_tools([each.case for each in found])
    notes = [*drawing.notes(fresh), *tool_notes]
    stored = _with_holdout(session, dataset, fresh, draw=draw, notes=notes, author=author)
    cite(session, agent.project_id, stored, (it.trace_id for each in found for it in each.traces))
    return stored


def _with_holdout(
    session: Session, dataset: Dataset, fresh: list[NewCase], notes: list[str], **changes: Any
) -> Dataset:
    current = newest_in_use(session, dataset, lock=True)
    earlier = all_cases(session, current)
    held = {case.fingerprint: case for case in earlier if case.split is Split.HOLDOUT}
    marks = [fingerprint(case.input) for case in fresh]
    if held.keys() == set(marks):
        return current
    kept = [case for case in earlier if case.split is not Split.HOLDOUT]
    # One that an earlier fresh holdout had too keeps what people did to it.
    holdout = [
        NewCase.like(held[mark]) if mark in held else case
        for mark, case in zip(marks, fresh, strict=True)
    ]
    taken = f"{counted(len(fresh), 'case')} from traces that arrived later"
    notes = [f"Its holdout is fresh: {taken}.", *notes]
    version = next_version(
        current, summary=f"Took a fresh holdout of {taken}.", notes=notes, **changes
    )
    placed = [*(case.split for case in kept), *[Split.HOLDOUT] * len(fresh)]
    return store_version(session, version, [*map(NewCase.like, kept), *holdout], earlier, placed)


def _unseen(
    cases: dict[str, TraceCase], seen: dict[str, object], cited: set[str]
) -> list[TraceCase]:
    """Return the cases of the sessions that hold no near-duplicate of a seen case."""
    reworded = earlier_versions({mark: each.case.input for mark, each in cases.items()}, seen)
    spoilt = {
        _session_of(each.traces[0])
        for mark, each in cases.items()
        if mark in reworded or each.holds_any(cited)
    }
    return [each for each in cases.values() if _session_of(each.traces[0]) not in spoilt]


def _window(agent: Agent, draw: TraceDraw) -> list[ColumnElement[bool]]:
    return [
        Trace.project_id == agent.project_id,
        agent.effective_selector.condition(),
        Trace.complete.is_(True),
        *([Trace.dated_at >= draw.since] if draw.since else []),
        *([Trace.dated_at < draw.until] if draw.until else []),
    ]


def _focus(draw: TraceDraw) -> ColumnElement[bool]:
    if draw.issue_id:
        found = select(Occurrence.trace_id).filter_by(issue_id=draw.issue_id, withdrawn=False)
        reviewed = select(Review.trace_key).filter_by(issue_id=draw.issue_id)
        shows = or_(Trace.trace_id.in_(found), Trace.key.in_(reviewed.filter_by(recurs=True)))
        return shows & Trace.key.not_in(reviewed.filter_by(recurs=False, reviewer="person"))
    if draw.score_key:
        is_low: ColumnElement[bool] = Trace.scores[draw.score_key].as_float() < draw.below
        return is_low
    has_error = or_(Trace.status == SpanStatus.ERROR, Trace.error_spans + Trace.tool_errors > 0)
    return has_error if draw.errors else false()


def _arrived_after(agent: Agent, key: int) -> list[ColumnElement[bool]]:
    """Return the conditions that a trace, and every other of its session, arrived after one."""
    other = aliased(Trace)
    begun = select(other.session_id).where(
        other.project_id == agent.project_id, other.key <= key, other.session_id.is_not(None)
    )
    return [Trace.key > key, or_(Trace.session_id.is_(None), Trace.session_id.not_in(begun))]


def _with_threshold(session: Session, agent: Agent, draw: TraceDraw) -> TraceDraw:
    """Return the draw with the score that counts as low, which by default is an assessment's."""
    if not draw.score_key or draw.below is not None:
        return draw
    newest = select(Trace.scores).where(*_window(agent, draw)).order_by(Trace.key.desc())
    scores = session.scalars(newest.limit(_MOST_TRACES)).all()
    if not (values := [each[draw.score_key] for each in scores if draw.score_key in each]):
        keys = first_of(sorted({key for each in scores for key in each}), 10) or "none"
        raise InvalidInput(f"No trace of {agent.name} has that score. Their scores are: {keys}.")
    if (below := score_floor(draw.score_key, values)) is None:
        raise InvalidInput(f"A low {draw.score_key} may be no fault. Say with `below` what is low.")
    return replace(draw, below=below)


def _last_key(session: Session, agent: Agent) -> int | None:
    return session.scalar(select(func.max(Trace.key)).filter_by(project_id=agent.project_id))


def _cited(session: Session, draw: TraceDraw) -> set[str]:
    diagnosis = Issue.get(session, draw.issue_id).diagnosis if draw.issue_id else None
    return {span.trace_id for span in diagnosis.spans} if diagnosis else set()


def _session_of(trace: Trace) -> tuple[bool, str]:
    return bool(trace.session_id), trace.session_id or trace.trace_id


def _sessions(traces: Iterable[Trace]) -> list[_Traces]:
    """Return each session's traces by time. Sessions are in hash order, which is a fair sample."""
    sessions = defaultdict(list)
    for trace in sorted(traces, key=lambda it: (it.dated_at, it.key)):
        sessions[_session_of(trace)].append(trace)
    return [sessions[key] for key in sorted(sessions, key=digest)]
