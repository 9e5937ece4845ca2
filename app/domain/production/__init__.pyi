from .checks import (
    CheckOptions as CheckOptions,
    admit_checks as admit_checks,
    blocked_monitors as blocked_monitors,
    start_due_checks as start_due_checks,
)
from .collecting import Backlog as Backlog, wanted_periods as wanted_periods
from .comparing import compare_periods as compare_periods
from .deployments import (
    enter_deployment_time as enter_deployment_time,
    fetch_deployed_revision as fetch_deployed_revision,
    link_traces as link_traces,
    make_checks_due as make_checks_due,
    record_deployment as record_deployment,
    revisions_of as revisions_of,
    withdraw_deployment as withdraw_deployment,
)
from .diagnosis import (
    review_by_rules as review_by_rules,
    start_diagnosis_if_due as start_diagnosis_if_due,
)
from .findings import ProductionVerdict as ProductionVerdict, WindowVerdict as WindowVerdict
from .health import (
    PullOutcome as PullOutcome,
    ask_for_attention as ask_for_attention,
    record_check as record_check,
)
from .material_changes import (
    credited_improvement as credited_improvement,
    current_changes as current_changes,
    recommend_for_regressions as recommend_for_regressions,
    recommendation_for as recommendation_for,
)
from .measurements import (
    Suggestion as Suggestion,
    accept_measurement as accept_measurement,
    define_measurement as define_measurement,
    retire_measurement as retire_measurement,
    suggestions_for as suggestions_for,
)
from .metrics import (
    METRIC_SPECS as METRIC_SPECS,
    DraftDefinition as DraftDefinition,
    MeasurementDefinition as MeasurementDefinition,
    Metric as Metric,
)
from .models import (
    Attention as Attention,
    Deployment as Deployment,
    DeploymentKind as DeploymentKind,
    JudgedTrace as JudgedTrace,
    Measurement as Measurement,
    Monitor as Monitor,
    MonitorCheck as MonitorCheck,
    Observation as Observation,
    ScoringRun as ScoringRun,
    Series as Series,
    WindowComparison as WindowComparison,
)
from .monitors import (
    MonitorSettings as MonitorSettings,
    add_monitor as add_monitor,
    analyze_now as analyze_now,
    change_monitor as change_monitor,
    enable_monitor as enable_monitor,
    pause_monitor as pause_monitor,
    remove_monitor as remove_monitor,
    require_unmonitored as require_unmonitored,
    retry_with_new_credentials as retry_with_new_credentials,
    selector_problem as selector_problem,
)
from .periods import Period as Period, format_time as format_time
from .scoring import grade_trace as grade_trace, start_scoring_if_due as start_scoring_if_due
from .silence import silent_monitors as silent_monitors
from .traffic import PROMPT_REVISION as PROMPT_REVISION, Traffic as Traffic
from .trials import MeasurementTrial as MeasurementTrial, trial_of as trial_of
from .updating import OBSERVED_PERIOD as OBSERVED_PERIOD, SeriesUpdater as SeriesUpdater
from .views import (
    MeasurementChart as MeasurementChart,
    MonitorView as MonitorView,
    SeriesView as SeriesView,
    chart_of as chart_of,
    monitor_view as monitor_view,
    series_view as series_view,
)
