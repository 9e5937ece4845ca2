"""Ways to have a model edit code."""
