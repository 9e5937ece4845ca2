from .baseline import USUAL_RHYTHMS as USUAL_RHYTHMS
from .comparison import History as History, compare as compare, describe as describe
from .corrected import (
    DECIDING_REVIEWS as DECIDING_REVIEWS,
    MOST_PAIRS as MOST_PAIRS,
    ROUND as ROUND,
    agreement as agreement,
    correct as correct,
    corrected_gains as corrected_gains,
)
from .hourly import DAY as DAY, WEEK as WEEK
from .intervals import (
    lower_bound as lower_bound,
    mean_amount as mean_amount,
    mean_gain as mean_gain,
    mean_score as mean_score,
    wilson as wilson,
)
from .paired import (
    alpha_for_use as alpha_for_use,
    clearly_behind as clearly_behind,
    holm as holm,
    lead as lead,
    sequential_p_value as sequential_p_value,
    sign_flip_p_value as sign_flip_p_value,
    units_needed as units_needed,
    units_needed_for_amount as units_needed_for_amount,
)
from .repeats import pass_hat_k as pass_hat_k
from .samples import Sample as Sample
from .stopping import StoppingRule as StoppingRule, spread_of as spread_of
from .terms import (
    OUTAGE_HOURS as OUTAGE_HOURS,
    BaselineBasis as BaselineBasis,
    Comparison as Comparison,
    Criterion as Criterion,
    Doubt as Doubt,
    Estimate as Estimate,
    Side as Side,
    Statistic as Statistic,
)
from .trial import TrialResult as TrialResult, run_trial as run_trial
