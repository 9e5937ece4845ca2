from .agreement import (
    JudgeCheck as JudgeCheck,
    is_judge_refuted as is_judge_refuted,
    judge_check as judge_check,
)
from .basis import (
    basis_of as basis_of,
    describe_basis as describe_basis,
    describe_samples as describe_samples,
)
from .blind_review import (
    BlindPair as BlindPair,
    choose_side as choose_side,
    next_pair as next_pair,
    require_confirmation as require_confirmation,
    start_review as start_review,
    undo_choice as undo_choice,
)
from .breakdown import holdout_breakdown as holdout_breakdown
from .commits import add_commit as add_commit, commits_of as commits_of
from .delivery import (
    BranchState as BranchState,
    branch_state as branch_state,
    deliver_branch as deliver_branch,
    record_selection as record_selection,
)
from .fresh_results import record_failed_again as record_failed_again
from .holdout import count_use as count_use
from .lessons import write_lessons as write_lessons
from .models import Improvement as Improvement
from .probes import PROBE_JUDGEMENTS as PROBE_JUDGEMENTS
from .pull_requests import (
    PullRequestPlan as PullRequestPlan,
    open_pull_request as open_pull_request,
    plan_pull_request as plan_pull_request,
    token_for as token_for,
)
from .side_by_side import (
    COMPARING_JUDGEMENTS as COMPARING_JUDGEMENTS,
    compare_sides as compare_sides,
)
from .verification import unproven_revisions as unproven_revisions, verify as verify
