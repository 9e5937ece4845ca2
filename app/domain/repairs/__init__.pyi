from .bugs import (
    Bug as Bug,
    brain_for as brain_for,
    read_bug as read_bug,
    require_repairable as require_repairable,
)
from .context import NeedsSetup as NeedsSetup, NotFixed as NotFixed, RepairContext as RepairContext
from .guardrails import Guardrails as Guardrails, QualityGuard as QualityGuard
from .repairing import (
    Repairer as Repairer,
    RepairOutcome as RepairOutcome,
    StoredCheck as StoredCheck,
    freeze_check as freeze_check,
    record_failure as record_failure,
    record_repair as record_repair,
)
from .reproduction import MOST_REPAIRS as MOST_REPAIRS, reproduce as reproduce
