from .api import ProviderApi as ProviderApi, TimeLimit as TimeLimit
from .catalogue import PROVIDERS as PROVIDERS, provider_named as provider_named
from .failures import (
    CredentialsNeeded as CredentialsNeeded,
    HtmlReply as HtmlReply,
    NotAtProvider as NotAtProvider,
    ProviderFailure as ProviderFailure,
    QueryRejected as QueryRejected,
    RateLimited as RateLimited,
    ReplyTooLarge as ReplyTooLarge,
)
from .paging import CursorTracker as CursorTracker, ProviderRow as ProviderRow, RowPage as RowPage
from .source import (
    FetchedTraces as FetchedTraces,
    ProviderAccount as ProviderAccount,
    PullWindow as PullWindow,
    TraceProvider as TraceProvider,
    TraceSource as TraceSource,
    stamp as stamp,
)
