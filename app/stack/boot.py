"""What systemd or launchd runs: the supervisor in the foreground, with the kept settings."""

import os
import sys

from app.core.errors import RatchetError
from app.core.logs import log_as_json
from app.core.settings import settings
from app.stack import control
from app.stack.state import is_running, log_folder


def main() -> None:
    """Run the supervisor. If Ratchet already runs, succeed, since a failure would be retried."""
    os.chdir(settings().home)
    log_folder().mkdir(exist_ok=True)
    with (log_folder() / "supervisor.log").open("ab") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    log_as_json()
    if not is_running():
        control.run_in_foreground()


if __name__ == "__main__":
    try:
        main()
    except RatchetError as failure:
        sys.exit(str(failure))
