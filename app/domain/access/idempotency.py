"""Makes a write safe to send twice."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from app.core import clock
from app.core.encryption import decrypt, encrypt
from app.core.errors import Conflict, InvalidInput
from app.core.text import digest
from app.domain.access.keys import Caller
from app.domain.access.models import RememberedRequest

_KEPT_FOR = timedelta(days=30)
_LONGEST_KEY = 255


def perform_once(
    session: Session, caller: Caller, key: str, request_hash: str, work: Callable[[], Any]
) -> Any:
    """Do the work, or return the reply that the same Idempotency-Key got before.

    A request that fails is not remembered, since its transaction is rolled back.
    """
    if len(key) > _LONGEST_KEY:
        raise InvalidInput(f"An Idempotency-Key has at most {_LONGEST_KEY} characters.")
    name = digest([str(caller.key_id), key])
    # A simultaneous twin waits here until the first has committed.
    session.execute(insert(RememberedRequest).values(digest=name).on_conflict_do_nothing())
    remembered = session.get_one(RememberedRequest, name)
    if remembered.encrypted_outcome is None:
        reply = work()
        remembered.encrypted_outcome = encrypt(json.dumps([request_hash, reply]), also_needs=key)
        return reply
    first_hash, reply = json.loads(decrypt(remembered.encrypted_outcome, also_needs=key))
    if first_hash != request_hash:
        raise Conflict("This Idempotency-Key was used for another request. Send a new one.")
    return reply


def forget_old_requests(session: Session) -> int:
    """Delete the replies that are older than 30 days, and return how many there were."""
    old = delete(RememberedRequest).where(RememberedRequest.created_at < clock.now() - _KEPT_FOR)
    return session.connection().execute(old).rowcount
