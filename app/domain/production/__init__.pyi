from .charts import chart_of as chart_of
from .checks import admit as admit, blocked_monitors as blocked_monitors
from .collecting import Backlog as Backlog, wanted_periods as wanted_periods
from .comparing import compare_periods as compare_periods
from .definitions import MeasurementDefinition as MeasurementDefinition
from .deployments import record_deployment as record_deployment
from .diagnosis import start_diagnosis_if_due as start_diagnosis_if_due
from .feedback import credited as credited
from .health import (
    Collected as Collected,
    ask_for_attention as ask_for_attention,
    note_check as note_check,
)
from .judging import DESCRIBED as DESCRIBED, SeriesUpdater as SeriesUpdater
from .metrics import GAUGES as GAUGES, Metric as Metric
from .models import (
    Attention as Attention,
    Deployment as Deployment,
    DeploymentKind as DeploymentKind,
    Measurement as Measurement,
    Monitor as Monitor,
    MonitorCheck as MonitorCheck,
    Observation as Observation,
    ProductionVerdict as ProductionVerdict,
    Series as Series,
    WindowComparison as WindowComparison,
)
from .monitors import (
    require_unmonitored as require_unmonitored,
    retry_with_new_credentials as retry_with_new_credentials,
    selector_problem as selector_problem,
)
from .periods import Period as Period, stamp as stamp
from .recommendations import recommend_for_regressions as recommend_for_regressions
from .reported import link_traces as link_traces
from .repositories import revisions_of as revisions_of
from .reviewing import review_by_rules as review_by_rules
from .scheduling import start_due_checks as start_due_checks
from .silence import silent_monitors as silent_monitors
from .standing import current_changes as current_changes
from .suggestions import suggestions_for as suggestions_for
from .traffic import PROMPT_REVISION as PROMPT_REVISION, Traffic as Traffic
from .trials import trial_of as trial_of
from .views import (
    comparison_view as comparison_view,
    measurement_view as measurement_view,
    monitor_view as monitor_view,
    observation_view as observation_view,
    series_view as series_view,
)
from .waking import wake as wake
