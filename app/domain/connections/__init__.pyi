from .acquiring import acquire as acquire
from .models import Acquisition as Acquisition, Connection as Connection, StopReason as StopReason
from .registry import (
    ConnectionEdit as ConnectionEdit,
    add_connection as add_connection,
    change_connection as change_connection,
    connections_of as connections_of,
    credentials_of as credentials_of,
    unreadable_connections as unreadable_connections,
)
from .trials import (
    ConnectionTest as ConnectionTest,
    preview_traces as preview_traces,
    try_connection as try_connection,
)
from .windows import (
    given_window as given_window,
    latest_acquisitions as latest_acquisitions,
    next_window as next_window,
)
