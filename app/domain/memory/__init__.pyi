from .agent_memory import (
    MemoryItem as MemoryItem,
    MemoryPage as MemoryPage,
    MemoryQuery as MemoryQuery,
    forget_entry as forget_entry,
    freeze_memory as freeze_memory,
    record_entry as record_entry,
    search_frozen_memory as search_frozen_memory,
    search_memory as search_memory,
)
from .briefing import lesson_briefing as lesson_briefing
from .lessons import Recalled as Recalled, recall_lessons as recall_lessons
from .models import (
    Lesson as Lesson,
    LessonEvidence as LessonEvidence,
    LessonKind as LessonKind,
    LessonUse as LessonUse,
    LessonVersion as LessonVersion,
    MemoryEntry as MemoryEntry,
)
from .writes import (
    improvement_key as improvement_key,
    retry_pending_lessons as retry_pending_lessons,
    write_lesson as write_lesson,
)
