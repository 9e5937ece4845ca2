from .assertions import (
    EQUALS as EQUALS,
    NOT as NOT,
    RUBRIC as RUBRIC,
    UnsupportedCases as UnsupportedCases,
)
from .columns import (
    NO_COLUMN as NO_COLUMN,
    AmbiguousColumns as AmbiguousColumns,
    ColumnChoice as ColumnChoice,
)
from .context import FindFiles as FindFiles
from .limits import MOST_CASES as MOST_CASES
from .reader import CaseFile as CaseFile, read_case_file as read_case_file
from .rows import (
    DETAILS as DETAILS,
    Assertion as Assertion,
    CaseRow as CaseRow,
    ExpectedCall as ExpectedCall,
)
from .writers import WRITERS as WRITERS
