from .dependencies import Dependencies as Dependencies
from .dialogue import SIMULATOR_FAILED as SIMULATOR_FAILED
from .differences import FirstDifference as FirstDifference, first_difference as first_difference
from .dry_run import DryRun as DryRun, cut_off as cut_off
from .environment import Environment as Environment, prefaced as prefaced
from .gateway.server import Gateway as Gateway
from .grants import (
    TRACING_OFF as TRACING_OFF,
    Copies as Copies,
    with_env_files as with_env_files,
    write_files as write_files,
)
from .installation import InstallationFailed as InstallationFailed
from .layout import ProjectLayout as ProjectLayout
from .models import RolloutRow as RolloutRow
from .prompt_filling import (
    THE_INPUT as THE_INPUT,
    split_attachments as split_attachments,
    unfilled_variables as unfilled_variables,
)
from .replay import changes_between as changes_between, lacked_a_result as lacked_a_result
from .rollout_store import (
    new_row as new_row,
    rollout_of as rollout_of,
    rollouts_by_id as rollouts_by_id,
    store_grades as store_grades,
    unmasked_output as unmasked_output,
    unpacked as unpacked,
)
from .rollouts import (
    BROKEN_MARK as BROKEN_MARK,
    NOT_RUN as NOT_RUN,
    Ending as Ending,
    HeldResult as HeldResult,
    ModelStep as ModelStep,
    ResultSource as ResultSource,
    Rollout as Rollout,
    ToolUse as ToolUse,
    Turn as Turn,
    added_messages as added_messages,
    combine_repeats as combine_repeats,
    conversation as conversation,
    tool_uses as tool_uses,
)
from .run_service import AgentIdentity as AgentIdentity
from .runner_pool import RunnerPool as RunnerPool
from .runners import (
    CappedModel as CappedModel,
    Runner as Runner,
    Version as Version,
    seems_hosted as seems_hosted,
)
from .sandboxing import (
    announce_missing_sandbox as announce_missing_sandbox,
    confinement as confinement,
    may_edit_code as may_edit_code,
)
from .substitution import substituted as substituted
from .transcripts import (
    calls_by_turn as calls_by_turn,
    summarise as summarise,
    transcript as transcript,
)
