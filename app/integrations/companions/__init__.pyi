from .replies import ReportedHealth as ReportedHealth, ReportedPrompt as ReportedPrompt
from .services import (
    PromptsService as PromptsService,
    events_service as events_service,
    learn_service as learn_service,
    prompts_service as prompts_service,
)
