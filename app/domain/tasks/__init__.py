"""The durable task engine."""
