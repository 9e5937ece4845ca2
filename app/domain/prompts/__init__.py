"""The registry of prompts that agents fetch."""
