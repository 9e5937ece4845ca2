"""What a person has chosen for the whole install."""
