from .forge import (
    FORGES as FORGES,
    Forge as Forge,
    PullRequest as PullRequest,
    as_markdown_text as as_markdown_text,
    forge_of as forge_of,
    without_references as without_references,
)
