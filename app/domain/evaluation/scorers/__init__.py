"""Scorers give an output a number from 0 to 1, and say why."""
