"""Files in, agents out. Reads code and never runs it."""
