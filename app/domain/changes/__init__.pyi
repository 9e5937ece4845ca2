from .attempts import AttemptStore as AttemptStore, TaskAttempts as TaskAttempts
from .ci_gate import Ruling as Ruling, rule as rule
from .code import Code as Code, Files as Files, packed as packed, unpacked as unpacked
from .comparison import (
    LEAST_COVERAGE as LEAST_COVERAGE,
    Means as Means,
    Pair as Pair,
    PairedComparison as PairedComparison,
    Scores as Scores,
    fewest_units as fewest_units,
    gain_of as gain_of,
    means as means,
    quality_guardrail as quality_guardrail,
)
from .editing import (
    Editor as Editor,
    code_room as code_room,
    longest_code_reply as longest_code_reply,
    open_editor as open_editor,
    with_rules as with_rules,
)
from .gates import (
    CandidateRefused as CandidateRefused,
    Gates as Gates,
    Prompts as Prompts,
    open_slots as open_slots,
    require_allowed as require_allowed,
)
from .models import Attempt as Attempt, AttemptStatus as AttemptStatus
from .rewriting import (
    Adviser as Adviser,
    UnusableReply as UnusableReply,
    rewrite_prompt as rewrite_prompt,
)
from .screening import (
    ask_for_review as ask_for_review,
    needs_review as needs_review,
    require_fair as require_fair,
    require_no_veto as require_no_veto,
    require_same_measure as require_same_measure,
)
