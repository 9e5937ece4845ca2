from .checks import (
    CHECK_PREFIX as CHECK_PREFIX,
    LANGUAGES as LANGUAGES,
    NODE as NODE,
    PYTHON as PYTHON,
    CheckLanguage as CheckLanguage,
    FrozenCheck as FrozenCheck,
    checks_of as checks_of,
    retire_regression_check as retire_regression_check,
)
from .exporting import as_test as as_test
from .models import RegressionCheck as RegressionCheck
