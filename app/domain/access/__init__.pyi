from .callers import Caller as Caller, identify as identify
from .idempotency import forget_old_requests as forget_old_requests, once as once
from .keys import install_loop_key as install_loop_key
from .models import AuditEntry as AuditEntry, Key as Key, Scope as Scope
from .sessions import (
    SESSION_LIFETIME as SESSION_LIFETIME,
    end_session as end_session,
    session_holder as session_holder,
    start_session as start_session,
)
from .tickets import (
    TICKET_SECONDS as TICKET_SECONDS,
    issue_ticket as issue_ticket,
    redeem_ticket as redeem_ticket,
)
