"""Runs an agent on a case: its workspace, its runners and the gateway. Gives a rollout."""
