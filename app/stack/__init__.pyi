from .applications import case_worker_command as case_worker_command
from .control import (
    prepare_next_start as prepare_next_start,
    require_stopped as require_stopped,
    run_in_foreground as run_in_foreground,
    running_or_started as running_or_started,
    running_stack as running_stack,
    start_stack as start_stack,
    stop_stack as stop_stack,
)
from .database import database_url as database_url
from .kept_settings import (
    forget_settings as forget_settings,
    kept_variable as kept_variable,
    last_start as last_start,
)
from .postgres import postgres_programs as postgres_programs
from .service_managers import Systemd as Systemd, service_manager as service_manager
from .state import (
    StackState as StackState,
    is_running as is_running,
    last_state as last_state,
    log_folder as log_folder,
)
