"""Deployments, monitors, and what production says about a change."""
