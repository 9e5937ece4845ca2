from .checks import (
    CHECK_PREFIX as CHECK_PREFIX,
    FrozenCheck as FrozenCheck,
    checks_of as checks_of,
    retire as retire,
)
from .languages import (
    LANGUAGES as LANGUAGES,
    NODE as NODE,
    PYTHON as PYTHON,
    CheckLanguage as CheckLanguage,
)
from .models import RegressionCheck as RegressionCheck
