"""Traces and scores: the evidence about agents in production."""
