from .idempotency import forget_old_requests as forget_old_requests, perform_once as perform_once
from .keys import (
    Caller as Caller,
    create_key as create_key,
    identify as identify,
    install_loop_key as install_loop_key,
    revoke_key as revoke_key,
)
from .models import (
    AuditEntry as AuditEntry,
    Key as Key,
    RememberedRequest as RememberedRequest,
    Scope as Scope,
)
from .sessions import (
    SESSION_LIFETIME as SESSION_LIFETIME,
    TICKET_SECONDS as TICKET_SECONDS,
    end_session as end_session,
    issue_ticket as issue_ticket,
    redeem_ticket as redeem_ticket,
    session_holder as session_holder,
    start_session as start_session,
)
