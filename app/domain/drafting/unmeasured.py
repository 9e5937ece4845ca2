"""Stops or asks before the first run, when cases expect what Ratchet does not measure."""

from sqlalchemy import or_, select

from app.core.database import transaction
from app.core.errors import InvalidInput
from app.core.text import counted
from app.domain.datasets import Case, Dataset
from app.domain.drafting.draft import EvaluatorDraft
from app.domain.tasks import Question

_NOT_RUN = "The agent was not run."


def require_measurable(draft: EvaluatorDraft, dataset: Dataset) -> None:
    has_details = or_(*(it.is_not(None) for it in (Case.turns, Case.user, Case.expected_tools)))
    with transaction() as session:
        of_dataset = select(Case).where(Case.dataset_id == dataset.id, has_details)
        cases = session.scalars(of_dataset.order_by(Case.position)).all()

    def problem(some: list[Case], what: str) -> str:
        return f"{dataset.name} has {counted(len(some), 'case')} {what} (first: {some[0].origin})."

    if scripted := [case for case in cases if case.needs_several_runs]:
        raise InvalidInput(
            f"{problem(scripted, 'with scripted `turns` or a simulated `user`')} Ratchet does not "
            f"run conversations yet. {_NOT_RUN} Remove those cases, or give each as a "
            "recorded chat with the assistant's earlier replies."
        )
    if not (with_tools := [case for case in cases if case.expected_tools]):
        return
    if only_tools := [case for case in cases if case.expected is None and not case.assertions]:
        raise InvalidInput(
            f"{problem(only_tools, 'with `expected_tools` and no expected answer')} Ratchet does "
            f"not score tool calls yet. {_NOT_RUN} Add their answers, or remove those cases."
        )
    if draft.last and draft.last.dataset_id == dataset.id:
        return
    text = f"{problem(with_tools, 'with `expected_tools`')} Ratchet does not score tool calls yet."
    choices = {"yes": "Measure the final answers alone", "no": "End this task"}
    if draft.task.ask(Question("tool calls", f"{text} Go on?", choices)) == "no":
        raise InvalidInput(f"{text} {_NOT_RUN}")
