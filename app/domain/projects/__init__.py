"""Users' folders, their mirrors and their secrets."""
