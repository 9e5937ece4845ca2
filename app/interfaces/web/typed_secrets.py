"""Keeps a credential in a form that was refused, without sending it back in the clear."""

from flask import session

from app.core.encryption import decrypt, encrypt
from app.core.errors import InvalidInput

_MARK = "kept-by-ratchet:"


def concealed(text: str) -> str:
    """Return what a password input holds in place of a typed text. Only this session opens it."""
    return text and _MARK + encrypt(text, _purpose())


def revealed(text: str) -> str | None:
    """Return what an input stands for, or None if a concealed text was edited in part."""
    if _MARK not in text:
        return text
    try:
        return decrypt(text.removeprefix(_MARK), _purpose()) if text.isascii() else None
    except InvalidInput:
        return None


def _purpose() -> str:
    return f"typed in {session.get('token')}"
