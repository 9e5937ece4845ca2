from .brain_cases import label_cases as label_cases, write_cases as write_cases
from .case_copies import copies_on_disk as copies_on_disk
from .labels import accept_labels as accept_labels, all_cases as all_cases
from .models import Case as Case, Dataset as Dataset, Split as Split
from .near_duplicates import (
    mentions as mentions,
    near_duplicates as near_duplicates,
    wording as wording,
)
from .new_cases import (
    NewCase as NewCase,
    regroup as regroup,
    searched_inputs as searched_inputs,
    store_dataset as store_dataset,
)
from .sealing import sealed_files as sealed_files
from .splits import fingerprint as fingerprint
from .store import (
    cases_of as cases_of,
    import_dataset as import_dataset,
    project_files as project_files,
)
from .trace_cases import dataset_from_traces as dataset_from_traces, is_in_holdout as is_in_holdout
