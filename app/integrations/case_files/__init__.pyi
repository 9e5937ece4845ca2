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
    with_details as with_details,
)
from .file_names import (
    is_named_like_cases as is_named_like_cases,
    likely_case_files as likely_case_files,
)
from .reader import CaseFile as CaseFile, read_case_file as read_case_file
from .rows import (
    MOST_CASES as MOST_CASES,
    Assertion as Assertion,
    CaseRow as CaseRow,
    ExpectedCall as ExpectedCall,
    FindFiles as FindFiles,
    RecordedCall as RecordedCall,
)
from .writers import WRITERS as WRITERS
