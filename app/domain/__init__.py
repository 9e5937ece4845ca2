"""One package a feature, with its tables and rules."""
