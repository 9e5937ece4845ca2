from .catalogue import (
    NOTIFIERS as NOTIFIERS,
    problems as problems,
    secrets_of as secrets_of,
    tidied as tidied,
)
from .notifier import (
    DeliveryFailure as DeliveryFailure,
    Fault as Fault,
    Notification as Notification,
    Notifier as Notifier,
    Target as Target,
)
from .sending import send as send
