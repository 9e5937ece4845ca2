"""Refuses cases that expect a tool which the agent does not have, before the agent is paid for."""

import difflib
import re
from collections.abc import Sequence

from sqlalchemy import select

from app.conversations import is_handoff, is_same_tool
from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.text import first_of, shorten
from app.domain.datasets import Case
from app.domain.drafting.draft import EvaluatorDraft
from app.domain.drafting.tools import ToolSurvey
from app.domain.drafting.write_tools import find_tools
from app.domain.evaluation import TOOLS_SCORER, Evaluation
from app.scanner import is_test
from app.syntax import language_of

_MOST_NAMES = 30


def require_expected_tools(draft: EvaluatorDraft, evaluation: Evaluation, case: Case) -> None:
    """Raise InvalidInput if the agent surely lacks an expected tool, and say so where in doubt.

    Tools that its code does not show are learnt from a dry run on the case, which costs nothing.
    """
    if evaluation.config.scorer != TOOLS_SCORER:
        return
    survey, origins = find_tools(draft.source, draft.agent), _expected_names(case)
    if not _unknown(list(origins), survey, []):
        return
    offered = evaluation.dry_run(case).offered or []
    unknown = _unknown(list(origins), survey, offered)
    absent = _unmentioned(draft, unknown)
    is_sure = bool(absent) and _shows_all_tools(survey, offered)
    # A name in the code of an agent that shows no tools at all is one that it reports by itself.
    if not (doubtful := absent or (unknown if _known(survey, offered) else [])):
        return
    name = doubtful[0]
    known = [*_known(survey, offered), *evaluation.config.write_tools]
    close = difflib.get_close_matches(name, known, n=1, cutoff=0.5)
    hints = [f"Did you mean {close[0]}?"] if close else []
    problem = f"{origins[name]}, expects a call of {shorten(name, 100)}"
    if is_sure:
        tools = [each for each in _known(survey, offered) if each not in survey.outputs]
        hints.append(f"Its tools are: {first_of(tools, _MOST_NAMES)}.")
        raise InvalidInput(
            " ".join([f"{problem}, which is no tool of the agent.", *hints, "No case was run."])
        )
    doubt = f"{problem}, which Ratchet did not find among the agent's tools."
    draft.task.announce("unknown expected tool", " ".join([doubt, *hints]))


def _shows_all_tools(survey: ToolSurvey, offered: Sequence[str]) -> bool:
    """Return whether the code and the first request name every tool that a run can reach."""
    if survey.writes and not survey.is_incomplete:
        return True
    # The first request may be a router's, and the tools that come at run time another agent's.
    hands_off = len(survey.agents) > 1 or any(
        "transfer" in name or "handoff" in name for name in offered
    )
    shown = [name for name in _unknown(offered, survey, []) if not name.startswith("final_")]
    # A schema without a function of its name, as a hand-written tool loop has, hides no other tool.
    offers_all = bool(survey.writes) and survey.writes.keys() <= set(offered)
    return (bool(shown) or offers_all) and not hands_off


def _known(survey: ToolSurvey, offered: Sequence[str]) -> list[str]:
    names = [*offered, *survey.writes, *survey.agent_tools, *survey.outputs]
    return [name for name in dict.fromkeys(names) if "`" not in name]


def _unknown(names: Sequence[str], survey: ToolSurvey, offered: Sequence[str]) -> list[str]:
    known = _known(survey, offered)
    return [
        name
        for name in names
        if not (any(is_same_tool(each, name) for each in known) or is_handoff(name, survey.agents))
    ]


def _expected_names(case: Case) -> dict[str, str]:
    """Return each tool that the case's dataset expects, with the first case that does."""
    expecting = select(Case.expected_tools, Case.origin).filter_by(dataset_id=case.dataset_id)
    origins: dict[str, str] = {}
    with transaction() as session:
        for calls, origin in session.execute(expecting.order_by(Case.position)):
            for call in calls or ():
                origins.setdefault(call["name"], origin)
    return origins


def _unmentioned(draft: EvaluatorDraft, names: list[str]) -> list[str]:
    """Return the names that stand nowhere in the project's code. The scan may miss a tool there."""
    for path in draft.source.paths:
        if names and language_of(path) and not is_test(path):
            words = set(re.findall(r"[\w-]+", draft.text_of(path)))
            names = [name for name in names if name not in words]
    return names
