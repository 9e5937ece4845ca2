from .models import Project as Project, Secret as Secret
from .registry import folder_of as folder_of
from .revisions import base_at as base_at
from .sources import (
    BaseCommit as BaseCommit,
    ProjectSource as ProjectSource,
    mirror_folder as mirror_folder,
    take_base as take_base,
)
from .worktrees import private_folder as private_folder, scratch_folder as scratch_folder
