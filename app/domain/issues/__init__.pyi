from .bindings import fill_bindings as fill_bindings
from .briefing import (
    Briefer as Briefer,
    Briefing as Briefing,
    CodeFile as CodeFile,
)
from .diagnoses import (
    DiagnosisRecorder as DiagnosisRecorder,
    UnusableDiagnosis as UnusableDiagnosis,
    read_diagnoses as read_diagnoses,
    read_reviews as read_reviews,
)
from .examination import Examination as Examination
from .grouping import GroupedTrace as GroupedTrace, in_batches as in_batches, shuffled as shuffled
from .models import (
    DIAGNOSIS as DIAGNOSIS,
    Issue as Issue,
    IssueState as IssueState,
    Occurrence as Occurrence,
    Review as Review,
    Reviewer as Reviewer,
    SpanPattern as SpanPattern,
)
from .recommendations import (
    Recommendation as Recommendation,
    RecommendedRequest as RecommendedRequest,
    recommend as recommend,
)
from .recording import (
    FoundOccurrence as FoundOccurrence,
    IssueRecorder as IssueRecorder,
    RecordedIssues as RecordedIssues,
    drop_deleted_occurrences as drop_deleted_occurrences,
)
from .reviews import (
    Opinion as Opinion,
    accept_rule as accept_rule,
    opinion_by_rule as opinion_by_rule,
    recurrences as recurrences,
    review_by_person as review_by_person,
    store_opinions as store_opinions,
    withdraw_rule as withdraw_rule,
)
from .rules import Remedy as Remedy, score_floor as score_floor
from .runs import Run as Run, read_runs as read_runs
from .selection import TraceOwners as TraceOwners, choose_traces as choose_traces
from .sizing import IssueEvidence as IssueEvidence, likely_traces as likely_traces
from .summaries import (
    UNRESOLVED as UNRESOLVED,
    IssueSummary as IssueSummary,
    require_own_issue as require_own_issue,
    summarise_issues as summarise_issues,
    triage as triage,
)
