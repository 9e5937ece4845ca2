from .database import database_url as database_url
from .kept_settings import (
    forget_settings as forget_settings,
    kept_variable as kept_variable,
    last_start as last_start,
)
from .service_managers import Systemd as Systemd, service_manager as service_manager
from .state import (
    StackState as StackState,
    is_running as is_running,
    last_state as last_state,
    log_folder as log_folder,
)
