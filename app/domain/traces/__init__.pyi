from .budget import (
    EvidenceBudgetFull as EvidenceBudgetFull,
    budget_of as budget_of,
    full_projects as full_projects,
    lock_evidence as lock_evidence,
    problem_of as problem_of,
    require_room as require_room,
)
from .citations import cite as cite, release as release
from .deletion import Deletion as Deletion, delete_before as delete_before
from .destination import PROJECT_HEADER as PROJECT_HEADER, choose_project as choose_project
from .driver import query as query
from .gaps import gaps_within as gaps_within, record_gap as record_gap
from .importing import store_batch as store_batch
from .models import (
    DEFAULT_BUDGET_BYTES as DEFAULT_BUDGET_BYTES,
    IDENTITIES as IDENTITIES,
    ROOT_DUE_AFTER as ROOT_DUE_AFTER,
    EvidenceBudget as EvidenceBudget,
    Gap as Gap,
    GapReason as GapReason,
    PeriodCitation as PeriodCitation,
    Selector as Selector,
    SpanRow as SpanRow,
    Trace as Trace,
    label as label,
)
from .nesting import nested as nested
from .outcome import IngestCounts as IngestCounts
from .packing import Packed as Packed, Rejected as Rejected, pack as pack
from .reading import get_trace as get_trace, spans_of as spans_of
from .rows import trace_keys as trace_keys
from .search import conditions_of as conditions_of, find_traces as find_traces
from .storing import store_scores as store_scores, store_spans as store_spans
from .summary import TraceSummary as TraceSummary
from .tree import EVENT_SPAN_ID as EVENT_SPAN_ID, tree_of as tree_of
from .uptime import downtimes as downtimes, note_running as note_running
