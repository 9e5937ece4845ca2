"""The agents of a project, and how each is bound to its code."""
