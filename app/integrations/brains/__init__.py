"""The models that Ratchet asks for proposals."""
