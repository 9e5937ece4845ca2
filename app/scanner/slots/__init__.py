"""Prompt slots: reads a prompt from its file, and writes another back, changing nothing else."""
