from .batch_runner import run_batch as run_batch
from .checks import (
    CheckRun as CheckRun,
    Example as Example,
    RegressionGuard as RegressionGuard,
    first_failure as first_failure,
    run_check as run_check,
)
from .dry_runs import (
    confirm_check as confirm_check,
    telling_dry_run as telling_dry_run,
    tools_with_code as tools_with_code,
)
from .evaluation import Evaluation as Evaluation
from .evaluators import (
    current_evaluator as current_evaluator,
    freeze_evaluator as freeze_evaluator,
    has_enough_cases as has_enough_cases,
    latest_evaluator as latest_evaluator,
    require_enough_cases as require_enough_cases,
)
from .models import (
    Consent as Consent,
    DraftRecord as DraftRecord,
    Evaluator as Evaluator,
    KeptRunner as KeptRunner,
)
from .opening import (
    dependencies_of as dependencies_of,
    open_environment as open_environment,
    open_evaluation as open_evaluation,
)
from .preflight import (
    PREFLIGHT_CALLS as PREFLIGHT_CALLS,
    explain_failure as explain_failure,
    forgetting_note as forgetting_note,
    noise_note as noise_note,
    require_working_agent as require_working_agent,
    why_changes_do_not_run as why_changes_do_not_run,
    why_input_does_not_arrive as why_input_does_not_arrive,
)
from .scorer_checks import (
    one_case_a_label as one_case_a_label,
    padded as padded,
    require_sound_scorer as require_sound_scorer,
    why_judge_cannot_compare as why_judge_cannot_compare,
)
from .scorers.assertions import is_settled_by_assertions as is_settled_by_assertions
from .scorers.catalogue import (
    NO_SCORER as NO_SCORER,
    TOOLS_SCORER as TOOLS_SCORER,
    answer_config as answer_config,
    label_scorer as label_scorer,
    pin_scorer as pin_scorer,
    scorer_name as scorer_name,
    scorer_needs_labels as scorer_needs_labels,
)
from .scorers.grade import Grade as Grade, quoted as quoted
from .scorers.json_text import json_values_in as json_values_in, read_json as read_json
from .scorers.judge import REFERENCE_RUBRIC as REFERENCE_RUBRIC, grade_run as grade_run
from .scorers.judge_model import JudgeModel as JudgeModel, got_no_reply as got_no_reply
from .scorers.mentions import asserted_labels as asserted_labels
from .scorers.numbers import is_one_number as is_one_number
from .simulated_user import USER_PROMPT as USER_PROMPT
