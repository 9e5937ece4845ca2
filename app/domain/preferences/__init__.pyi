from .brain import (
    brain_secrets as brain_secrets,
    clear_brain as clear_brain,
    store_brain as store_brain,
    stored_brain as stored_brain,
    unreadable_brain_keys as unreadable_brain_keys,
)
from .models import Preferences as Preferences
