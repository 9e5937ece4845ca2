from .briefs import Brief as Brief, brief_for as brief_for, why_not_now as why_not_now
from .decisions import (
    Unconfirmed as Unconfirmed,
    activate_version as activate_version,
    approve_proposal as approve_proposal,
    note_lost_approval as note_lost_approval,
    reject_proposal as reject_proposal,
    roll_back_prompt as roll_back_prompt,
    sync_external_proposal as sync_external_proposal,
)
from .events import (
    AgentEvent as AgentEvent,
    copy_events as copy_events,
    find_or_add_external_agent as find_or_add_external_agent,
    known_agent as known_agent,
    named_agent as named_agent,
    named_or_new_agents as named_or_new_agents,
    store_events as store_events,
    uncopied_since as uncopied_since,
)
from .follow_up import due_for_follow_up as due_for_follow_up, record_follow_up as record_follow_up
from .health import (
    WINDOW as WINDOW,
    Health as Health,
    count_by_status as count_by_status,
    current_health as current_health,
    is_recent as is_recent,
    record_health as record_health,
)
from .history import histories_of as histories_of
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
from .proposals import (
    add_proposal as add_proposal,
    present_proposal as present_proposal,
    untested as untested,
)
from .rewriting import rewrite as rewrite
from .scheduling import (
    claim_proposing as claim_proposing,
    next_cycle_at as next_cycle_at,
    start_cycle as start_cycle,
    start_due_cycle as start_due_cycle,
)
from .signals import (
    AGENT_LABEL as AGENT_LABEL,
    REWARD as REWARD,
    read_events as read_events,
)
from .trials import settle_trials as settle_trials, under_test as under_test
from .versions import hidden_low_rewards as hidden_low_rewards
