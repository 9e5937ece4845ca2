from .models import (
    PromptVersion as PromptVersion,
    RegisteredAgent as RegisteredAgent,
    VersionState as VersionState,
)
from .registry import (
    active_prompt as active_prompt,
    add_prompt_version as add_prompt_version,
    diff_of as diff_of,
    get_prompt_version as get_prompt_version,
    make_active as make_active,
    require_active_prompt as require_active_prompt,
    revision_of as revision_of,
)
from .slugs import (
    assign_slugs as assign_slugs,
    find_agent as find_agent,
    find_agents as find_agents,
    find_or_add_agents as find_or_add_agents,
    lock_prompt as lock_prompt,
    mark_joined as mark_joined,
    registered_agent as registered_agent,
    slugify as slugify,
)
