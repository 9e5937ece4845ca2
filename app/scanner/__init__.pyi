from .codebase import Codebase as Codebase, nearest_first as nearest_first
from .files import is_test as is_test, walk as walk
from .found import FoundAgent as FoundAgent, Scan as Scan, Skipped as Skipped
from .frameworks import (
    ConstructKind as ConstructKind,
    framework_packages as framework_packages,
    frameworks as frameworks,
)
from .resolution.names import final_values as final_values
from .resolution.python_imports import PythonImports as PythonImports
from .resolution.typescript_imports import TypeScriptImports as TypeScriptImports
from .scanning import distinct_names as distinct_names, refined as refined, scan as scan
from .variables import (
    EXAMPLE_ENV_FILES as EXAMPLE_ENV_FILES,
    variables_read as variables_read,
    with_companions as with_companions,
)
