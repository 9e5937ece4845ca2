"""Scorers give an output a number from 0 to 1, and say why."""

from typing import Any

# Until evaluators.py calls pin_scorer.
SCORERS: Any = (None, "exact")
