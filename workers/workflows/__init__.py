"""One module a kind of task. Each has run(), a short list of steps."""
