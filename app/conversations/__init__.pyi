from .decoding import (
    PATHS as PATHS,
    FailureKind as FailureKind,
    WireFormat as WireFormat,
    api_of as api_of,
    decode_error as decode_error,
    decode_message as decode_message,
    decode_reply as decode_reply,
    decode_request as decode_request,
    decode_usage as decode_usage,
    kind_of as kind_of,
    parse_body as parse_body,
    status_of as status_of,
)
from .encoders.catalogue import ENCODERS as ENCODERS
from .encoders.encoder import (
    ANY_TOOL as ANY_TOOL,
    AnsweredCall as AnsweredCall,
    Encoder as Encoder,
    EntryList as EntryList,
)
from .formats.fields import (
    JsonObject as JsonObject,
    arguments_of as arguments_of,
    object_at as object_at,
    objects as objects,
    string as string,
    text_of as text_of,
    tokens as tokens,
)
from .formats.openai_chat import read_message as read_message
from .frames import ReplyBody as ReplyBody
from .handoffs import (
    handoff_target as handoff_target,
    handoff_tool as handoff_tool,
    is_handoff as is_handoff,
    is_named_like_a_handoff as is_named_like_a_handoff,
)
from .messages import (
    ChatMessage as ChatMessage,
    ModelReply as ModelReply,
    ModelRequest as ModelRequest,
    ProviderError as ProviderError,
    Role as Role,
    ToolCall as ToolCall,
    ToolDefinition as ToolDefinition,
    Usage as Usage,
    amount as amount,
    count as count,
)
from .tool_names import (
    is_named_like_a_read as is_named_like_a_read,
    is_named_like_a_write as is_named_like_a_write,
    is_same_tool as is_same_tool,
    plain_tool_name as plain_tool_name,
)
