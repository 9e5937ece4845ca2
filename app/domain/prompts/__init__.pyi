from .models import (
    PromptVersion as PromptVersion,
    RegisteredAgent as RegisteredAgent,
    VersionState as VersionState,
)
from .registry import active_prompt as active_prompt, diff_of as diff_of, revision_of as revision_of
from .slugs import (
    find_agent as find_agent,
    find_agents as find_agents,
    find_or_add_agents as find_or_add_agents,
    join as join,
    lock_member as lock_member,
    member_of as member_of,
    name_all as name_all,
    slugify as slugify,
)
