from .addressing import (
    known_agent as known_agent,
    named_agent as named_agent,
    named_or_new_agents as named_or_new_agents,
)
from .briefs import Brief as Brief, brief_for as brief_for, why_not_now as why_not_now
from .copying import (
    adopted as adopted,
    copy_events as copy_events,
    uncopied_since as uncopied_since,
)
from .decisions import catch_up as catch_up
from .escalations import record_health as record_health
from .events import AgentEvent as AgentEvent, store_events as store_events
from .external_registry import Unconfirmed as Unconfirmed
from .follow_up import due_for_follow_up as due_for_follow_up, follow_up as follow_up
from .health import (
    WINDOW as WINDOW,
    Health as Health,
    count_by_status as count_by_status,
    current_health as current_health,
    is_recent as is_recent,
)
from .models import (
    OPEN as OPEN,
    Cycle as Cycle,
    Escalation as Escalation,
    HealthRecord as HealthRecord,
    HealthStatus as HealthStatus,
    Proposal as Proposal,
    ProposalOutcome as ProposalOutcome,
    ProposalState as ProposalState,
)
from .proposals import add_proposal as add_proposal, present as present, untested as untested
from .rewriting import rewrite as rewrite
from .scheduling import start_due_cycle as start_due_cycle, take_the_brain as take_the_brain
from .signals import FAILED as FAILED, REWARD as REWARD, read_signals as read_signals
from .trials import settle_trials as settle_trials, under_test as under_test
from .versions import hidden_low_rewards as hidden_low_rewards
