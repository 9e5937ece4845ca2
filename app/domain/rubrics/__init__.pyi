from .models import Rubric as Rubric, RubricOrigin as RubricOrigin
from .tuning import (
    Disagreement as Disagreement,
    GradedRun as GradedRun,
    disagreements as disagreements,
    graded_runs as graded_runs,
    review_rollout as review_rollout,
)
from .versions import (
    current_rubric as current_rubric,
    edit_rubric as edit_rubric,
    record_rubric as record_rubric,
)
from .wording import rubric_by_prompts as rubric_by_prompts, rubric_text as rubric_text
