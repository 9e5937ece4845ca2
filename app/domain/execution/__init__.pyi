from .attachments import split_attachments as split_attachments
from .confinement import confinement as confinement
from .copies import Copies as Copies, write_files as write_files
from .dependencies import Dependencies as Dependencies
from .environment import Environment as Environment
from .gateway.server import Gateway as Gateway
from .installation import InstallationFailed as InstallationFailed
from .layout import ProjectLayout as ProjectLayout
from .model_calls import CappedModel as CappedModel
from .models import RolloutRow as RolloutRow
from .prompt_filling import THE_INPUT as THE_INPUT, unfilled_variables as unfilled_variables
from .rollout_store import (
    new_row as new_row,
    rollout_of as rollout_of,
    rollouts_by_id as rollouts_by_id,
    store_score as store_score,
    unmasked_output as unmasked_output,
    unpacked as unpacked,
)
from .rollouts import (
    BROKEN_MARK as BROKEN_MARK,
    NOT_RUN as NOT_RUN,
    Ending as Ending,
    Rollout as Rollout,
    joined as joined,
)
from .run_service import AgentIdentity as AgentIdentity
from .runner_pool import RunnerPool as RunnerPool, concurrency_of as concurrency_of
from .runners import Runner as Runner, Version as Version
from .sandbox_consent import (
    announce_missing_sandbox as announce_missing_sandbox,
    may_edit_code as may_edit_code,
)
from .steps import (
    ModelStep as ModelStep,
    ToolUse as ToolUse,
    added_messages as added_messages,
    conversation as conversation,
    tool_uses as tool_uses,
)
from .summaries import summarise as summarise
from .throttle import (
    OUTAGE_TRIES as OUTAGE_TRIES,
    TRIES as TRIES,
    Throttle as Throttle,
    retry_pause as retry_pause,
)
from .variables import with_env_files as with_env_files
