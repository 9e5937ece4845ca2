from .command import GitFailed as GitFailed, git_in as git_in
from .mirror import (
    Mirror as Mirror,
    NewCommit as NewCommit,
    TreeEntry as TreeEntry,
    blob_id as blob_id,
)
from .remotes import Remote as Remote
from .repositories import (
    RevisionResolver as RevisionResolver,
    add_branch as add_branch,
    branch_has as branch_has,
    commit_of as commit_of,
    find_checkout as find_checkout,
    history_folder as history_folder,
    is_dirty as is_dirty,
    related_checkouts as related_checkouts,
    upstream_of as upstream_of,
)
