"""Datasets, evaluators, and running an agent on cases."""
