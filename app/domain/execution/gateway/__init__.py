"""The gateway: every model request of evaluated code passes through it, and is charged."""
