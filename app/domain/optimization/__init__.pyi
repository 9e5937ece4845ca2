from .planning import (
    Unaffordable as Unaffordable,
    objective_of as objective_of,
    plan_search as plan_search,
    require_affordable as require_affordable,
)
from .reverification import (
    reverifying_input as reverifying_input,
)
from .stages import (
    earlier_finalist as earlier_finalist,
    find_finalists as find_finalists,
    learn as learn,
    result_of as result_of,
    verify_finalists as verify_finalists,
)
