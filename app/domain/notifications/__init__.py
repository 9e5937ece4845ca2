"""Alerts, and the outbox that delivers them."""
