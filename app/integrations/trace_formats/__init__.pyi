from .attributes import (
    LARGEST_AMOUNT as LARGEST_AMOUNT,
    amount as amount,
    count as count,
    decoded as decoded,
    score as score,
)
from .batches import ImportBatch as ImportBatch
from .braintrust import read_braintrust as read_braintrust
from .content_settings import content_setting as content_setting
from .conventions import CONTROL_FLOW as CONTROL_FLOW, reread as reread, with_events as with_events
from .conversation_rows import (
    CLOSING_MESSAGES as CLOSING_MESSAGES,
    CONTINUES as CONTINUES,
    MOST_MESSAGES as MOST_MESSAGES,
)
from .exchange import (
    CUT_OFF as CUT_OFF,
    answered as answered,
    asked as asked,
    model_reply as model_reply,
    model_request as model_request,
    recorded as recorded,
    tool_arguments as tool_arguments,
    tool_call_id as tool_call_id,
    tool_result as tool_result,
)
from .langfuse import read_langfuse as read_langfuse
from .langsmith import read_langsmith as read_langsmith
from .otlp import OtlpBatch as OtlpBatch
from .otlp_json import parse_json as parse_json, read_json as read_json
from .otlp_logs import (
    LogBatch as LogBatch,
    read_json_logs as read_json_logs,
    read_protobuf_logs as read_protobuf_logs,
)
from .otlp_protobuf import read_protobuf as read_protobuf
from .payloads import read_messages as read_messages
from .phoenix import read_phoenix as read_phoenix
from .report import ImportCounts as ImportCounts, ImportReport as ImportReport
from .row import ConvertedRows as ConvertedRows, RowReader as RowReader, convert as convert
from .span import (
    Score as Score,
    Span as Span,
    SpanEvent as SpanEvent,
    SpanKind as SpanKind,
    SpanLog as SpanLog,
    SpanStatus as SpanStatus,
    moment as moment,
    nanoseconds as nanoseconds,
)
from .trace_file import ImportHints as ImportHints, read_trace_file as read_trace_file
