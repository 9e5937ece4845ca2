from .arena import (
    BaselineUnscored as BaselineUnscored,
    SearchCases as SearchCases,
    SearchProblem as SearchProblem,
    SearchState as SearchState,
)
from .attempt_store import (
    TaskAttempts as TaskAttempts,
    attempts_of as attempts_of,
    finished_searches as finished_searches,
    forget_attempts as forget_attempts,
)
from .code import Code as Code
from .editing import (
    Editor as Editor,
    code_room as code_room,
    longest_code_reply as longest_code_reply,
    open_editor as open_editor,
    with_rules as with_rules,
)
from .explanations import NO_PROPOSAL as NO_PROPOSAL
from .file_gates import require_allowed as require_allowed
from .forecast import (
    Forecast as Forecast,
    described as described,
    forecast as forecast,
    unpriced_note as unpriced_note,
)
from .gaming.screening import require_fair as require_fair
from .gates import CandidateRefused as CandidateRefused, Gates as Gates, open_slots as open_slots
from .goals import (
    COST as COST,
    CUSTOM as CUSTOM,
    GOALS as GOALS,
    LATENCY as LATENCY,
    RELIABILITY as RELIABILITY,
    Goal as Goal,
)
from .means import LEAST_COVERAGE as LEAST_COVERAGE, Means as Means, means as means
from .models import Attempt as Attempt, AttemptStatus as AttemptStatus
from .objective import Objective as Objective, Pair as Pair, Rollouts as Rollouts
from .plan import Plan as Plan, least_calls as least_calls, make_plan as make_plan
from .proposers.swaps import require_swappable as require_swappable
from .recollection import PriorAttempts as PriorAttempts, setting_of as setting_of
from .reviews import ask_for_review as ask_for_review
from .search import Findings as Findings, search as search
from .turn import ProposerContext as ProposerContext, Workspace as Workspace
