from .batch_worker import BatchRun as BatchRun, work_on_batch as work_on_batch
from .batches import BATCH as BATCH, Batch as Batch, Batches as Batches
from .budget import (
    BudgetSpent as BudgetSpent,
    Funds as Funds,
    Limits as Limits,
    Meter as Meter,
    Reservation as Reservation,
)
from .execution import Body as Body, execute as execute
from .inputs import (
    AssessInput as AssessInput,
    CycleInput as CycleInput,
    DetectInput as DetectInput,
    DraftCasesInput as DraftCasesInput,
    EvaluateInput as EvaluateInput,
    FixInput as FixInput,
    GoInput as GoInput,
    ModelTestInput as ModelTestInput,
    NoInput as NoInput,
    NotifyInput as NotifyInput,
    ObserveInput as ObserveInput,
    ProposalTrialInput as ProposalTrialInput,
    PullInput as PullInput,
    PullRequestInput as PullRequestInput,
    SampledTrace as SampledTrace,
    ScoreProductionInput as ScoreProductionInput,
)
from .lifecycle import (
    BROKER_ERRORS as BROKER_ERRORS,
    answer_task as answer_task,
    cancel_task as cancel_task,
    discard_task as discard_task,
    move as move,
    open_question as open_question,
    pause_task as pause_task,
    publish_after_commit as publish_after_commit,
    record_event as record_event,
    resume_task as resume_task,
    submit as submit,
    waiting_messages as waiting_messages,
)
from .metered_brain import (
    MeteredBrain as MeteredBrain,
    ToolsRefused as ToolsRefused,
    check_models as check_models,
    open_brain as open_brain,
)
from .models import (
    GOING as GOING,
    Action as Action,
    CallKind as CallKind,
    Question as Question,
    Schedule as Schedule,
    Step as Step,
    Task as Task,
    TaskEvent as TaskEvent,
    TaskState as TaskState,
    answer_step as answer_step,
)
from .periodic import start_due_schedules as start_due_schedules, sweep as sweep
from .preview import (
    BrainPreview as BrainPreview,
    NeedsModel as NeedsModel,
    TaskPreview as TaskPreview,
)
from .pricing import (
    allow_unpriced_request as allow_unpriced_request,
    allow_unseen_spend as allow_unseen_spend,
    asked_price as asked_price,
    require_prices as require_prices,
)
from .pulses import (
    BEAT as BEAT,
    PULSE_LIFETIME as PULSE_LIFETIME,
    delete_old_pulses as delete_old_pulses,
    pulse as pulse,
    recent_pulses as recent_pulses,
    why_incompatible as why_incompatible,
)
from .run import LeaseLost as LeaseLost, NeedsInput as NeedsInput, Paid as Paid, TaskRun as TaskRun
from .workflows import (
    ASSESS as ASSESS,
    CYCLE as CYCLE,
    DETECT as DETECT,
    DRAFT_CASES as DRAFT_CASES,
    EVALUATE as EVALUATE,
    FIX as FIX,
    MODEL_TEST as MODEL_TEST,
    NOTIFY as NOTIFY,
    OBSERVE as OBSERVE,
    OPTIMIZE as OPTIMIZE,
    PROPOSAL_TRIAL as PROPOSAL_TRIAL,
    PULL as PULL,
    PULL_REQUEST as PULL_REQUEST,
    ROUTINE as ROUTINE,
    SCORE_PRODUCTION as SCORE_PRODUCTION,
    WORKFLOWS as WORKFLOWS,
    Input as Input,
    Result as Result,
    Workflow as Workflow,
    celery_name as celery_name,
)
