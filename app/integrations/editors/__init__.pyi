from .blocks import FORMAT as FORMAT, Block as Block, read_blocks as read_blocks
from .changes import (
    LARGEST_FILE as LARGEST_FILE,
    MOST_FILES as MOST_FILES,
    changes as changes,
    survey as survey,
)
from .edit import BadEdit as BadEdit, Edit as Edit
from .names import EditorName as EditorName
from .program import (
    EditorReport as EditorReport,
    Invocation as Invocation,
    Program as Program,
    json_objects as json_objects,
)
