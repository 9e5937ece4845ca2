"""ratchet demo: both loops, on the bundled example."""
