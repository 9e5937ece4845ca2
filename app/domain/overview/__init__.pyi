from .needs import find_needs as find_needs
from .setup import (
    last_detection as last_detection,
    model_in_force as model_in_force,
    setup_status as setup_status,
    start_test as start_test,
)
from .summaries import (
    agent_summaries as agent_summaries,
    project_summaries as project_summaries,
    recent_health as recent_health,
)
