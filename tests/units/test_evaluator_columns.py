"""An evaluator's JSON columns give back what was stored, also by an earlier release."""

import json

from app.config import AgentConfig
from app.domain.evaluation.models import DraftRecord, Evaluator, KeptRunner
from app.integrations.case_files.columns import ColumnChoice

COLUMNS = Evaluator.__table__.c


def test_whole_numbers_stay_whole_since_recorded_calls_and_swaps_use_their_text():
    kind = COLUMNS.config.type
    stored = kind.process_bind_param(AgentConfig(swaps={"a.py#N": [100, 0.5, True]}), None)
    config = kind.process_result_value(json.loads(json.dumps(stored)), None)
    assert json.dumps([config.timeout, config.swaps]) == '[60, {"a.py#N": [100, 0.5, true]}]'


def test_a_draft_without_consent_opens():
    stored = {
        "files": {"run.py": "pass"},
        "parts": {"runner": "Written."},
        "runner": {"origin": "Written.", "run": "python run.py", "is_worth_keeping": True},
        "columns": {"input": "question"},
        "labels_of": None,
    }
    assert COLUMNS.draft.type.process_result_value(stored, None) == DraftRecord(
        stored["files"],
        stored["parts"],
        KeptRunner("Written.", "python run.py"),
        columns=ColumnChoice(input="question"),
    )
