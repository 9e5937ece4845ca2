from .brain_cases import label_cases as label_cases, write_cases as write_cases
from .models import (
    Case as Case,
    CasePart as CasePart,
    CaseSource as CaseSource,
    Dataset as Dataset,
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
from .splits import (
    fingerprint as fingerprint,
    mentions as mentions,
    near_duplicates as near_duplicates,
    wording as wording,
)
from .store import (
    NewCase as NewCase,
    accept_labels as accept_labels,
    all_cases as all_cases,
    cases_of as cases_of,
    import_dataset as import_dataset,
    project_files as project_files,
    regroup as regroup,
    searched_inputs as searched_inputs,
    store_dataset as store_dataset,
)
from .trace_cases import is_in_holdout as is_in_holdout
from .trace_draws import (
    PART_NAMES as PART_NAMES,
    NoContent as NoContent,
    dataset_from_traces as dataset_from_traces,
    with_fresh_holdout as with_fresh_holdout,
)
