from .explanations import NO_PROPOSAL as NO_PROPOSAL
from .objective import (
    COST as COST,
    CUSTOM as CUSTOM,
    GOALS as GOALS,
    LATENCY as LATENCY,
    RELIABILITY as RELIABILITY,
    Goal as Goal,
    Objective as Objective,
    Rollouts as Rollouts,
)
from .plan import (
    Forecast as Forecast,
    Plan as Plan,
    describe_forecast as describe_forecast,
    forecast as forecast,
    least_calls as least_calls,
    make_plan as make_plan,
    unpriced_note as unpriced_note,
)
from .prior_attempts import (
    PriorAttempts as PriorAttempts,
    attempts_of as attempts_of,
    finished_searches as finished_searches,
    forget_attempts as forget_attempts,
    setting_of as setting_of,
)
from .problem import (
    EditingContext as EditingContext,
    ProposerContext as ProposerContext,
    SearchCases as SearchCases,
    SearchProblem as SearchProblem,
)
from .proposers.swaps import require_swappable as require_swappable
from .search import SearchResult as SearchResult, run_search as run_search
from .state import BaselineUnscored as BaselineUnscored, SearchState as SearchState
