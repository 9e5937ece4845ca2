from .brain_cases import label_cases as label_cases, write_cases as write_cases
from .case_search import matching_numbers as matching_numbers
from .case_values import as_typed as as_typed, from_typed as from_typed, is_as_shown as is_as_shown
from .editing import DatasetEdit as DatasetEdit
from .lifecycle import delete as delete, rename as rename, restore_version as restore_version
from .models import (
    Case as Case,
    CasePart as CasePart,
    CaseSelection as CaseSelection,
    CaseSource as CaseSource,
    Dataset as Dataset,
    NewCase as NewCase,
    Split as Split,
    TraceDraw as TraceDraw,
)
from .quotations import (
    customer_words as customer_words,
)
from .recorded_requests import (
    RecordedRequests as RecordedRequests,
    RecordedTurn as RecordedTurn,
    RequestSetup as RequestSetup,
)
from .recordings import matching_call as matching_call
from .sealing import copies_on_disk as copies_on_disk, sealed_files as sealed_files
from .sources import (
    import_dataset as import_dataset,
    project_files as project_files,
    store_dataset as store_dataset,
)
from .splits import (
    fingerprint as fingerprint,
    mentions as mentions,
    near_duplicates as near_duplicates,
    wording as wording,
)
from .store import (
    EDITABLE as EDITABLE,
    all_cases as all_cases,
    cases_of as cases_of,
    is_deleted as is_deleted,
    newest as newest,
    newest_in_use as newest_in_use,
    regroup as regroup,
    searched_inputs as searched_inputs,
)
from .trace_cases import is_in_holdout as is_in_holdout
from .trace_draws import (
    PART_NAMES as PART_NAMES,
    NoContent as NoContent,
    dataset_from_traces as dataset_from_traces,
    with_fresh_holdout as with_fresh_holdout,
)
from .versions import (
    CaseChange as CaseChange,
    changed_cases as changed_cases,
    changes_in as changes_in,
    selected as selected,
    version_notes as version_notes,
    version_of as version_of,
    with_corrections as with_corrections,
)
