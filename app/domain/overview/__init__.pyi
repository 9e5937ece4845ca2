from .model_in_force import model_in_force as model_in_force, start_test as start_test
from .needs import needs as needs
from .recent_health import recent_health as recent_health
from .setup import last_detection as last_detection, setup as setup
from .summaries import agent_summaries as agent_summaries, project_summaries as project_summaries
