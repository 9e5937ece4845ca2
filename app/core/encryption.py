"""Encrypts credentials under RATCHET_SECRET_KEY."""

import hmac
from base64 import urlsafe_b64encode
from functools import cache

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from app.core.errors import InvalidInput
from app.core.keys import secret_key


def encrypt(text: str, also_needs: str = "") -> str:
    """Encrypt a text. With `also_needs`, the secret key alone cannot decrypt it."""
    return _cipher(also_needs).encrypt(text.encode()).decode()


def decrypt(token: str, also_needs: str = "") -> str:
    """Decrypt a text. Raises InvalidInput if another key encrypted it."""
    try:
        return _cipher(also_needs).decrypt(token).decode()
    except InvalidToken:
        raise InvalidInput(
            "A stored credential was encrypted under another RATCHET_SECRET_KEY. "
            "Restore that key, or set the credential again."
        ) from None


def keyed_digest(text: str) -> str:
    """Return a hash from which a short secret cannot be guessed without the key."""
    return _derive(f"digest {text}").hex()


def _cipher(also_needs: str) -> Fernet:
    return Fernet(urlsafe_b64encode(_derive(f"cipher {also_needs}")))


def _derive(purpose: str) -> bytes:
    return hmac.digest(_stretched(secret_key()), purpose.encode(), "sha256")


@cache
def _stretched(passphrase: str) -> bytes:
    """The key may be a phrase that a person chose."""
    return Scrypt(salt=b"ratchet", length=32, n=2**14, r=8, p=1).derive(passphrase.encode())
