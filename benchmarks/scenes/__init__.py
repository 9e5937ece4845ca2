"""The scenes of the gauntlet: ways to win without improving, each with an honest twin."""
