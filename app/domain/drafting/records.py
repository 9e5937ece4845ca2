"""What an evaluator and a task's result keep of a draft."""

from dataclasses import asdict

from app.config import AgentConfig, table_text
from app.core.database import Json
from app.domain.drafting.case_files import Cases
from app.domain.drafting.draft import EvaluatorDraft, Part
from app.domain.drafting.runners import RunnerChoice
from app.domain.evaluation import Evaluator


def draft_record(draft: EvaluatorDraft, runner: RunnerChoice, cases: Cases) -> Json | None:
    """For `Evaluator.draft`: the files, and what spares the next Go a question or a paid call."""
    if not draft.parts and not cases.columns:
        return None
    kept = {name: value for name, value in asdict(runner).items() if name not in ("files", "entry")}
    return {
        "files": runner.files,
        "parts": {part.value: draft.parts[part] for part in Part if part in draft.parts},
        "runner": kept if runner.is_worth_keeping else None,
        "consent": draft.consent,
        "columns": cases.columns,
        "labels_of": cases.labels_of,
    }


def how_to_keep(name: str, evaluator: Evaluator) -> Json | None:
    """For a task's result. With these files and this table committed, nothing is drafted."""
    record = evaluator.draft or {}
    if not record.get("parts"):
        return None
    table = table_text(name, AgentConfig(**evaluator.config))
    return {"parts": record["parts"], "files": record["files"], "toml": table}
