from .columns import (
    DETAILS as DETAILS,
    NO_COLUMN as NO_COLUMN,
    AmbiguousColumns as AmbiguousColumns,
    ColumnChoice as ColumnChoice,
)
from .details import (
    EQUALS as EQUALS,
    NOT as NOT,
    RUBRIC as RUBRIC,
    UnsupportedCases as UnsupportedCases,
)
from .reader import CaseFile as CaseFile, read_case_file as read_case_file
from .rows import (
    MOST_CASES as MOST_CASES,
    Assertion as Assertion,
    CaseRow as CaseRow,
    ExpectedCall as ExpectedCall,
    FindFiles as FindFiles,
)
from .writers import WRITERS as WRITERS
