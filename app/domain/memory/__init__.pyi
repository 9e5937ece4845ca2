from .agent_memory import freeze as freeze, recall_frozen as recall_frozen
from .briefing import brief as brief
from .lessons import Recalled as Recalled, recall as recall
from .models import (
    Lesson as Lesson,
    LessonKind as LessonKind,
    LessonUse as LessonUse,
    LessonVersion as LessonVersion,
)
from .writes import (
    LessonEvidence as LessonEvidence,
    improvement_key as improvement_key,
    retry_due as retry_due,
    write_lesson as write_lesson,
)
