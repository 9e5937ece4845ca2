from .codebase import Codebase as Codebase, is_test as is_test, walk as walk
from .found import (
    FoundAgent as FoundAgent,
    PromptSite as PromptSite,
    Scan as Scan,
    Skipped as Skipped,
)
from .frameworks import (
    ConstructKind as ConstructKind,
    framework_packages as framework_packages,
    known_frameworks as known_frameworks,
)
from .graph import (
    LinkKind as LinkKind,
    NodeKind as NodeKind,
    SystemGraph as SystemGraph,
    SystemLink as SystemLink,
    SystemNode as SystemNode,
)
from .resolution.imports import (
    PythonImports as PythonImports,
    TypeScriptImports as TypeScriptImports,
)
from .resolution.names import final_values as final_values
from .scanning import distinct_names as distinct_names, refined as refined, scan as scan
from .variables import (
    EXAMPLE_ENV_FILES as EXAMPLE_ENV_FILES,
    lacking_keys as lacking_keys,
    variables_read as variables_read,
    with_companions as with_companions,
)
