"""The sandboxes that tests run."""

import sys

from app.integrations.sandbox.choice import try_sandbox

_KNOWN = ["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]
# A container has no namespaces, and an older kernel no Landlock. Without any, the tests fail.
SANDBOXES = [name for name in _KNOWN if try_sandbox(name).name] or _KNOWN
