from .acquiring import acquire as acquire
from .models import Acquisition as Acquisition, Connection as Connection, StopReason as StopReason
from .registry import (
    connections_of as connections_of,
    credentials_of as credentials_of,
    unreadable_connections as unreadable_connections,
)
from .windows import latest_acquisitions as latest_acquisitions
