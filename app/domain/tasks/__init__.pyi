from .budget import (
    BudgetSpent as BudgetSpent,
    Funds as Funds,
    Limits as Limits,
    Reservation as Reservation,
)
from .events import record_event as record_event
from .execution import Body as Body, execute as execute
from .inputs import (
    DetectInput as DetectInput,
    DraftCasesInput as DraftCasesInput,
    EvaluateInput as EvaluateInput,
    GoInput as GoInput,
    ModelTestInput as ModelTestInput,
    NoInput as NoInput,
)
from .lease import LeaseLost as LeaseLost
from .lifecycle import move as move, submit as submit
from .meter import Meter as Meter
from .metered_brain import (
    MeteredBrain as MeteredBrain,
    ToolsRefused as ToolsRefused,
    open_brain as open_brain,
)
from .model_requests import check_models as check_models
from .models import (
    GOING as GOING,
    Action as Action,
    CallKind as CallKind,
    Schedule as Schedule,
    Step as Step,
    Task as Task,
    TaskEvent as TaskEvent,
    TaskState as TaskState,
)
from .pricing import (
    allow_unpriced_request as allow_unpriced_request,
    allow_unseen_spend as allow_unseen_spend,
    asked_price as asked_price,
    require_prices as require_prices,
)
from .publishing import (
    BROKER_ERRORS as BROKER_ERRORS,
    publish_after_commit as publish_after_commit,
    waiting_messages as waiting_messages,
)
from .pulses import (
    BEAT as BEAT,
    forget_the_dead as forget_the_dead,
    living as living,
    pulse as pulse,
)
from .questions import NeedsInput as NeedsInput, Question as Question, answer_step as answer_step
from .run import Paid as Paid, TaskRun as TaskRun
from .schedules import start_due as start_due
from .sweeper import sweep as sweep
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
    ROUTINE as ROUTINE,
    WORKFLOWS as WORKFLOWS,
    Input as Input,
    Result as Result,
    Workflow as Workflow,
    celery_name as celery_name,
)
