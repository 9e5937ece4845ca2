from .access import (
    EXAMPLE_URLS as EXAMPLE_URLS,
    SELF_HOSTED as SELF_HOSTED,
    BrainChoice as BrainChoice,
    BrainFields as BrainFields,
    HostedAccess as HostedAccess,
    chosen_brain as chosen_brain,
    or_stored as or_stored,
    sealed_brain as sealed_brain,
)
from .client import ModelClient as ModelClient
from .endpoint import (
    DEFAULT_URLS as DEFAULT_URLS,
    Endpoint as Endpoint,
    RequestBudget as RequestBudget,
    allowance as allowance,
    model_variables as model_variables,
)
from .prices import Price as Price, cost_of as cost_of, stated_prices as stated_prices
from .profile import ModelProfile as ModelProfile, profile_of as profile_of
from .reply import (
    PROBE as PROBE,
    PROBE_TOKENS as PROBE_TOKENS,
    Answerer as Answerer,
    BrainReply as BrainReply,
    Busy as Busy,
    Message as Message,
    RequestRefused as RequestRefused,
    Unreachable as Unreachable,
    rewrite_among_fences as rewrite_among_fences,
)
