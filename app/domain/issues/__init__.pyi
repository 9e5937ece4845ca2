from .accepting import accept_rule as accept_rule
from .bindings import fill_bindings as fill_bindings
from .briefing import (
    TRACES_A_BRIEFING as TRACES_A_BRIEFING,
    Briefer as Briefer,
    Briefing as Briefing,
    CodeFile as CodeFile,
)
from .diagnoses import UnusableDiagnosis as UnusableDiagnosis, read_reply as read_reply
from .examination import Examination as Examination
from .models import (
    Issue as Issue,
    IssueState as IssueState,
    Occurrence as Occurrence,
    Review as Review,
)
from .owners import Owners as Owners
from .profiles import Profile as Profile
from .recommendations import Recommendation as Recommendation, recommend as recommend
from .recording_diagnoses import Consultation as Consultation
from .reviews import (
    opinion_by_rule as opinion_by_rule,
    recurrences as recurrences,
    store_opinions as store_opinions,
)
from .rules import Remedy as Remedy
from .runs import Run as Run, read_runs as read_runs, tool_name as tool_name
from .selection import Wanted as Wanted, choose_traces as choose_traces
from .standing import Standing as Standing, standings as standings, triage as triage
