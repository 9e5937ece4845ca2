"""The ratchet command."""
