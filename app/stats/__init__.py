"""Arrays in, intervals and tests out."""
