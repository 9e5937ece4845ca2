from .bugs import Bug as Bug, read_bug as read_bug
from .evidence import MOST_REPAIRS as MOST_REPAIRS
from .guardrails import Guardrails as Guardrails, QualityGuard as QualityGuard
from .job import NeedsSetup as NeedsSetup, NotFixed as NotFixed, RepairContext as RepairContext
from .records import (
    freeze_check as freeze_check,
    record_failure as record_failure,
    record_repair as record_repair,
)
from .repairing import Repairer as Repairer
from .reproduction import reproduce as reproduce
from .requests import (
    brain_for as brain_for,
    require_own_issue as require_own_issue,
    require_repairable as require_repairable,
)
