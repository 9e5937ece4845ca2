"""Encrypts credentials under RATCHET_SECRET_KEY."""

from base64 import urlsafe_b64encode
from functools import cache

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from app.core.errors import InvalidInput
from app.core.keys import secret_key


def encrypt(text: str) -> str:
    return _cipher(secret_key()).encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _cipher(secret_key()).decrypt(token).decode()
    except InvalidToken:
        raise InvalidInput(
            "A stored credential was encrypted under another RATCHET_SECRET_KEY. "
            "Restore that key, or set the credential again."
        ) from None


@cache
def _cipher(passphrase: str) -> Fernet:
    # The key may be a phrase that a person chose, so stretch it.
    stretched = Scrypt(salt=b"ratchet", length=32, n=2**14, r=8, p=1).derive(passphrase.encode())
    return Fernet(urlsafe_b64encode(stretched))
