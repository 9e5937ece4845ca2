from .attempts import (
    AttemptLog as AttemptLog,
    AttemptStore as AttemptStore,
    TaskAttempts as TaskAttempts,
)
from .breakdown import (
    pass_rates as pass_rates,
    results_by_tag as results_by_tag,
    run_scores as run_scores,
)
from .ci_gate import Ruling as Ruling, rule as rule
from .code import (
    AgentCode as AgentCode,
    Files as Files,
    pack_files as pack_files,
    unpack_files as unpack_files,
)
from .comparison import (
    LEAST_COVERAGE as LEAST_COVERAGE,
    Pair as Pair,
    PairedComparison as PairedComparison,
    Scores as Scores,
    fewest_units as fewest_units,
    gain_of as gain_of,
    means as means,
    quality_guardrail as quality_guardrail,
)
from .editing import (
    Editor as Editor,
    code_room as code_room,
    longest_code_reply as longest_code_reply,
    open_editor as open_editor,
)
from .gates import (
    CandidateRefused as CandidateRefused,
    Gates as Gates,
    Prompts as Prompts,
    open_slots as open_slots,
    require_no_customer_words as require_no_customer_words,
    require_sound_prompt as require_sound_prompt,
)
from .models import (
    Attempt as Attempt,
    AttemptStatus as AttemptStatus,
    CaseMeasures as CaseMeasures,
    CodeEdit as CodeEdit,
    ContenderRecord as ContenderRecord,
    Means as Means,
    Swap as Swap,
    Undecided as Undecided,
    ValidationMeans as ValidationMeans,
)
from .rewriting import (
    DATA_NOTICE as DATA_NOTICE,
    NamedText as NamedText,
    Rewrite as Rewrite,
    RewriteRequest as RewriteRequest,
    UnusableReply as UnusableReply,
    rewrite_prompt as rewrite_prompt,
)
from .screening import (
    SecondOpinion as SecondOpinion,
    ask_for_review as ask_for_review,
    needs_review as needs_review,
    require_no_veto as require_no_veto,
    screen_edit as screen_edit,
)
