from .answers import without_credentials as without_credentials
from .assembly import Assembly as Assembly, NotWhatRuns as NotWhatRuns
from .case_files import Cases as Cases
from .cases import choose_cases as choose_cases
from .draft import EvaluatorDraft as EvaluatorDraft, Part as Part
from .records import draft_record as draft_record, how_to_keep as how_to_keep
from .rubrics import with_rubric_if_open as with_rubric_if_open
from .run_plan import PlanDeclined as PlanDeclined
from .runners import RunnerChoice as RunnerChoice
from .scoring import given_scorer as given_scorer, with_scorer as with_scorer
from .slots import choose_prompts as choose_prompts
from .subject import AgentSnapshot as AgentSnapshot
