from .replies import ReportedHealth as ReportedHealth, ReportedPrompt as ReportedPrompt
