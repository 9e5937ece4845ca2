from .bindings import BindingEdit as BindingEdit, add_agent as add_agent, edit_agent as edit_agent
from .detection import (
    scan_source as scan_source,
    slot_texts as slot_texts,
    store_agents as store_agents,
)
from .matching import is_same_name as is_same_name
from .models import (
    Agent as Agent,
    AgentOrigin as AgentOrigin,
    BoundSlot as BoundSlot,
    agents_of as agents_of,
    current_agent_id as current_agent_id,
    is_owned as is_owned,
)
