"""What an evaluator and a task's result keep of a draft."""

from dataclasses import asdict

from app.core.database import Json
from app.domain.drafting.case_files import Cases
from app.domain.drafting.draft import Draft, Part
from app.domain.drafting.runners import Runner
from app.domain.evaluation.models import Evaluator
from app.scanner.config import AgentConfig
from app.scanner.config_text import table_text


def draft_record(draft: Draft, runner: Runner, cases: Cases) -> Json | None:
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
