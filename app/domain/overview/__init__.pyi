from .needs import Needs as Needs, find_needs as find_needs
from .setup import (
    ModelInForce as ModelInForce,
    SetupStatus as SetupStatus,
    last_detection as last_detection,
    model_in_force as model_in_force,
    setup_status as setup_status,
    start_test as start_test,
)
from .summaries import (
    ProjectSummary as ProjectSummary,
    agent_summaries as agent_summaries,
    project_summaries as project_summaries,
    recent_health as recent_health,
)
