"""The whole install at a glance. It reads the other features."""
