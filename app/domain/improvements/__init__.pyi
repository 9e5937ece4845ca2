from .basis import (
    basis_of as basis_of,
    describe_basis as describe_basis,
    describe_samples as describe_samples,
)
from .breakdown import holdout_breakdown as holdout_breakdown
from .delivery import deliver_branch as deliver_branch, record_selection as record_selection
from .holdout import count_use as count_use
from .lessons import write_lessons as write_lessons
from .models import Improvement as Improvement
from .probes import PROBE_JUDGEMENTS as PROBE_JUDGEMENTS
from .verification import unproven_revisions as unproven_revisions, verify as verify
