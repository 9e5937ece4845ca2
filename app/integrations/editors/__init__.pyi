from .blocks import (
    EDIT_FORMAT as EDIT_FORMAT,
    apply_blocks as apply_blocks,
    read_blocks as read_blocks,
)
from .edit import (
    LARGEST_FILE as LARGEST_FILE,
    MOST_FILES as MOST_FILES,
    BadEdit as BadEdit,
    Edit as Edit,
    file_states as file_states,
    read_changes as read_changes,
)
from .names import EditorName as EditorName
from .program import (
    EditorReport as EditorReport,
    Invocation as Invocation,
    Program as Program,
    json_objects as json_objects,
)
