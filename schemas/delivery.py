"""Requests for an improvement as a patch, a branch or a pull request."""

from marshmallow import Schema, fields, validate

from schemas.common import Text, about


class PatchQuerySchema(Schema):
    """What a delivery holds."""

    with_test = fields.Boolean(
        load_default=False, metadata=about("Add a repair's regression check as a test file.")
    )


class BranchSchema(PatchQuerySchema):
    """A request for a git branch that holds an improvement."""

    name = Text(
        load_default=None,
        validate=validate.Length(1, 200),
        metadata=about("Of a new branch. By default ratchet/GOAL-ID."),
    )


class PullRequestQuerySchema(PatchQuerySchema):
    """Where a pull request goes."""

    base = Text(
        load_default=None,
        validate=validate.Length(1, 200),
        metadata=about("The branch to merge into. By default the one that the project follows."),
    )
    remote = Text(
        load_default=None,
        validate=validate.Length(1, 200),
        metadata=about("A remote of the project's folder. By default its branch's, or origin."),
    )
    provider = Text(
        load_default=None,
        validate=validate.OneOf(["github", "gitlab"]),
        metadata=about("Needed for any host but github.com and gitlab.com."),
    )
    api_url = Text(
        load_default=None,
        validate=validate.Length(1, 500),
        metadata=about("Where the provider's API is not at its usual place on the remote's host."),
    )


class OpenPullRequestSchema(PullRequestQuerySchema):
    """A request for a draft pull request."""

    token = Text(
        load_default=None,
        validate=validate.Regexp(r"^[!-~]{1,500}$", error="A token has no spaces or accents."),
        metadata=about("By default the project's secret GITHUB_TOKEN or GITLAB_TOKEN."),
    )


class PullRequestPlanSchema(Schema):
    """Where a pull request would go, and its text."""

    provider = fields.String(required=True, attribute="forge.name")
    api_url = fields.String(required=True, attribute="forge.api_url")
    repository = fields.String(required=True, attribute="forge.repository")
    token_variables = fields.List(fields.String(), required=True, attribute="forge.token_variables")
    branch = fields.String(required=True, attribute="request.branch")
    base = fields.String(
        required=True,
        allow_none=True,
        attribute="request.base",
        metadata=about("Null for the repository's default branch."),
    )
    title = fields.String(required=True, attribute="request.title")
    body = fields.String(required=True, attribute="request.body")
