from .actors import Actors as Actors, tool_name as tool_name
from .budget import (
    EvidenceBudgetFull as EvidenceBudgetFull,
    budget_of as budget_of,
    budget_problem as budget_problem,
    full_projects as full_projects,
    lock_evidence as lock_evidence,
    require_room as require_room,
)
from .clustering import (
    kinds_from_terms as kinds_from_terms,
    request_kinds as request_kinds,
    request_terms as request_terms,
)
from .conversation import (
    TraceConversation as TraceConversation,
    TracedCall as TracedCall,
    TracedMessage as TracedMessage,
    TracedStep as TracedStep,
    conversation_of as conversation_of,
    read_conversation as read_conversation,
)
from .deletion import (
    Deletion as Deletion,
    cite as cite,
    delete_before as delete_before,
    release as release,
)
from .destination import PROJECT_HEADER as PROJECT_HEADER, choose_project as choose_project
from .failures import (
    ending_errors as ending_errors,
    last_answer_ns as last_answer_ns,
    says_nothing as says_nothing,
)
from .gaps import (
    downtimes as downtimes,
    gaps_within as gaps_within,
    note_running as note_running,
    record_gap as record_gap,
)
from .models import (
    DEFAULT_BUDGET_BYTES as DEFAULT_BUDGET_BYTES,
    FAILED as FAILED,
    IDENTITIES as IDENTITIES,
    ROOT_DUE_AFTER as ROOT_DUE_AFTER,
    Citation as Citation,
    EvidenceBudget as EvidenceBudget,
    Gap as Gap,
    GapReason as GapReason,
    PeriodCitation as PeriodCitation,
    Selector as Selector,
    SpanRow as SpanRow,
    Trace as Trace,
    label as label,
)
from .reading import (
    TraceFilter as TraceFilter,
    find_traces as find_traces,
    get_trace as get_trace,
    outlines_of as outlines_of,
    reported_revisions as reported_revisions,
    spans_of as spans_of,
    spans_of_each as spans_of_each,
    trace_named as trace_named,
)
from .rereading import (
    awaits_rereading as awaits_rereading,
    reread_some_traces as reread_some_traces,
)
from .rows import query as query, trace_keys as trace_keys
from .storing import (
    IngestCounts as IngestCounts,
    store_batch as store_batch,
    store_logs as store_logs,
    store_scores as store_scores,
    store_spans as store_spans,
)
from .summary import unstored_traces as unstored_traces
from .tree import EVENT_SPAN_ID as EVENT_SPAN_ID, nested_spans as nested_spans, tree_of as tree_of
