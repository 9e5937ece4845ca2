from .codebase import Codebase as Codebase, nearest_first as nearest_first
from .files import is_test as is_test, walk as walk
from .found import FoundAgent as FoundAgent, Scan as Scan, Skipped as Skipped
from .frameworks import (
    ConstructKind as ConstructKind,
    framework_packages as framework_packages,
    frameworks as frameworks,
)
from .needs import (
    AUTOMATIC_SETUP as AUTOMATIC_SETUP,
    DRAFTED_RUN as DRAFTED_RUN,
    EXAMPLE_ENV_FILES as EXAMPLE_ENV_FILES,
    is_named_like_cases as is_named_like_cases,
    likely_case_files as likely_case_files,
    variables_read as variables_read,
    with_companions as with_companions,
)
from .resolution.names import final_values as final_values
from .resolution.python_imports import PythonImports as PythonImports
from .resolution.typescript_imports import TypeScriptImports as TypeScriptImports
from .scan import distinct_names as distinct_names, refined as refined, scan as scan
