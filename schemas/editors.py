"""The choice of the program that edits code."""

from marshmallow import fields, validate

from schemas.common import about

EDITOR_NAME = r"(chat|(claude|codex)(:\w[\w.:/@\[\]-]{0,199})?)\Z"
EDITOR_FORMS = "chat, claude, codex, claude:MODEL or codex:MODEL"


def editor_field() -> fields.String:
    """Return the field by which a request chooses its editor."""
    return fields.String(
        load_default=None,
        validate=validate.Regexp(EDITOR_NAME, error=f"Must be {EDITOR_FORMS}."),
        metadata=about(f"Who edits code, in place of RATCHET_EDITOR: {EDITOR_FORMS}."),
    )
