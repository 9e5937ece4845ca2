"""What an evaluator and a task's result keep of a draft."""

from app.config import table_text
from app.domain.drafting.case_files import Cases
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.drafting.runners import RunnerChoice
from app.domain.evaluation import DraftRecord, Evaluator, KeptRunner
from app.integrations.case_files import ColumnChoice
from schemas.task_results import DraftedSetup


def draft_record(draft: EvaluatorDraft, runner: RunnerChoice, cases: Cases) -> DraftRecord | None:
    """For `Evaluator.draft`: the files, and what spares the next Go a question or a paid call."""
    if not draft.parts and not cases.columns:
        return None
    kept = KeptRunner(runner.origin, runner.run, runner.callable, runner.model)
    return DraftRecord(
        files=runner.files,
        parts={part.value: draft.parts[part] for part in Part if part in draft.parts},
        runner=kept if runner.is_worth_keeping else None,
        consent=draft.consent,
        columns=ColumnChoice(**cases.columns) if cases.columns else None,
        labels_of=cases.labels_of,
    )


def how_to_keep(name: str, evaluator: Evaluator) -> DraftedSetup | None:
    """For a task's result. With these files and this table committed, nothing is drafted."""
    record = evaluator.draft
    if not record or not record.parts:
        return None
    table = table_text(name, evaluator.config)
    return DraftedSetup(record.parts, record.files, table)
